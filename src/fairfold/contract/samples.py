"""A small generated data set for each task, written to files and read like a user's data."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.core.learner import Fold, Labelled, Score
from fairfold.core.registry import TASKS, load_task
from fairfold.core.scoring import DEFAULT_METRICS
from fairfold.data.labels import Labels, TargetKind, Values

_MODEL = """
Member(person)
Likes(person, pastime)
Friends(person, person)
Smokes(person)
Likes(x, +p) => Smokes(x)
Friends(x, y) ^ Smokes(x) => Smokes(y)
"""


class Sample(NamedTuple):
    """The data on which a learner is checked."""

    data: Any
    labels: Labels
    fold: Fold
    test: Array
    metric: Score
    """What a learner gets if it watches the metric."""


def generated(
    task: str,
    features: str | None = None,
    kind: TargetKind = TargetKind.CLASSIFICATION,
    endpoints: int = 3,
) -> Sample:
    """Return the generated data of a task, with the default node features or those named.

    The labels are classes, or for another `kind` they have so many `endpoints`.
    The first three units are always test units, since for graphs they are the edge cases.
    """
    reader = load_task(TASKS[task])
    with TemporaryDirectory() as name:
        folder = Path(name)
        options = _WRITERS[task](folder, np.random.default_rng(0))
        reading = reader.read(folder, reader.attach(options, folder))
    data = reader.load(reading.structure, reader.features(reading.structure, features, "training"))
    labels, units = reading.labels, np.arange(len(reading.labels))
    if kind is not TargetKind.CLASSIFICATION:
        labels = _values(labels, kind, endpoints)
    metric = reader.metric(next(iter(DEFAULT_METRICS.get(kind) or reader.metrics)))
    test = np.append(units[:3], units[3:][3::5])
    rest = np.setdiff1d(units, test)
    parts = np.delete(rest, np.s_[1::3]), rest[1::3]
    train, validation = (Labelled(part, labels.take(part)) for part in parts)
    return Sample(data, labels, Fold(train, validation), test, metric.turned)


def _values(classes: Labels, kind: TargetKind, endpoints: int) -> Values:
    """Return noisy labels that follow the classes. All endpoints but the first have gaps.

    Measurements lie far from 0, so that predictions which are left standardised stand out.
    """
    rng, columns = np.random.default_rng(0), np.arange(1, endpoints + 1)
    signal = classes.codes[:, None] % 2 - 0.5 + rng.normal(0, 0.4, (len(classes), endpoints))
    rows = (200 + 2 * signal) * columns if kind is TargetKind.REGRESSION else 1.0 * (signal > 0)
    rows[:, 1:][rng.random((len(classes), endpoints - 1)) < 0.25] = np.nan
    return Values.of_rows(kind, [f"endpoint {column}" for column in columns], rows)


def _graphs(folder: Path, rng: np.random.Generator) -> Json:
    """Write trees, and trees with one more edge, after graphs with no node, one node or no edge."""
    nodes, edges = list[Sequence[object]](), list[Sequence[object]]()
    for graph, size in enumerate([0, 1, 3] * 2 + rng.integers(4, 14, 42).tolist()):
        elements = rng.choice(list("CCCNO" if graph % 2 else "CCNOO"), size)
        nodes += [(graph, n, element, rng.normal()) for n, element in enumerate(elements)]
        pairs = [(n, rng.integers(n)) for n in range(1, size if size > 3 else 0)]
        ring = [(size - 1, 0)] if graph % 2 == 1 and size > 3 else []
        for u, v in dict.fromkeys(pairs + ring):
            edges.append((graph, u, v, rng.choice(["single", "single", "double"]), rng.random()))
    _write(folder / "graphs.csv", "graph,label", [(n, "ab"[n % 2]) for n in range(48)])
    _write(folder / "nodes.csv", "graph,id,label,size", nodes)
    _write(folder / "edges.csv", "graph,source,target,label,weight", edges)
    return {}


def _nodes(folder: Path, rng: np.random.Generator) -> Json:
    has = rng.random((60, 3)) < 0.25 + 0.5 * np.eye(3)[np.arange(60) % 3]
    rows = [(n, "abc"[n % 3], *row) for n, row in enumerate(has.astype(int).tolist())]
    _write(folder / "nodes.csv", "id,label,f,g,h", rows)
    links = [(n, (n + 3 * rng.integers(1, 9)) % 60) for n in range(60)]
    _write(folder / "edges.csv", "source,target", links)
    return {}


def _names(folder: Path, rng: np.random.Generator) -> Json:
    def document(number: int) -> str:
        name, verb = rng.choice(["Ada", "Bo", "Cy", "Di"]), rng.choice(["met", "saw"])
        return f"-DOCSTART- O\n\nWe O\n{verb} O\n{name} B-PER\n{number} O\n\n{name} B-PER\nleft O\n"

    (folder / "text.conll").write_text("\n".join(map(document, range(16))))
    return {}


def _logic(folder: Path, rng: np.random.Generator) -> Json:
    (folder / "model.mln").write_text(_MODEL)
    for club in range(8):
        lines = [f"Smokes(P{n})" for n in range(0, 6, 2)]
        for n in range(6):
            pastime = "Cards" if (n % 2 == 0) == (rng.random() < 0.8) else "Running"
            lines += [f"Member(P{n})", f"Likes(P{n}, {pastime})", f"Friends(P{n}, P{(n + 2) % 6})"]
        (folder / f"club{club}.db").write_text("\n".join(lines))
    return {"model": "model.mln", "query": ["Smokes"]}


def _write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


_WRITERS: dict[str, Callable[[Path, np.random.Generator], Json]] = {
    "graphs": _graphs,
    "nodes": _nodes,
    "names": _names,
    "logic": _logic,
}
