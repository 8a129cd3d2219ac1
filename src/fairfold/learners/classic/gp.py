"""An exact Gaussian process on the mean of the MinMax kernels of several count fingerprints."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.core.endpoints import ByEndpoint, Problem, constant_endpoints
from fairfold.core.learner import Cost, Fit, Fold, Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.algorithms.wl_kernel import in_blocks
from fairfold.data.features import GraphData
from fairfold.errors import FairfoldError
from fairfold.learners.classic.fingerprints import Counts, unfolded
from fairfold.learners.classic.learner import RowLearner
from fairfold.learners.classic.minmax import MinMax
from fairfold.learners.classic.posterior import Posterior

MOST_MOLECULES = 15_000
_BYTES_PER_PAIR = 16
"""The kernel matrix and an endpoint's part of it in float32, and its factor in float64."""


class Part(NamedTuple):
    """The posterior of one problem, and the positions of its units among the training molecules."""

    posterior: Posterior
    rows: Array


class Process(NamedTuple):
    """A fitted model, with each kind of fingerprint of its training molecules."""

    parts: ByEndpoint[Part]
    references: Sequence[Counts]


@stable_id("gp")
class GaussianProcess(RowLearner[Process]):
    """A Gaussian process whose noise is given, or else maximises the marginal likelihood."""

    deterministic = True

    def needs(self, point: Point) -> Point:
        return {"fingerprints": point["fingerprints"], "chirality": point.get("chirality")}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return _packed(unfolded(data.graphs, needs["fingerprints"].split("+"), needs["chirality"]))

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        """Put all points in one group, since all noise levels share the kernel matrix."""
        return [points]

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Process]]:
        units = fold.train.units
        _check_size(len(units))
        references = [counts.take(units) for counts in _unpacked(inputs.prepared)]
        kernel = np.concatenate(list(_kernel_rows(inputs.prepared, units, references)))
        for point in points:
            noise = None if point["noise"] == "auto" else point["noise"]
            parts = ByEndpoint.fit(fold, partial(_fit_part, kernel, noise))
            report = constant_endpoints(fold)
            if noise is None and (noises := [part.posterior.noise for part in parts]):
                report["fitted_noise"] = round(float(np.median(noises)), 4)
            yield Fit(point, Process(parts, references), Bundle(meta=report))

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Process:
        return next(self.fit_group(inputs, fold, [point], seed)).model

    def predict(self, model: Process, inputs: Inputs[GraphData], units: Array) -> Array:
        kernels = _kernel_rows(inputs.prepared, units, model.references)
        return np.concatenate(
            [model.parts.predict(len(rows), partial(_predict_part, rows)) for rows in kernels]
        )

    def estimate(
        self, data: GraphData, device: str, fold: Fold, groups: Sequence[Sequence[Point]]
    ) -> list[Cost]:
        """Add the memory of the kernel matrices, which the timed sample is too small to show."""
        _check_size(size := len(fold.train.units))
        costs = super().estimate(data, device, fold, groups)
        return [cost._replace(memory=_BYTES_PER_PAIR * size**2) for cost in costs]

    def save(self, model: Process) -> Bundle:
        parts = model.parts.save(lambda part: {**vars(part.posterior), "rows": part.rows})
        references = _packed(model.references)
        return Bundle(
            {**parts.nested("parts"), **references.arrays}, {**parts.meta, **references.meta}
        )

    def load(self, saved: Bundle) -> Process:
        parts = ByEndpoint.load(
            Bundle(saved.part("parts"), saved.meta),
            lambda arrays: Part(rows=arrays.pop("rows"), posterior=Posterior(**arrays)),
        )
        return Process(parts, _unpacked(saved))


def _check_size(molecules: int) -> None:
    if molecules > MOST_MOLECULES:
        raise FairfoldError(
            f"`gp` is exact, and trains on at most {MOST_MOLECULES:,} molecules. These "
            f"{molecules:,} would take {_BYTES_PER_PAIR * molecules**2 / 2**30:,.1f} GiB. Train on "
            "fewer with `labelled`, or use `morgan`."
        )


def _kernel_rows(prepared: Bundle, units: Array, references: Sequence[Counts]) -> Iterator[Array]:
    """Yield the kernel between `units` and the references, for a block of units at a time."""
    kinds = list(zip(map(MinMax, references), _unpacked(prepared), strict=True))
    for block in in_blocks(units):
        yield np.asarray(sum(kind.to(counts.take(block)) for kind, counts in kinds)) / len(kinds)


def _fit_part(kernel: Array, noise: float | None, problem: Problem) -> Part:
    return Part(
        Posterior.fit(problem.square_of(kernel), problem, noise),
        np.arange(len(kernel))[problem.rows],
    )


def _predict_part(kernel: Array, part: Part) -> Array:
    return part.posterior.predict(kernel.take(part.rows, axis=1))


def _packed(fingerprints: Sequence[Counts]) -> Bundle:
    arrays: dict[str, Array] = {}
    for number, counts in enumerate(fingerprints):
        arrays |= Bundle(counts._asdict()).nested(f"fingerprint-{number}")
    return Bundle(arrays, {"fingerprints": len(fingerprints)})


def _unpacked(bundle: Bundle) -> list[Counts]:
    return [Counts(**bundle.part(f"fingerprint-{n}")) for n in range(bundle.meta["fingerprints"])]
