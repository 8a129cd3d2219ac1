"""The two baselines of Errica et al. that ignore the edges.

fingerprint:  scores = MLP(Σ x(v))
multiset:     scores = MLP(Σ ReLU(W x(v) + b))
"""

from torch import Tensor, nn

from fairfold.bundle import Array, Json
from fairfold.data.features import GraphData
from fairfold.learners.gnn.batches import Batch
from fairfold.learners.gnn.learner import NeuralLearner
from fairfold.learners.gnn.ops import pool
from fairfold.protocol.learner import Point


class Baseline(nn.Module):
    def __init__(self, inputs: int, classes: int, *, architecture: str, hidden: int) -> None:
        super().__init__()
        self.embed = nn.Sequential()
        if architecture == "multiset":
            self.embed, inputs = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU()), hidden
        self.mlp = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, classes))

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.mlp(pool(self.embed(batch.features), batch.levels[0]))
        return scores


class BaselineLearner(NeuralLearner):
    def depth(self, point: Point) -> int:
        return 0

    def design(self, point: Point, data: GraphData, train: Array) -> Json:
        architecture = point["architecture"]
        if architecture == "auto":
            # A sum of one-hot labels is the whole multiset. A sum of anything else loses some.
            architecture = "fingerprint" if data.features.parts == ("labels",) else "multiset"
        return {"architecture": architecture, "hidden": point["hidden"]}

    def network(self, inputs: int, classes: int, design: Json) -> Baseline:
        return Baseline(inputs, classes, **design)
