-- A plan that was made while `runs` was empty could look a job up in this index, whose last column
-- is the job, and so read all of it for each job. The condition holds for every row, but it lets
-- only the statements that ask for a stage use the index.
DROP INDEX runs_by_stage;
CREATE INDEX runs_by_stage ON runs (stage, priority, batch, job) WHERE stage IS NOT NULL;
