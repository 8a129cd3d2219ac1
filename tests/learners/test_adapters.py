"""A user's modules and estimators as learners, against stock PyG and scikit-learn."""

from bdb import BdbQuit
from dataclasses import replace

import numpy as np
import pytest
import torch
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from sklearn.ensemble import RandomForestClassifier
from torch_geometric import transforms
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import global_add_pool

import own_models
from fairfold.cli.check import check
from fairfold.contract.checks import Subject
from fairfold.core.library_errors import failing_as
from fairfold.core.registry import load_learner
from fairfold.data.edge_features import edge_table
from fairfold.errors import FairfoldError
from fairfold.learners.classic.fingerprints import morgan
from fairfold.learners.classic.forest import Forest
from fairfold.learners.gnn.custom.learner import ModuleLearner
from fairfold.learners.gnn.training_loop import epoch_order
from fairfold.readers.graphs.detect import read_graphs
from fairfold.study.model_definitions import shipped_models
from resuming import Log, assert_resumable


def subject_of(name, **point):
    return Subject(load_learner(f"own_models:{name}"), "graphs", point)


def stock_graphs(subject, model):
    """Yield one `Data` for each graph, made the slow and obvious way."""
    for unit in range(len(subject.labels)):
        one = subject.data.take(np.array([unit]))
        graph, x = one.graphs, one.table(model.vocabulary)[one.features.rows]
        sources = np.repeat(np.arange(graph.nodes), graph.degrees)
        yield Data(
            x=torch.tensor(x if len(x) else np.zeros((1, x.shape[1]))).float(),
            edge_index=torch.tensor(np.stack((sources, graph.neighbours))).long(),
            edge_attr=torch.tensor(edge_table(graph, model.architecture["edge_vocabulary"])),
            edge_weight=torch.tensor(graph.edge_attributes[:, 0]).float(),
        )


def untrained(subject):
    return subject.learner.untrained(
        subject.data, subject.fold, subject.learner.complete(subject.point)
    )


@pytest.mark.parametrize(
    ("calls", "stock"),
    [
        ([], transforms.Compose([])),
        (
            ["VirtualNode", "OneHotDegree(20)"],
            transforms.Compose([transforms.VirtualNode(), transforms.OneHotDegree(20)]),
        ),
    ],
)
def test_a_batch_is_the_one_that_pyg_would_collate(calls, stock):
    subject = subject_of("Gine", transforms=calls)
    model, units = untrained(subject), np.array([9, 0, 1, 30, 2, 3])
    graphs = [stock(graph) for graph in stock_graphs(subject, model)]
    ours = subject.learner.batcher(subject.inputs(subject.data), model)(units)()
    theirs = Batch.from_data_list([graphs[unit] for unit in units])
    assert set(ours.keys()) == set(theirs.keys())
    assert "y" not in ours
    assert ours.edge_attr.shape[1] == 3
    for key in ours.keys():  # noqa: SIM118
        torch.testing.assert_close(ours[key], theirs[key])
    torch.testing.assert_close(ours.to_data_list()[3].edge_index, graphs[30].edge_index)


def test_a_training_is_that_of_the_stock_loop():
    """The optimiser, scheduler, auxiliary loss and class weights all take part."""
    subject = subject_of(
        "ByParts",
        optimiser="SGD(momentum=0.9)",
        scheduler="StepLR(1, gamma=0.5)",
        auxiliary_loss="second_output(factor=0.3)",
        learning_rate=0.01,
        batch_size=10,
    )
    subject.fold = fold = replace(subject.fold, weights=(1.0, 3.0))
    model = untrained(subject)
    point = subject.learner.complete(subject.point)
    loop = subject.learner.training_loop(model, subject.inputs(subject.data), fold, point, 5)
    network = own_models.ByParts()
    network.load_state_dict(loop.network.module.state_dict())
    graphs = list(stock_graphs(subject, model))
    for graph, code in zip(graphs, subject.labels.codes, strict=True):
        graph.y = torch.tensor([code])
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.StepLR(optimiser, 1, gamma=0.5)
    for epoch in range(3):
        loop.epoch(epoch, 0.01)
        order = fold.train.units[epoch_order(fold, 5, epoch)].tolist()
        for batch in DataLoader(graphs, 10, sampler=order):
            logit, penalty = network(batch.x, batch.edge_index, batch.batch)
            scores, weights = torch.cat((0 * logit, logit), dim=1), torch.tensor(fold.weights)
            optimiser.zero_grad()
            (torch.nn.functional.cross_entropy(scores, batch.y, weights) + 0.3 * penalty).backward()
            optimiser.step()
        scheduler.step()
    torch.testing.assert_close(loop.network.module.state_dict(), network.state_dict())


