"""The learners of the modern models."""

from abc import abstractmethod
from dataclasses import fields
from functools import partial
from typing import Any, ClassVar

import numpy as np
from torch import nn

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.learner import Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.edge_features import edge_vocabulary
from fairfold.data.feature_names import VALUE_SEPARATOR
from fairfold.data.features import GraphData
from fairfold.data.ragged import positions_of
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.engine.batches import FAST
from fairfold.learners.gnn.learner import NeuralLearner, Trained, check_device, feature_table
from fairfold.learners.gnn.modern import batches, convolutions, fast
from fairfold.learners.gnn.modern.backbone import Backbone, Layer, Recipe


class ModernLearner(NeuralLearner):
    """Trains the backbone with the layers of a subclass."""

    has_fast_form: ClassVar[bool] = False

    @abstractmethod
    def layer(self, recipe: Recipe, is_fast: bool, is_last: bool) -> nn.Module:
        """Return a new layer, which takes the states and the batch."""

    def needs(self, point: Point) -> Point:
        """Check the point, so that an error shows before any training, and return its needs."""
        if point["hidden"] % point.get("heads", 1):
            raise FairfoldError(
                f"`hidden: {point['hidden']}` must be a multiple of `heads: {point['heads']}`."
            )
        return {"walk_steps": point["walk_steps"]}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return batches.prepare(data.graphs, **needs)

    def architecture(self, point: Point, data: GraphData, train: Array) -> Json:
        edges = edge_vocabulary(data.graphs, train) if point["edge_features"] else []
        recipe = {field.name: point[field.name] for field in fields(Recipe) if field.name in point}
        return {"recipe": recipe, "edge_vocabulary": edges, "moments": _moments(data, train)}

    def batcher(self, inputs: Inputs[GraphData], model: Trained) -> batches.NodeBatcher:
        check_device(inputs.device)
        data, device = inputs.data, inputs.device
        table = feature_table(inputs, model.vocabulary, data.features.table.shape[0])
        for column, name in enumerate(model.vocabulary):
            if name in model.architecture["moments"]:
                mean, deviation = model.architecture["moments"][name]
                table[:, column] = (table[:, column] - mean) / deviation
        edges, is_fast = (
            model.architecture["edge_vocabulary"],
            self.has_fast_form and device == FAST,
        )
        return batches.NodeBatcher(data, table, edges, inputs.prepared, device, is_fast)

    def build(self, model: Trained, batcher: Any) -> nn.Module:
        recipe = Recipe(len(model.architecture["edge_vocabulary"]), **model.architecture["recipe"])
        layer = partial(self.layer, recipe, batcher.is_fast)
        return Backbone(len(model.vocabulary), model.classes, recipe, layer).to(batcher.device)


def _moments(data: GraphData, train: Array) -> dict[str, list[float]]:
    """Return the training nodes' mean and deviation of each feature that is to be standardised.

    That is each one that varies among them, and has a value other than 0 and 1.
    """
    names = [name for name in data.features.columns if VALUE_SEPARATOR not in name]
    nodes = positions_of(data.graphs.node_offsets, train)
    rows, counts = np.unique(data.features.rows[nodes], return_counts=True)
    moments = {}
    for name, values in zip(names, data.table(names)[rows].T, strict=True):
        if not np.isin(values, (0, 1)).all() and np.ptp(values):
            mean = np.average(values, weights=counts)
            variance = np.average((values - mean) ** 2, weights=counts)
            moments[name] = [float(mean), float(np.sqrt(variance))]
    return moments


@stable_id("gcn")
class GcnLearner(ModernLearner):
    has_fast_form = True

    def layer(self, recipe: Recipe, is_fast: bool, is_last: bool) -> nn.Module:
        conv: nn.Module
        if recipe.edge_width:
            conv = fast.FastEdgeGcn(recipe) if is_fast else convolutions.EdgeGcn(recipe)
        else:
            conv = fast.FastGcn(recipe) if is_fast else convolutions.Gcn(recipe)
        return Layer(conv, recipe, is_last)


@stable_id("gine")
class GineLearner(ModernLearner):
    has_fast_form = True

    def layer(self, recipe: Recipe, is_fast: bool, is_last: bool) -> nn.Module:
        conv = fast.FastGine(recipe) if is_fast else convolutions.Gine(recipe)
        return Layer(conv, recipe, is_last)


@stable_id("gat")
class GatLearner(ModernLearner):
    def layer(self, recipe: Recipe, is_fast: bool, is_last: bool) -> nn.Module:
        return Layer(convolutions.Gat(recipe), recipe, is_last)


@stable_id("gatedgcn")
class GatedGcnLearner(ModernLearner):
    def layer(self, recipe: Recipe, is_fast: bool, is_last: bool) -> nn.Module:
        return Layer(convolutions.GatedGcn(recipe), recipe, is_last)


@stable_id("gps")
class GpsLearner(ModernLearner):
    def layer(self, recipe: Recipe, is_fast: bool, is_last: bool) -> nn.Module:
        return convolutions.GpsLayer(recipe)

    def evaluation_size(self, point: Point) -> int:
        """Return the training's batch size, since attention pads each graph to the largest."""
        return int(point["batch_size"])
