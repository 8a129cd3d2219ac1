"""Own models: what is scored is the network that was trained, with the study's settings."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812
from torch_geometric.nn import global_mean_pool

from fairfold.contract.checks import Subject
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom.learner import ModuleLearner
from fairfold.learners.gnn.custom.lifted import LiftedLearner
from own_models import Lifted


class Plain(nn.Module):
    def __init__(self, in_channels, classes):
        super().__init__()
        self.head = nn.Linear(in_channels, classes)

    def forward(self, x, edge_index):
        return self.head(self.changed(x))

    def changed(self, x):
        return x


class Projected(Plain):
    def __init__(self, in_channels, classes, buffer=False):
        super().__init__(in_channels, classes)
        keep = self.register_buffer if buffer else self.__setattr__
        keep("projection", torch.randn(in_channels, in_channels))

    def changed(self, x):
        return x @ self.projection


class Annealed(Plain):
    def __init__(self, in_channels, classes, in_evaluation=True):
        super().__init__(in_channels, classes)
        self.share, self.in_evaluation = 0.0, in_evaluation

    def changed(self, x):
        self.share += 0.5 * self.training
        return x * self.share if self.training or self.in_evaluation else x


class Listed(Plain):
    def __init__(self, in_channels, classes):
        super().__init__(in_channels, classes)
        self.layers = [nn.Linear(in_channels, in_channels)]

    def changed(self, x):
        return self.layers[0](x)


class Noisy(Plain):
    def changed(self, x):
        return x + torch.randn_like(x)


class Sparse(Plain):
    def __init__(self, in_channels, classes, persistent=True):
        super().__init__(in_channels, classes)
        self.register_buffer("identity", torch.eye(in_channels).to_sparse(), persistent)

    def changed(self, x):
        return (self.identity @ x.T).T


class Extra(Plain):
    def get_extra_state(self):
        return {}


def predictions(module, task="graphs", **point):
    pooling = {"pooling": "mean"} if task == "graphs" else {}
    subject = Subject(ModuleLearner(module), task, {"epochs": 2} | pooling | point)
    return subject.predict(subject.model)


@pytest.mark.parametrize("task", ["graphs", "nodes"])
@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Projected, "register_buffer.*differ: `projection`.$"),
        (Annealed, "differ: `share`.$"),
        (Listed, "ModuleList.*differ: `layers`.$"),
        (Sparse, "`identity` in the state_dict of Sparse"),
        (Extra, "`_extra_state` in the state_dict of Extra"),
    ],
)
def test_a_module_that_its_state_dict_cannot_restore_is_refused(module, message, task):
    with pytest.raises(FairfoldError, match=message):
        predictions(module, task)


def test_a_lifted_module_is_held_to_the_same():
    class LiftedExtra(Lifted):
        get_extra_state = Extra.get_extra_state

    subject = Subject(LiftedLearner(LiftedExtra), "graphs", {"epochs": 2})
    with pytest.raises(FairfoldError, match="`_extra_state` in the state_dict of LiftedExtra"):
        subject.predict(subject.model)


@pytest.mark.parametrize(
    ("module", "point"),
    [
        (Projected, {"buffer": True}),
        (Annealed, {"in_evaluation": False}),
        (Noisy, {}),
        (Sparse, {"persistent": False}),
    ],
)
def test_state_that_is_stored_or_does_not_decide_the_outputs_is_allowed(module, point):
    assert np.isfinite(predictions(module, **point)).all()


class Defaults(Plain):
    def __init__(self, in_channels, classes, epochs=100):
        super().__init__(in_channels, classes)


class Asks(Plain):
    def __init__(self, cfg):
        super().__init__(cfg.in_channels, cfg.classes)
        self.plan = cfg.get("epochs", 100), getattr(cfg, "warmup_epochs", 1), cfg.get("other")


@pytest.mark.parametrize(
    ("module", "names"), [(Defaults, ["epochs"]), (Asks, ["epochs", "warmup_epochs"]), (Plain, [])]
)
def test_a_default_that_hides_a_setting_of_the_training_is_pointed_out(module, names, caplog):
    predictions(module, warmup_epochs=1)
    warnings = [text for text in caplog.messages if "keeps its own default" in text]
    assert [text.split("`")[1] for text in warnings] == names


class Copies(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.cfg, self.layers = copy.deepcopy(cfg), nn.Linear(cfg.in_channels, cfg.classes)

    def forward(self, data):
        assert self.cfg.pooling == "mean"
        return global_mean_pool(self.layers(F.dropout(data.x, 0.0)), data.batch)


def test_what_is_read_from_a_copy_of_the_config_counts_as_read():
    np.testing.assert_array_equal(predictions(Copies), predictions(Plain))


def test_a_key_is_not_taken_as_read_because_a_function_or_a_layer_has_its_name():
    # The keys are not quoted here, since a quoted word in this file would count as naming them.
    for point in (dict(dropout=0.5), dict(layers=2)):  # noqa: C408
        with pytest.raises(FairfoldError, match="would have no effect"):
            predictions(Copies, **point)
