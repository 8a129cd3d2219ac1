"""The operations of the shipped GNNs, for a model of your own. `docs/own-models.md` has an example.

A state has one row for all the nodes that colour refinement cannot tell apart so far. On the CPU it
is no tensor, so only these operations, `+` and `reshape` apply to it.
"""

from torch import nn

from fairfold.learners.gnn.ops.dense import dropout, linear, tanh
from fairfold.learners.gnn.ops.norm import dense_block
from fairfold.learners.gnn.ops.sparse import aggregate, combine, concatenate, take

__all__ = [
    "Module",
    "aggregate",
    "combine",
    "concatenate",
    "dense_block",
    "dropout",
    "linear",
    "take",
    "tanh",
]


class Module(nn.Module):
    """Its `forward` gets a batch with `features`, and `levels` from 0 to `rounds`."""

    def __init__(self, rounds: int) -> None:
        super().__init__()
        self.rounds = rounds
