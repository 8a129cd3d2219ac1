"""The stages of the workflow, and the spec that a job of each is started with.

A spec travels as JSON on the job's command line, so its fields hold only what JSON can.
"""

import json
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import NamedTuple, TypedDict

from fairfold.bundle import Json
from fairfold.core.search import Search
from fairfold.ingest.sources import Source
from fairfold.protocol.given_splits import Given
from fairfold.protocol.grid import Grid
from fairfold.protocol.records import Trial
from fairfold.protocol.split_stage import Generated, Origin
from fairfold.search.strategy import Strategy, search_for
from fairfold.store.entries import Store


class Running(TypedDict):
    """What a running job tells `fairfold status` about itself."""

    results: str
    """The results folder of its study."""
    key: list[str | None] | None
    """The data set, the features and the model, if it works for one cell."""


class DataSource(TypedDict):
    """Where a data set comes from, and how to read it."""

    source: Json
    options: Json
    published: dict[str, float]


class Common(TypedDict):
    """The fields that every spec has, as `Spec` explains them."""

    stage: str
    store: str
    retrain_older: bool
    task: str
    metrics: Sequence[str]
    names: dict[str, str]
    cell: str
    subject: str
    running: Running
    made_from: str


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The arguments that every job is given."""

    stage: str
    store: str
    retrain_older: bool = False
    task: str
    """The task's import path."""
    metrics: Sequence[str] = ()
    """The metrics, of which the first selects models. A job for several variants has none."""
    names: dict[str, str]
    """The names of the job's data set and model in the tables."""
    cell: str
    subject: str
    """What the job works on, for messages. `cell` is the same without the fold."""
    running: Running
    made_from: str
    """A digest of the code and of the part of the study behind this job and those before it."""

    @property
    def module(self) -> str:
        """The module that has the function of its stage."""
        return f"{__package__}.jobs.{STAGES[self.stage].module}"

    def open_store(self) -> Store:
        return Store(Path(self.store).absolute(), self.retrain_older)

    def to_json(self) -> str:
        """Return the spec as text, without the fields that have their default."""
        values = ((f.name, getattr(self, f.name), f.default) for f in fields(self))
        return json.dumps({k: v for k, v, default in values if default is MISSING or v != default})

    @staticmethod
    def from_json(text: str) -> "Spec":
        """Return a spec of the class that its stage takes."""
        content = json.loads(text)
        return STAGES[content["stage"]].spec(**content)


@dataclass(frozen=True, kw_only=True)
class ReadSpec(Spec):
    source: Json
    options: Json
    published: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class OthersSpec(Spec):
    others: dict[str, dict[str, DataSource]]
    """The data sets that a grid names, by parameter and value."""


@dataclass(frozen=True, kw_only=True)
class FeaturesSpec(Spec):
    name: str | None
    vocabulary: str
    customary: list[Json]


@dataclass(frozen=True, kw_only=True)
class SplitSpec(Spec):
    """The spec of a split job, with a split `file`, `generated` splits, or one `given` split."""

    file: Json | None = None
    generated: Json | None = None
    given: Json | None = None
    labelled: int | None
    folds: int
    use: Json
    """What the study does with the folds, so that they can be checked before any training."""

    @property
    def origin(self) -> Origin:
        if self.given:
            return Given.from_json(self.given)
        return Source(**self.file) if self.file else Generated(**self.generated or {})


@dataclass(frozen=True, kw_only=True)
class OuterFoldSpec(Spec):
    fold: int
    settings: Json


@dataclass(frozen=True, kw_only=True)
class TrainingSpec(Spec):
    """The arguments of every job that runs a learner."""

    learner: str
    seed: int
    limits: Json
    device: str
    max_parameters: int | None = None


@dataclass(frozen=True, kw_only=True)
class GridSpec(TrainingSpec):
    axes: Sequence[list[Json]]
    strategy: Strategy

    @property
    def search(self) -> Search[Trial]:
        return search_for(Grid(self.axes), self.strategy)


