//! The true rate of some batches, from the labels of their draws.
//!
//! A draw's texts from any one batch are a fair sample of that batch too. Batches that were in
//! different draws were sampled at different rates, so each set of draws makes a population of its own.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::Row;
use veriqueue_summary::{Counter, DrawnAnswer, Period, Population, SpotCheck, Summary};

use crate::columns::column;
use crate::{BatchStatus, Result, Store};

/// A sampling frame: a batch's jobs as they were when some draws were made from them.
#[derive(sqlx::FromRow)]
struct Frame {
    batch: String,
    ended_by: DateTime<Utc>,
    draws: Vec<String>,
    /// Whether any of those draws has a label, in any batch.
    is_begun: bool,
}

/// For each batch, the latest frame that people have begun to label, or else just the latest.
const FRAMES_OF_BATCHES: &str = "
    SELECT DISTINCT ON (batch) batch, ended_by, array_agg(draw ORDER BY draw) AS draws,
           bool_or(EXISTS (SELECT FROM drawn_texts WHERE draw = draws.draw AND is_faulty IS NOT NULL)) AS is_begun
    FROM draws WHERE batch = ANY ($1) GROUP BY batch, ended_by ORDER BY batch, is_begun DESC, ended_by DESC";

const FRAMES_OF_A_DRAW: &str = "
    SELECT batch, ended_by, array_agg(draw ORDER BY draw) AS draws, true AS is_begun FROM draws
    WHERE (batch, ended_by) IN (SELECT batch, ended_by FROM draws WHERE draw = $1) GROUP BY batch, ended_by";

impl Store {
    /// The rates of the jobs that one draw is from.
    pub async fn spot_check_of_draw(&self, draw: &str) -> Result<SpotCheck> {
        let frames = sqlx::query_as(FRAMES_OF_A_DRAW).bind(draw).fetch_all(&self.pool).await?;
        self.rates(&frames, Period::ALL_TIME).await
    }

    /// The rates are unknown unless every batch with a done job in the period has a labelled draw.
    pub(crate) async fn spot_check_of(
        &self,
        batches: &[BatchStatus],
        period: Period,
    ) -> Result<SpotCheck> {
        let names = column(batches, |status| status.batch.as_str());
        let query = sqlx::query_as(FRAMES_OF_BATCHES).bind(&names);
        let frames: Vec<Frame> = query.fetch_all(&self.pool).await?;
        let check = self.rates(&frames, period).await?;
        if check.faulty.is_none() {
            return Ok(SpotCheck { unanswered: check.unanswered, ..SpotCheck::default() });
        }
        let mut batches_not_drawn = Vec::new();
        for name in names {
            let is_covered = frames.iter().any(|frame| frame.batch == name && frame.is_begun);
            if !is_covered && self.plain_summary(name, period).await?.whole.verdicts.total() > 0 {
                batches_not_drawn.push(name.to_owned());
            }
        }
        if batches_not_drawn.is_empty() {
            return Ok(check);
        }
        Ok(SpotCheck { batches_not_drawn, unanswered: check.unanswered, ..SpotCheck::default() })
    }

    async fn rates(&self, frames: &[Frame], period: Period) -> Result<SpotCheck> {
        let mut by_draws = BTreeMap::<_, Vec<_>>::new();
        for frame in frames {
            by_draws.entry(&frame.draws).or_default().push(frame);
        }
        let mut populations = Vec::new();
        for frames in by_draws.into_values() {
            let mut counter = Counter::new(None, 0);
            let mut answers = Vec::new();
            for frame in frames {
                let drawn_from = Period { to: frame.ended_by.min(period.to), ..period };
                counter = counter.within(drawn_from);
                self.count_batch(&frame.batch, &mut counter).await?;
                answers.extend(self.answers(frame, drawn_from).await?);
            }
            populations.push(Population { jobs: counter.finish("")?, answers });
        }
        Ok(SpotCheck::of(&populations))
    }

    /// A batch's summary with no groups, examples or spot check.
    async fn plain_summary(&self, batch: &str, period: Period) -> Result<Summary> {
        let mut counter = Counter::new(None, 0).within(period);
        self.count_batch(batch, &mut counter).await?;
        Ok(counter.finish(batch)?)
    }

    /// The frame's drawn texts that ended in the period, each with its label if it has one.
    async fn answers(&self, frame: &Frame, period: Period) -> Result<Vec<DrawnAnswer>> {
        let query = sqlx::query(
            "SELECT DISTINCT ON (job) ended_at, verdict IN ('review', 'block'),
                    (SELECT weight FROM sample_weights WHERE job = reports.job), is_faulty, labelled_by
             FROM drawn_texts JOIN reports USING (job) WHERE drawn_texts.batch = $1 AND ended_by = $2",
        );
        let rows = query.bind(&frame.batch).bind(frame.ended_by).fetch_all(&self.pool).await?;
        let mut answers = Vec::new();
        for row in rows {
            let ended_at: DateTime<Utc> = row.try_get(0)?;
            if (period.from..=period.to).contains(&ended_at) {
                let labelled_by: Option<String> = row.try_get(4)?;
                answers.push(DrawnAnswer {
                    is_held_back: row.try_get(1)?,
                    sample_weight: row.try_get(2)?,
                    is_faulty: row.try_get(3)?,
                    labelled_by: labelled_by.unwrap_or_default(),
                });
            }
        }
        Ok(answers)
    }
}
