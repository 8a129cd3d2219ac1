"""Support vector machines on the Weisfeiler-Lehman kernels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.core.endpoints import ByEndpoint, Problem, constant_endpoints
from fairfold.core.learner import Cost, Fit, Fold, Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.algorithms.wl_features import Subtrees
from fairfold.data.algorithms.wl_kernel import Similarity, in_blocks
from fairfold.data.features import GraphData
from fairfold.errors import FairfoldError
from fairfold.learners.classic.learner import RowLearner
from fairfold.learners.classic.svm import Svm

_BYTES_PER_ENTRY = 12
"""The bytes of one kernel entry, which is held in float32 and again in the solver's float64."""


class KernelModel(NamedTuple):
    """Fitted SVMs, with the subtree counts that their kernel needs for new graphs."""

    svms: ByEndpoint[Svm]
    subtrees: Subtrees
    rows: Array
    """The rows of the support vectors in `subtrees`."""

    def support_subtrees(self) -> Subtrees:
        """Return the subtree counts of the support vectors alone."""
        return self.subtrees.take(self.rows)

    def predict(self, kernel: Array) -> Array:
        """Return the prediction, given the kernel between graphs and all the support vectors."""
        support = _support_of(self.svms)
        order = np.argsort(support)

        def predict(svm: Svm) -> Array:
            columns = order[np.searchsorted(support, svm.support, sorter=order)]
            return svm.predict(kernel.take(columns, axis=1))

        return self.svms.predict(len(kernel), predict)


@stable_id("wl")
class SubtreeSvm(RowLearner[KernelModel]):
    """An SVM on the Weisfeiler-Lehman subtree kernel."""

    deterministic = True
    assignment: ClassVar[bool] = False
    """Whether to use the optimal assignment kernel in place of the subtree kernel."""

    def needs(self, point: Point) -> Point:
        return {"height": point["height"]}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return Similarity.of(data, needs["height"], self.assignment).to_bundle()

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        """Put all points in one group, since all costs share the training graphs' kernel matrix."""
        return [points]

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[KernelModel]]:
        similarity, units = Similarity.from_bundle(inputs.prepared), fold.train.units
        _check_memory(len(units))
        kernel = similarity.between(units, units).astype(np.float64)
        for point in points:
            svms = ByEndpoint.fit(fold, partial(_fit_svm, kernel, point["cost"]))
            support = _support_of(svms)
            report = Bundle(meta={"support_vectors": len(support), **constant_endpoints(fold)})
            yield Fit(point, KernelModel(svms, similarity.subtrees, support), report)

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> KernelModel:
        return next(self.fit_group(inputs, fold, [point], seed)).model

    def predict(self, model: KernelModel, inputs: Inputs[GraphData], units: Array) -> Array:
        similarity = Similarity.from_bundle(inputs.prepared)
        support = _support_of(model.svms)
        kernels = (similarity.between(block, support) for block in in_blocks(units))
        return np.concatenate([model.predict(kernel) for kernel in kernels])

    def predict_unseen(self, model: KernelModel, inputs: Inputs[GraphData], units: Array) -> Array:
        similarity, support = Similarity.from_bundle(inputs.prepared), model.support_subtrees()
        kernels = (similarity.to_others(block, support) for block in in_blocks(units))
        return np.concatenate([model.predict(kernel) for kernel in kernels])

    def estimate(
        self, data: GraphData, device: str, fold: Fold, groups: Sequence[Sequence[Point]]
    ) -> list[Cost]:
        """Add the memory of the kernel matrices, which the timed sample is too small to show."""
        memory = _BYTES_PER_ENTRY * len(fold.train.units) ** 2
        memory += Similarity.stored_bytes(len(data.graphs))
        costs = super().estimate(data, device, fold, groups)
        return [cost._replace(memory=memory) for cost in costs]

    def save(self, model: KernelModel) -> Bundle:
        svms, support = model.svms.save(Svm.arrays), model.support_subtrees().to_bundle()
        return Bundle(svms.nested("svm") | support.nested("support"), svms.meta)

    def load(self, saved: Bundle) -> KernelModel:
        support = Subtrees.from_bundle(Bundle(saved.part("support")))
        svms = ByEndpoint.load(Bundle(saved.part("svm"), saved.meta), lambda arrays: Svm(**arrays))
        return KernelModel(svms, support, np.arange(len(support)))


@stable_id("wl-oa")
class AssignmentSvm(SubtreeSvm):
    """An SVM on the Weisfeiler-Lehman optimal assignment kernel."""

    assignment = True


def _fit_svm(kernel: Array, cost: float, problem: Problem) -> Svm:
    """Fit an SVM to one problem, given the kernel matrix of the whole training part."""
    return Svm.fit(problem.square_of(kernel), problem, cost)


def _support_of(svms: ByEndpoint[Svm]) -> Array:
    """Return the units that are a support vector of any of the SVMs, as they first occur."""
    units = np.concatenate([np.empty(0, np.int64), *(svm.support for svm in svms)])
    return units[np.sort(np.unique(units, return_index=True)[1])]


def _check_memory(graphs: int) -> None:
    """Raise if the kernel matrix of so many graphs would not fit in this machine's memory."""
    needed = _BYTES_PER_ENTRY * graphs**2
    if needed > (memory := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise FairfoldError(
            f"the kernel matrix of {graphs:,} training graphs takes {needed / 2**30:,.1f} GiB, and "
            f"this machine has {memory / 2**30:,.1f}. Train on fewer graphs with `labelled`, or "
            "use a model without a kernel, such as `profile`."
        )
