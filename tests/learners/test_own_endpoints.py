"""A user's modules on regression and multilabel targets, and on OGB's features."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from rdkit import Chem
from torch.optim.lr_scheduler import ReduceLROnPlateau

from fairfold.contract.checks import Subject
from fairfold.contract.samples import generated
from fairfold.contract.study_sample import sample_of
from fairfold.core.registry import load_learner
from fairfold.data.labels import TargetKind
from fairfold.data.ogb_features import ogb_graph
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom import learner as adapter
from fairfold.protocol import splits
from fairfold.protocol.folds import OuterFold
from fairfold.tasks.graphs import GraphTask
from molecules import RINGS
from resuming import assert_resumable


def subject_of(name, kind, endpoints=3, **point):
    sample = generated("graphs", None, TargetKind(kind), endpoints)
    return Subject(load_learner(f"own_models:{name}"), "graphs", {"epochs": 2} | point, sample)


def predictions(kind, endpoints, last):
    subject = subject_of("Ending", kind, endpoints, last=last, optimiser="SGD", learning_rate=0.1)
    return subject.predict(subject.model)


@pytest.mark.parametrize(
    ("kind", "endpoints", "last"),
    [
        ("regression", 1, "flat"),
        ("multilabel", 1, "flat"),
        ("multilabel", 1, "sigmoid"),
        ("multilabel", 3, "sigmoid"),
        ("multilabel", 3, "sigmoid to predict"),
        ("multilabel", 2, "log-sigmoid"),
        ("multilabel", 2, "softmax of each"),
    ],
)
def test_another_form_of_the_output_gives_the_same_model(kind, endpoints, last):
    expected = predictions(kind, endpoints, "none")
    np.testing.assert_allclose(predictions(kind, endpoints, last), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "endpoints", "last", "message"),
    [
        ("regression", 3, "sigmoid", "ends in Sigmoid"),
        ("regression", 1, "log-softmax", "ends in LogSoftmax"),
        ("regression", 1, "relu", "ends in Relu"),
        ("regression", 2, "first", r"each graph and endpoint, here \(\d+, 2\), and gave \(\d+,\)"),
        ("multilabel", 2, "first", "each graph and endpoint"),
        ("multilabel", 3, "softmax", "softmax over the endpoints"),
        ("multilabel", 1, "log-softmax", "softmax over the endpoints"),
        ("multilabel", 3, "smoothed sigmoid", "the result of its Sigmoid"),
    ],
)
def test_an_output_that_the_loss_cannot_use_is_refused(kind, endpoints, last, message):
    with pytest.raises(FairfoldError, match=message):
        predictions(kind, endpoints, last)


def test_a_lifted_module_with_too_few_outputs_is_refused():
    with pytest.raises(FairfoldError, match=r"each graph and endpoint, here \(\d+, 3\)"):
        subject_of("Lifted", "regression", classes=2).fit()


def test_a_scheduler_that_maximises_sees_an_error_as_one_that_minimises_would(monkeypatch):
    scheduler = "ReduceLROnPlateau(mode='max', patience=0, threshold=0.05)"
    subject, rates = subject_of("Gine", "regression", scheduler=scheduler, epochs=6), []
    errors = [4, 3, 3.01, 2.99, 2, 2.5]
    subject.metric = lambda *_: -errors[len(rates)]
    stock = ReduceLROnPlateau(torch.optim.Adam([torch.zeros(1)]), patience=0, threshold=0.05)
    expected = [stock.step(error) or stock.optimizer.param_groups[0]["lr"] for error in errors]
    step = ReduceLROnPlateau.step

    def noted(self, score):
        step(self, score)
        rates.append(self.optimizer.param_groups[0]["lr"])

    monkeypatch.setattr(ReduceLROnPlateau, "step", noted)
    subject.fit()
    assert rates == expected
    assert len(set(rates)) == 4


def test_a_module_that_watches_the_metric_resumes():
    scheduler = "ReduceLROnPlateau(mode='max', patience=0)"
    subject = subject_of("Gine", "regression", scheduler=scheduler, epochs=5, learning_rate=0.3)
    inputs = replace(subject.inputs(subject.data), metric=subject.metric)
    assert_resumable(subject.learner, inputs, subject.fold, [subject.point | {"stop_on": "metric"}])


@pytest.mark.parametrize(
    ("scheduler", "refits"), [("StepLR(2)", True), ("ReduceLROnPlateau", False)]
)
def test_a_module_whose_rate_follows_the_validation_keeps_that_apart(scheduler, refits):
    learner = load_learner("own_models:Gine")
    point = learner.without_validation({"scheduler": scheduler}, {"best_epoch": 3})
    assert point == ({"scheduler": scheduler, "epochs": 3, "stop_on": "last"} if refits else None)


SMILES = ["C", "[Na+].[Cl-]", "C/C=C/[C@H](N)O", *RINGS, *(f"N{ring}" for ring in RINGS)]


def on_molecules(name, options, **point):
    rows = (f"{smiles},{n % 2},{n // 2 % 2},{n / 7}" for n, smiles in enumerate(SMILES))
    Path("m.csv").write_text("\n".join(["smiles,a,b,size", *rows]))
    task, reading = GraphTask(), GraphTask().read(Path("m.csv"), options)
    data = task.load(reading.structure, task.features(reading.structure, None, "training"))
    outer = OuterFold.of(0, splits.generate(reading.labels, 4, 0.3, 0)[0], reading.labels)
    sample = sample_of(data, reading.labels, outer, None)
    return Subject(load_learner(f"own_models:{name}"), "graphs", {"epochs": 1} | point, sample)


@pytest.mark.parametrize(
    ("options", "tasks", "columns"),
    [
        ({"label": "a"}, 1, 2),
        ({"label": ["a", "b"], "task_type": "multilabel"}, 2, 2),
        ({"label": "size", "task_type": "regression"}, 1, 1),
    ],
)
def test_a_model_in_ogbs_style_gets_indices_and_its_tasks_unasked(options, tasks, columns, caplog):
    adapter._tell_of_indices.cache_clear()
    subject = on_molecules("InOgbStyle", options | {"atom_features": "ogb"})
    assert subject.predict(subject.model).shape == (len(subject.test), columns)
    assert len(subject.model.weights["module.head.bias"]) == tasks
    assert "gets OGB's atom and bond features as indices" in caplog.text

    batcher = subject.learner.batcher(subject.inputs(subject.data), subject.model)
    assert len(subject.data.graphs) == len(SMILES)
    for graph, smiles in zip(batcher(np.arange(4))().to_data_list(), SMILES, strict=False):
        expected = ogb_graph(Chem.MolFromSmiles(smiles))
        assert (graph.x.dtype, graph.edge_attr.dtype) == (torch.int64, torch.int64)
        assert graph.x.tolist() == expected.atoms.tolist()
        arcs = zip(map(tuple, graph.edge_index.T.tolist()), graph.edge_attr.tolist(), strict=True)
        bonds = zip(expected.ends.tolist(), expected.bonds.tolist(), strict=True)
        assert dict(arcs) == {arc: bond for (u, v), bond in bonds for arc in ((u, v), (v, u))}


def test_a_model_without_an_embedding_gets_ogbs_features_one_hot():
    subject = on_molecules("Gine", {"label": "a", "atom_features": "ogb"})
    x = subject.learner.batcher(subject.inputs(subject.data), subject.model)(
        subject.fold.train.units
    )().x
    assert (x.dtype, set(x.unique().tolist())) == (torch.float32, {0, 1})
    assert set(x.sum(dim=1).tolist()) == {9}


@pytest.mark.parametrize(
    ("options", "point"), [({}, {}), ({"atom_features": "ogb"}, {"integer_features": False})]
)
def test_an_embedding_that_gets_floats_says_what_to_set(options, point, monkeypatch):
    monkeypatch.setattr("own_models.Encoder.forward", lambda self, x: self.tables[0](x[:, 0]))
    with pytest.raises(FairfoldError, match=r"got floats.*integer_features.*atom_features: ogb"):
        on_molecules("InOgbStyle", {"label": "a"} | options, **point).fit()
