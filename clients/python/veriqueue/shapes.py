"""The main fields of the server's answers. `GET /openapi.json` describes them all."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

Verdict = Literal["pass", "warn", "review", "block"]
State = Literal["queued", "running", "retrying", "done", "dead", "cancelled"]


class Span(TypedDict):
    start: int
    end: int
    text: str


class Against(Span):
    source: Literal["text", "history", "evidence"]
    index: int
    kind: NotRequired[Literal["document", "tool_result", "instructions", "user"]]
    call: NotRequired[dict[str, Any]]
    failed: NotRequired[bool]
    replaced: NotRequired[bool]


class Finding(TypedDict):
    check: str
    kind: str
    severity: Literal["minor", "major", "critical"]
    risk: float | None
    explanation: str
    span: Span
    against: Against | None


class Failure(TypedDict):
    reason: str
    message: str


class Report(TypedDict):
    id: str
    batch: str
    revision: int
    state: State
    verdict: Verdict
    serve: bool
    risk: float | None
    findings: list[Finding]
    checked: list[str]
    fields: dict[str, Any]
    metadata: Any
    error: NotRequired[Failure]
    decision: NotRequired[Literal["approve", "reject"]]
    revised_text: NotRequired[str]
    job: NotRequired[dict[str, Any]]


@dataclass(frozen=True)
class Result:
    """Where one job stands. It is true only if the text may be served."""

    batch: str
    id: str
    state: State
    serve: bool
    report: Report | None
    """`None` until the job has ended."""

    def __bool__(self) -> bool:
        return self.serve

    def text_to_show(self, text: str) -> str | None:
        """Given the `text` that was checked, returns what may be shown in its place.

        That is the text as a remedy mended it, or else `text` itself if it may be served, or else
        `None`. A person's decision has the last word.
        """
        if self.report and "revised_text" in self.report and "decision" not in self.report:
            return self.report["revised_text"]
        return text if self.serve else None


class Receipt(TypedDict):
    line: int
    id: str | None
    outcome: Literal["queued", "known", "rejected", "erased"]
    error: NotRequired[Failure]
    note: NotRequired[str]


class BatchStatus(TypedDict):
    batch: str
    phase: Literal["active", "paused", "cancelled", "done"]
    total: int
    queued: int
    running: int
    retrying: int
    done: int
    dead: int
    cancelled: int
    cost_usd: float | None


class Rate(TypedDict):
    rate: float
    low: float
    high: float


class Change(TypedDict):
    other_jobs: int
    other_held_back: Rate | None
    difference: Rate | None
    significant: bool


class Audit(TypedDict):
    false_alarms: dict[str, int]
    misses: dict[str, int]
    corrected: Rate
    unseen: list[Verdict]


class Group(TypedDict):
    group: str | None
    jobs: int
    dead: int
    cancelled: int
    verdicts: dict[Verdict, int]
    held_back: Rate | None
    findings: dict[str, int]
    kinds: dict[str, dict[str, int]]
    checked: dict[str, int]
    cost_usd: float | None
    reviewed: NotRequired[Audit]
    second_judge: NotRequired[Audit]
    change: NotRequired[Change]


class Example(TypedDict):
    id: str
    group: str | None
    verdict: Verdict
    findings: list[Finding]


class Summary(TypedDict):
    name: str
    unfinished: int
    notes: dict[str, int]
    whole: Group
    groups: list[Group]
    worst: list[Example]