def test_points_that_differ_in_stopping_share_a_training_and_a_last_graph_is_not_alone():
    subject = subject_of("Gine")
    size = len(subject.fold.train.units) - 1
    points = [{"epochs": epochs, "batch_size": size} for epochs in (2, 4)]
    assert [*subject.learner.group([*points, {"hidden": [1]}])] == [points, [{"hidden": [1]}]]
    fits = subject.learner.fit_group(subject.inputs(subject.data), subject.fold, points, 7)
    first = next(fits)
    subject.point = first.point
    assert first.point == points[0]
    np.testing.assert_array_equal(subject.predict(first.model), subject.predict(subject.fit()))


def test_a_training_that_diverges_after_good_epochs_has_no_predictions():
    subject = subject_of("DivergesLate", epochs=9)
    [fit] = subject.learner.fit_group(
        subject.inputs(subject.data), subject.fold, [subject.point], 0
    )
    assert 0 < fit.report.meta["best_epoch"] < fit.report.meta["epochs"] < 9
    assert np.isnan(subject.predict(fit.model)).all()


@pytest.mark.parametrize(
    ("name", "point", "message"),
    [
        ("Gine", {"hiden": 4}, "Gine: unknown key 'hiden'. Did you mean 'hidden'"),
        ("Gine", {"hidden": "$feature"}, r"Did you mean '\$features'"),
        ("Gine", {"lr": 1}, "Did you mean 'learning_rate'"),
        ("Gine", {"epochs": 0}, "`epochs`: input should be greater than or equal to 1"),
        ("Gine", {"optimiser": "Adamm"}, "unknown optimiser 'Adamm'. Did you mean 'Adam'"),
        ("Gine", {"scheduler": "StepLR"}, "StepLR: missing a required argument: 'step_size'"),
        ("Gine", {"transforms": ["f(x)"]}, "expected the transform as a name or a call with plain"),
        ("Gine", {"auxiliary_loss": 1}, "returns nothing more"),
        ("GCNConv", {"improved": True}, "must return a score for each graph.* Pool its nodes"),
        ("GINEConv", {}, "GINEConv needs `nn`"),
        ("Lifted", {"optimiser": "SGD"}, "takes no `optimiser`"),
        ("svm", {"cots": 1}, "Did you mean 'cost'"),
        ("StandardScaler", {}, "does not return a scikit-learn classifier"),
        ("np", {}, "own_models:np is no model"),
    ],
)
def test_errors_name_their_cause(name, point, message):
    with pytest.raises(FairfoldError, match=message):
        subject_of(name, **point).fit()


@pytest.mark.parametrize(
    ("task", "model"),
    [
        *(("graphs", model) for model in ("baseline", "gboost", "subgraph-svm", "morgan", "svm")),
        *(("graphs", model) for model in ("wl-oa", "profile")),
        ("nodes", "stacked"),
    ],
)
def test_a_heavier_class_is_predicted_more(task, model):
    definition = shipped_models(task).get(model)
    point = definition.grid("small").points()[-1] if definition else {}
    subject = Subject(
        load_learner(definition.learner if definition else "own_models:svm"), task, point
    )
    shares = []
    for weight in (0.05, 20):
        subject.fold = replace(subject.fold, weights=(weight, 1, 1)[: len(subject.fold.classes)])
        shares.append(subject.predict(subject.fit())[:, 0].mean())
    assert shares[1] > shares[0] + 0.02


