"""Clipping, AdamW and schedules: against a plain torch loop, resumed, and stopped early."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler as schedulers
from torch_geometric.nn import global_add_pool

from fairfold import lifted
from fairfold.contract.checks import Subject
from fairfold.core.epochs import stopped_at, training_key
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom.learner import ModuleLearner
from fairfold.learners.gnn.custom.lifted import LiftedLearner
from fairfold.learners.gnn.engine.optimisers import FlatOptimiser, OptimiserConfig, TorchOptimiser
from fairfold.learners.gnn.training_loop import epoch_order
from resuming import assert_resumable

EPOCHS, SIZE = 6, 10


class Net(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.head = nn.Linear(features, 2)

    def forward(self, data):
        return self.head(global_add_pool(data.x, data.batch))


class Fast(lifted.Module):
    def __init__(self, features):
        super().__init__(rounds=0)
        self.head = nn.Linear(features, 2)

    def forward(self, batch):
        return lifted.linear(lifted.aggregate(batch.features, batch.levels[0].members), self.head)


def falling(optimiser, steps):
    return schedulers.LambdaLR(optimiser, lambda step: 1 - step / steps)


def warm_up(optimiser):
    return schedulers.LinearLR(optimiser, 1 / 3, total_iters=2)


def warm_cosine(optimiser, _):
    parts = [warm_up(optimiser), schedulers.CosineAnnealingLR(optimiser, EPOCHS - 2)]
    return schedulers.SequentialLR(optimiser, parts, [2])


RECIPE = {"optimiser": "AdamW", "weight_decay": 0.5, "clip_norm": 0.5, "learning_rate": 0.05}
COSINE = RECIPE | {"scheduler": "cosine", "warmup_epochs": 2}
CASES = {
    "cosine": (Net, COSINE, warm_cosine, "epoch"),
    "lifted": (Fast, COSINE, warm_cosine, "epoch"),
    "warm steps": (
        Net,
        RECIPE | {"scheduler": "StepLR(1, 0.5)", "warmup_epochs": 2},
        lambda o, _: schedulers.ChainedScheduler([warm_up(o), schedulers.StepLR(o, 1, 0.5)]),
        "epoch",
    ),
    "one cycle": (
        Net,
        {"scheduler": "OneCycleLR(0.1)"},
        lambda o, steps: schedulers.OneCycleLR(o, 0.1, steps),
        "batch",
    ),
    "annealing": (
        Net,
        RECIPE | {"scheduler": "CosineAnnealingLR", "scheduler_step": "batch"},
        schedulers.CosineAnnealingLR,
        "batch",
    ),
    "by epochs": (
        Net,
        RECIPE | {"scheduler": "PolynomialLR($epochs)"},
        lambda o, _: schedulers.PolynomialLR(o, EPOCHS),
        "epoch",
    ),
    "function": (Net, RECIPE | {"scheduler": "falling($steps)"}, falling, "batch"),
}


def subject_of(module, point):
    learner = (LiftedLearner if module is Fast else ModuleLearner)(module)
    shared = {"epochs": EPOCHS, "batch_size": SIZE, "stop_on": "last"}
    return Subject(learner, "graphs", shared | point)


@pytest.mark.filterwarnings("ignore:The epoch parameter")
@pytest.mark.parametrize("case", CASES)
def test_a_training_equals_a_plain_torch_loop_and_resumes(case):
    module, point, make_scheduler, interval = CASES[case]
    subject, plain = subject_of(module, point), ModuleLearner(Net)
    fold, inputs = subject.fold, subject.inputs(subject.data)
    batcher = plain.batcher(
        inputs, model := plain.untrained(subject.data, fold, plain.complete({}))
    )
    torch.manual_seed(7)
    network, starts = Net(len(model.vocabulary)), range(0, len(fold.train.units), SIZE)
    optimiser = torch.optim.AdamW(
        network.parameters(),
        point.get("learning_rate", 1),
        weight_decay=point.get("weight_decay", 0),
    )
    scheduler = make_scheduler(optimiser, EPOCHS * len(starts))
    for epoch in range(EPOCHS):
        for start in starts:
            chosen = epoch_order(fold, 7, epoch)[start : start + SIZE]
            truth = torch.tensor(fold.train.labels.codes[chosen]).long()
            optimiser.zero_grad()
            scores = network(batcher(fold.train.units[chosen])())
            nn.functional.cross_entropy(scores, truth).backward()
            nn.utils.clip_grad_norm_(network.parameters(), point.get("clip_norm", np.inf))
            optimiser.step()
            if interval == "batch":
                scheduler.step()
        if interval == "epoch":
            scheduler.step()
    for ours, theirs in zip(subject.model.weights.values(), network.parameters(), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=2e-6)
    assert_resumable(subject.learner, inputs, fold, [subject.point])


@pytest.mark.parametrize("kind", [FlatOptimiser, TorchOptimiser])
def test_the_shipped_models_optimisers_take_adamw_and_clipping_from_the_point(kind):
    torch.manual_seed(0)
    theirs = deepcopy(ours := nn.Linear(3, 2))
    optimiser = kind(ours, OptimiserConfig().at(RECIPE))
    stock = torch.optim.AdamW(theirs.parameters(), 0.05, weight_decay=0.5)
    for size in (9, 0.01, 3):
        x = size * torch.randn(4, 3)
        stock.zero_grad()
        for network in (ours, theirs):
            network(x).square().sum().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        stock.step()
        optimiser.step(0.05)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("case", CASES)
def test_a_training_that_is_stopped_early_keeps_its_schedule(case):
    subject = subject_of(*CASES[case][:2])
    learner, point, inputs = subject.learner, subject.point, subject.inputs(subject.data)
    rung, shorter = stopped_at(point, 4), point | {"epochs": 4}
    whole, *curves = (
        next(learner.fit_group(inputs, subject.fold, [p], 0)).report.arrays["curve"][:4]
        for p in (point, rung, learner.without_validation(point, {"best_epoch": 4}), shorter)
    )
    is_shared = case == "warm steps"
    assert [np.array_equal(curve, whole) for curve in curves] == [True, True, is_shared]
    assert (training_key(shorter) == training_key(point)) == is_shared
    groups = [[*group] for group in learner.group([point, rung, shorter])]
    assert groups == ([[point, rung, shorter]] if is_shared else [[point, rung], [shorter]])


def test_an_estimate_may_time_more_epochs_than_a_schedule_has():
    subject = subject_of(Net, {"scheduler": "OneCycleLR(0.1)", "epochs": 1})
    [cost] = subject.learner.estimate(subject.data, "cpu", subject.fold, [[subject.point]])
    assert cost.most > 0


def test_a_constructor_that_names_a_setting_gets_it_instead():
    class Warming(Net):
        def __init__(self, features, warmup_epochs=0):
            super().__init__(features)
            assert warmup_epochs == 2.5

    ours, plain = subject_of(Warming, {"warmup_epochs": 2.5}), subject_of(Net, {})
    np.testing.assert_equal(ours.model.weights, plain.model.weights)


@pytest.mark.parametrize(
    ("module", "point", "message"),
    [
        (Net, {"scheduler_step": "batch"}, "`scheduler_step` would have no effect"),
        (Net, {"scheduler": "ReduceLROnPlateau", "scheduler_step": "batch"}, "only after each"),
        (Net, {"planned_epochs": 9}, "`planned_epochs` would have no effect"),
        (Net, {"scheduler": "cosine", "planned_epochs": 2}, "at least `epochs`"),
        (Net, {"clip_norm": -1}, "`clip_norm`: "),
        (Fast, {"scheduler": "StepLR(2)"}, "takes no `scheduler` such as StepLR"),
    ],
)
def test_a_schedule_that_cannot_take_effect_is_refused(module, point, message):
    with pytest.raises(FairfoldError, match=message):
        subject_of(module, point).fit()
