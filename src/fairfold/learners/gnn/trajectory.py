"""The course of one training: epoch after epoch, for as long as anyone watches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fairfold.bundle import Array
from fairfold.learners.gnn.adam import FlatAdam
from fairfold.learners.gnn.batches import Batch, Batcher
from fairfold.learners.gnn.stopping import Validation
from fairfold.protocol.learner import Fold

_EVALUATION_GRAPHS = 256
"""To a batch. It bounds memory, and a prediction does not depend on its batch mates."""


class Trajectory:
    def __init__(
        self,
        network: nn.Module,
        batcher: Batcher,
        fold: Fold,
        batch_size: int,
        weight_decay: float,
        seed: int,
    ) -> None:
        self._network, self._batcher, self._fold = network, batcher, fold
        self._batch_size, self._seed = batch_size, seed
        self._optimiser = FlatAdam(network, weight_decay)
        self._validation = evaluation_batches(batcher, fold.validation.units)

    def order(self, number: int) -> Array:
        """The order in which an epoch visits the training graphs."""
        return np.random.default_rng([self._seed, number]).permutation(len(self._fold.train.units))

    def epoch(self, number: int, learning_rate: float) -> Validation:
        """Train on every graph once, and validate."""
        train, order = self._fold.train, self.order(number)
        graphs, targets = train.units[order], torch.from_numpy(train.labels.codes[order])
        # Seeding each epoch keeps dropout clear of whatever draws numbers between epochs.
        torch.default_generator.manual_seed(self._seed + 1 + number)
        self._network.train()
        with _numerics():
            for start in range(0, len(graphs), self._batch_size):
                span = slice(start, start + self._batch_size)
                loss = cross_entropy(self._network(self._batcher(graphs[span])), targets[span])
                loss.backward()  # type: ignore[no-untyped-call]
                self._optimiser.step(learning_rate)
        scores = evaluate(self._network, self._validation)
        truth = torch.from_numpy(self._fold.validation.labels.codes)
        correct = int((scores.argmax(dim=1) == truth).sum())
        return Validation(float(cross_entropy(scores, truth)), 100 * correct / len(truth))


def evaluation_batches(batcher: Batcher, graphs: Array) -> list[Batch]:
    starts = range(0, len(graphs), _EVALUATION_GRAPHS)
    return [batcher(graphs[start : start + _EVALUATION_GRAPHS]) for start in starts]


def evaluate(network: nn.Module, batches: Sequence[Batch]) -> Tensor:
    """The class scores, in float64."""
    network.eval()
    with torch.no_grad(), _numerics():
        return torch.cat([network(batch) for batch in batches]).double()


@contextmanager
def _numerics() -> Iterator[None]:
    """One thread, so that sums keep their order on any machine. And no denormal numbers: weight
    decay drives dead units' weights below 1e-38, where arithmetic is many times slower."""
    threads = torch.get_num_threads()
    if threads > 1:
        torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        if threads > 1:
            torch.set_num_threads(threads)
