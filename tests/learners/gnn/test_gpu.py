"""The CUDA path, against the CPU. `make test-gpu` runs it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch_geometric.nn import GCN

from fairfold.contract.samples import generated
from fairfold.core.learner import Inputs
from fairfold.core.registry import load_learner
from fairfold.learners.gnn.custom.learner import ModuleLearner
from fairfold.learners.gnn.custom.lifted import LiftedLearner
from fairfold.study.model_definitions import shipped_models
from launches import take_a_step
from neural import Setting, values_of
from own_models import ByParts, Gine, Lifted
from projects import Project
from resuming import assert_resumable
from samples import NEURAL_MODELS, rings_and_trees, tu_files, write_zip

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
]

GREEDY = """
import torch
from torch_geometric.nn import global_add_pool

class Greedy(torch.nn.Module):
    def __init__(self, features, classes, gigabytes):
        super().__init__()
        self.head, self.gigabytes = torch.nn.Linear(features, classes), gigabytes

    def forward(self, data):
        torch.ones(self.gigabytes * 2**30, dtype=torch.uint8, device=data.x.device)
        return self.head(global_add_pool(data.x, data.batch))
"""
SHORT = {"stop_on": "loss", "epochs": 4, "patience": 9, "learning_rate": 0.01}
HOOKS = {
    "optimiser": "SGD(momentum=0.9)",
    "scheduler": "StepLR(step_size=2)",
    "loss": "CrossEntropyLoss(label_smoothing=0.1)",
    "transforms": ["AddSelfLoops"],
}
LIBRARY = {"hidden_channels": 8, "num_layers": 2, "transforms": ["ToUndirected"]}


def shipped(model, kind=None):
    setting = Setting(model, labels=kind and values_of(kind), stop_on="loss")
    return setting.learner, setting.inputs, setting.fold, setting.point


def own(learner, task="graphs", **settings):
    sample, point = generated(task), learner.complete(SHORT | settings)
    inputs = Inputs(sample.data, learner.prepare(sample.data, learner.needs(point)))
    return learner, inputs, sample.fold, point


def on_nodes(model):
    definition = shipped_models("nodes")[model]
    point = definition.grid("small").points()[0] | SHORT
    return own(load_learner(definition.learner), "nodes", **point)


CASES = {
    **{model: partial(shipped, model) for model in NEURAL_MODELS},
    **{
        f"{model}, {kind}": partial(shipped, model, kind)
        for model in ("gin", "gine")
        for kind in ("regression", "multilabel")
    },
    **{f"{model} on nodes": partial(on_nodes, model) for model in ("gcn", "gat", "graphsage")},
    "own module": lambda: own(ModuleLearner(Gine), batch_size=8),
    "own lazy module with hooks": lambda: own(ModuleLearner(ByParts), batch_size=8, **HOOKS),
    "own lifted module": lambda: own(LiftedLearner(Lifted), batch_size=8),
    "own module on nodes": lambda: own(ModuleLearner(GCN), "nodes", **LIBRARY),
}


@pytest.fixture
def _in_float64():
    """The GPU's sums differ in their rounding from run to run, which Adam magnifies in float32."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("model", NEURAL_MODELS)
def test_it_trains_and_predicts_as_the_cpu_does(model):
    setting = Setting(model, epochs=1, learning_rate=1e-4)
    on_cpu = setting.predict(trained := setting.fit())
    setting.inputs = replace(setting.inputs, device="cuda")
    np.testing.assert_allclose(setting.predict(trained), on_cpu, atol=1e-5)
    np.testing.assert_allclose(setting.predict(setting.fit()), on_cpu, atol=2e-2)


@pytest.mark.parametrize("case", CASES)
def test_a_model_trained_on_either_device_predicts_alike_on_both(case):
    learner, on_cpu, fold, point = CASES[case]()
    devices = on_cpu, replace(on_cpu, device="cuda")
    for trained_on in devices:
        model = learner.load(learner.save(learner.fit(trained_on, fold, point, 0)))
        expected, found = (learner.predict(model, inputs, fold.train.units) for inputs in devices)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.usefixtures("_in_float64")
@pytest.mark.parametrize("case", CASES)
def test_without_dropout_it_trains_as_the_cpu_does(case, monkeypatch):
    """Each device draws its own dropout, so that is switched off."""
    monkeypatch.setattr(torch.nn.functional, "dropout", lambda x, *_, **__: x)
    learner, inputs, fold, point = CASES[case]()
    point |= {name: 0 for name in point if "dropout" in name}
    models = (learner.fit(replace(inputs, device=d), fold, point, 0) for d in ("cpu:0", "cuda"))
    expected, found = (learner.predict(model, inputs, fold.train.units) for model in models)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.usefixtures("_in_float64")
@pytest.mark.parametrize("case", CASES)
def test_a_training_resumes(case):
    learner, inputs, fold, point = CASES[case]()
    assert_resumable(learner, replace(inputs, device="cuda"), fold, [point], atol=1e-6)


@pytest.mark.parametrize("model", sorted(set(NEURAL_MODELS) - {"gat", "gps"}))
def test_no_step_waits_for_the_gpu(model):
    """The meta device of `test_launches.py` cannot show a wait inside one of CUDA's operators."""
    setting = Setting(model)
    learner, fold, point = setting.learner, setting.fold, setting.point
    inputs = replace(setting.inputs, device="cuda")
    loop = learner.training_loop(
        learner.untrained(inputs.data, fold, point), inputs, fold, point, 0
    )
    torch.cuda.set_sync_debug_mode("error")
    try:
        take_a_step(loop, point["batch_size"])
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_a_study_in_which_one_model_exceeds_the_gpus_memory(tmp_path):
    project, own = Project(tmp_path), {"learner": "greedy.py:Greedy", "epochs": 2}
    write_zip("data.zip", tu_files(*rings_and_trees()))
    (tmp_path / "greedy.py").write_text(GREEDY)
    project.write_study(
        datasets={"toy": {"path": "data.zip"}},
        models={
            "gin": {"grid": "small", "epochs": 20},
            "modest": own | {"gigabytes": 1},
            "greedy": own | {"gigabytes": [7, 10_000, 1]},
        },
        protocol={"folds": 2, "final_runs": 1, "memory_limit": "6G"},
        device="cuda",
    )
    project.run()
    assert [row["status"] for row in project.table("scores")] == ["ok", "ok", "OOR"]
    assert [row["status"] for row in project.table("trials")][-3:] == ["OOR", "OOR", "ok"]