@dataclass(frozen=True, kw_only=True)
class StepSpec(GridSpec):
    name: str


@dataclass(frozen=True, kw_only=True)
class ShardSpec(GridSpec):
    shard: int
    shards: int


@dataclass(frozen=True, kw_only=True)
class SelectSpec(GridSpec):
    trainings: int
    """The number of trainings that the progress line should expect."""


@dataclass(frozen=True, kw_only=True)
class RetrainSpec(TrainingSpec):
    trainings: int
    """The number of final runs."""
    fresh_validation: float | None
    refit: bool = False


@dataclass(frozen=True, kw_only=True)
class ScoreSpec(Spec):
    identity: Json


@dataclass(frozen=True, kw_only=True)
class TableSpec(Spec):
    table: str


@dataclass(frozen=True, kw_only=True)
class CurveSpec(Spec):
    quantity: str
    positions: list[Json]


@dataclass(frozen=True, kw_only=True)
class InferenceBenchmarkSpec(Spec):
    benchmark: str
    """The import path of the function that times inference. `code` is its digest."""
    code: str
    seed: int
    fresh_validation: float | None


@dataclass(frozen=True, kw_only=True)
class PublishedSpec(Spec):
    published: Json


@dataclass(frozen=True, kw_only=True)
class TraceSpec(Spec):
    tracer: str
    """The import path of the class that predicts with earlier weights. `code` is its digest."""
    code: str


@dataclass(frozen=True, kw_only=True)
class PaperSpec(Spec):
    """The arguments of every job that compares with published or reference scores."""

    paper: str
    """The digest of those scores."""


@dataclass(frozen=True, kw_only=True)
class SummarySpec(PaperSpec):
    title: str


@dataclass(frozen=True, kw_only=True)
class ExhibitSpec(PaperSpec):
    exhibit: str


@dataclass(frozen=True, kw_only=True)
class PlotSpec(PaperSpec):
    plot: str


@dataclass(frozen=True, kw_only=True)
class StudySpec(PaperSpec):
    study: Json


class Stage(NamedTuple):
    module: str
    """The module of `workflow/jobs` that has a function of the stage's name."""
    spec: type[Spec] = Spec


STAGES = {
    "download": Stage("data", ReadSpec),
    "read": Stage("data", ReadSpec),
    "features": Stage("data", FeaturesSpec),
    "split": Stage("data", SplitSpec),
    "outer_fold": Stage("data", OuterFoldSpec),
    "audit": Stage("data"),
    "others": Stage("data", OthersSpec),
    "prepare": Stage("training", GridSpec),
    "step": Stage("training", StepSpec),
    "shard": Stage("training", ShardSpec),
    "select": Stage("training", SelectSpec),
    "retrain": Stage("training", RetrainSpec),
    "oracle": Stage("oracle", RetrainSpec),
    "score": Stage("results", ScoreSpec),
    "table": Stage("results", TableSpec),
    "curve": Stage("figures", CurveSpec),
    "explain": Stage("figures"),
    "inference_benchmark": Stage("stacking", InferenceBenchmarkSpec),
    "score_inference": Stage("stacking"),
    "accuracy": Stage("stacking", PublishedSpec),
    "speed_up": Stage("stacking", PublishedSpec),
    "convergence": Stage("stacking"),
    "trace": Stage("logic", TraceSpec),
    "score_traces": Stage("logic"),
    "learning": Stage("logic"),
    "optimisers": Stage("logic"),
    "export": Stage("logic"),
    "summary": Stage("exhibits", SummarySpec),
    "exhibit": Stage("exhibits", ExhibitSpec),
    "paragraph": Stage("exhibits", StudySpec),
    "plot": Stage("report", PlotSpec),
    "report": Stage("report", StudySpec),
}
"""The stages by name, in the order of the pipeline."""
