"""GCN and GINE in the fast operations, with the parameters and the results of their PyG forms."""

import numpy as np

from fairfold.bundle import Array
from fairfold.learners.gnn.engine.tape import State, leaf
from fairfold.learners.gnn.modern.convolutions import EdgeGcn, Gcn, Gine
from fairfold.learners.gnn.ops.dense import linear, shift, transform
from fairfold.learners.gnn.ops.messages import Arcs, add_own, messages


class FastGcn(Gcn):
    def forward(self, h: State, batch: State) -> State:
        z, scale = transform(h, self.conv.lin), _gcn_scale(batch.arcs)
        own = messages(z, Arcs.loops(len(scale)), None, scale)
        return shift(messages(z, batch.arcs, None, scale) + own, self.conv)


class FastEdgeGcn(EdgeGcn):
    def forward(self, h: State, batch: State) -> State:
        z, scale = linear(h, self.linear), _gcn_scale(batch.arcs)
        own = messages(z, Arcs.loops(len(scale)), leaf(self.own), scale)
        return messages(z, batch.arcs, transform(batch.edge_kinds, self.embed), scale) + own


class FastGine(Gine):
    def forward(self, h: State, batch: State) -> State:
        edges = transform(batch.edge_kinds, self.embed) if self.embed else None
        received = messages(h, batch.arcs, edges, np.ones(h.shape[0]))
        return self.conv.nn(add_own(received, h, self.conv.eps))


def _gcn_scale(arcs: Arcs) -> Array:
    """Return 1 / √d for each node, where d counts its neighbours and itself."""
    return (np.diff(arcs.offsets) + 1.0) ** -0.5