def test_fingerprints_from_graphs_are_those_of_rdkit(tmp_path):
    smiles = ["CC(=O)Oc1ccccc1C(=O)O", "c1cc[nH]c1", "C[N+](C)(C)C.[Cl-]", "O=[N+]([O-])c1ccncc1"]
    smiles += ["C1=CC=CC=C1C#N", "[H]OS(=O)(=O)C1CC1", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "[Na+]"]
    (tmp_path / "m.smi").write_text("\n".join(smiles))
    generator = GetMorganGenerator(radius=2, fpSize=512)
    expected = [generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(s)) for s in smiles]
    for aromatic in (True, False):
        graphs = read_graphs(tmp_path / "m.smi", aromatic=aromatic).graphs
        np.testing.assert_array_equal(morgan(graphs, 2, 512).toarray(), expected)


def test_a_forest_as_arrays_predicts_what_it_did():
    rng = np.random.default_rng(0)
    rows, codes = rng.normal(size=(700, 5)), rng.choice([0, 2, 3], 100)
    fitted = RandomForestClassifier(7, min_samples_leaf=2, random_state=0).fit(rows[:100], codes)
    expected = np.insert(fitted.predict_proba(rows), 1, 0, axis=1)
    np.testing.assert_allclose(Forest.of(fitted, 4).probabilities(rows), expected, atol=1e-6)


def test_probabilities_serve_as_well_as_logits_and_a_width_keeps_its_default():
    subjects = [
        subject_of("Squashed", last=last, epochs=2, optimiser="SGD")
        for last in ("logits", "softmax", "sigmoid")
    ]
    logits, *others = (subject.predict(subject.model) for subject in subjects)
    np.testing.assert_allclose(others, [logits] * 2, atol=1e-4)
    assert subjects[0].model.weights["module.head.weight"].shape == (2, 6)


def test_code_that_no_key_would_cover_is_refused_and_namesakes_can_be_checked(tmp_path, capsys):
    for folder, answer in (("a", 0.5), ("b", 2), ("lib", 0)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "share.py").write_text(f"SHARE = {answer}")
        (tmp_path / folder / "twin.py").write_text(
            "from own_models import BySize, np\nfrom share import SHARE\n"
            "class M(BySize):\n    predict = lambda _, m, i, u: np.full((len(u), 2), SHARE)"
        )
    assert [check(f"{folder}/twin.py:M", None, {}) for folder in "ab"] == [True, False]
    (tmp_path / "far.py").write_text(
        "import os, sys\nsys.path.insert(0, os.path.abspath('lib'))\nimport share\nclass M: ..."
    )
    with pytest.raises(FairfoldError, match=r"loads .*share\.py in a way that cannot be"):
        check("far.py:M", None, {})


@pytest.mark.parametrize(
    ("optimiser", "scheduler"),
    [
        ("Adam", None),
        ("SGD(momentum=0.9)", "MultiStepLR([1, 3])"),
        ("RMSprop", "ReduceLROnPlateau(patience=0, threshold=0.9)"),
        ("AdamW", "CosineAnnealingLR(4)"),
    ],
)
def test_a_module_resumes_with_its_optimiser_schedule_and_own_state(optimiser, scheduler):
    subject = subject_of("Stateful", epochs=4, optimiser=optimiser, scheduler=scheduler)
    assert_resumable(subject.learner, subject.inputs(subject.data), subject.fold, [subject.point])


@pytest.mark.parametrize(
    ("module", "point", "part"),
    [("Stateful", {"opaque": True}, "RandomState `legacy`"), ("WithHelper", {}, "list `helpers`")],
)
def test_a_module_whose_state_cannot_be_saved_says_so_and_trains_on(module, point, part, caplog):
    subject, log = subject_of(module, epochs=2, **point), Log()
    inputs = subject.inputs(subject.data)
    assert [*subject.learner.fit_resumably(inputs, subject.fold, [subject.point], 0, log)]
    assert log.states == [None]
    assert part in caplog.text


def test_a_constructor_that_changes_its_argument_does_not_change_the_point():
    class Widths(torch.nn.Linear):
        def __init__(self, num_features, num_classes, widths):
            widths.insert(0, num_features)
            super().__init__(widths[0], num_classes)

        def forward(self, x, batch):
            return global_add_pool(super().forward(x), batch)

    point = {"widths": [8], "epochs": 1}
    Subject(ModuleLearner(Widths), "graphs", point).fit()
    assert point["widths"] == [8]


def test_quitting_a_debugger_is_no_failure_of_the_model():
    with pytest.raises(BdbQuit), failing_as("Net", lambda: pytest.fail("It tried each graph.")):
        raise BdbQuit
