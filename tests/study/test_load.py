from pathlib import Path

import pytest
from sklearn.model_selection import ParameterGrid

from fairfold.errors import FairfoldError
from fairfold.study.load import load_study, study_from

DATA = "datasets: {MUTAG: {}}\n"
GIN = "models: {gin: {}}\n"


def load(text, encoding="utf-8"):
    Path("s.yaml").write_text(text, encoding=encoding)
    return load_study("s.yaml")


def points(model):
    return load(f"{DATA}models:\n  {model}\n").cells[0].grid.points()


def test_the_paper_study_has_the_papers_variants_grids_and_limit():
    study = load_study("fair-comparison")
    sizes = {(c.variant.data.name, c.variant.features, c.model): c.grid.size for c in study.cells}
    baselines = {"DD": 108, "NCI1": 108, "PROTEINS": 108, "ENZYMES": 72}
    baselines |= {"IMDB-BINARY": 108, "IMDB-MULTI": 108}
    baselines |= {"REDDIT-BINARY": 48, "REDDIT-MULTI-5K": 48, "COLLAB": 48}
    assert len({key[:2] for key in sizes}) == 14
    for (name, _, model), size in sizes.items():
        gnns = {"dgcnn": 48, "diffpool": 48, "ecc": 32, "gin": 64, "graphsage": 72}
        assert size == (gnns | {"baseline": baselines[name]})[model]
    assert len({cell.variant.splits.location for cell in study.cells}) == 14
    assert (study.protocol.time_limit, study.protocol.final_runs) == (72 * 3600, 3)


def test_gins_grid_is_the_papers():
    shared = {"train_eps": [True, False], "dropout": [0.5, 0], "batch_size": [32, 128]}
    shared |= {"stop_on": ["loss", "accuracy"], "patience": [500], "epochs": [1000]}
    shared |= {"learning_rate": [0.01], "weight_decay": [0], "pooling": ["auto"]}
    shapes = [(5, 64), (5, 32), (2, 64), (3, 32)]
    expected = ParameterGrid([{"layers": [n], "hidden": [h], **shared} for n, h in shapes])
    assert {frozenset(p.items()) for p in points("gin:")} == {
        frozenset(p.items()) for p in expected
    }


def test_given_axes_replace_shipped_ones():
    grid = "{layers: [3], hidden: [32], batch_size: [32], dropout: [0], train_eps: [false]}"
    first, second = points(f"gin: {{grid: {grid}, epochs: 50}}")
    assert first | {"stop_on": "accuracy"} == second
    assert (first["layers"], first["epochs"], first["patience"]) == (3, 50, 500)


@pytest.mark.parametrize(
    ("change", "shapes"),
    [
        ("layers: 4", [(4, 64), (4, 32)]),
        ("hidden: [8, 8, 9]", [(2, 8), (3, 8), (2, 9), (3, 9)]),
        ("'hidden, layers': [[8, 1], [9, 2]]", [(1, 8), (2, 9)]),
    ],
)
def test_parameters_that_move_together(change, shapes):
    found = points(f"gin: {{grid: small, stop_on: loss, {change}}}")
    assert [(point["layers"], point["hidden"]) for point in found] == shapes


def test_a_value_has_one_spelling():
    spelt = [
        points(f"gin: {{dropout: {d}, learning_rate: {r}}}") for d, r in ((0, "1e-3"), (0.0, 0.001))
    ]
    assert repr(spelt[0]) == repr(spelt[1])


def test_a_learner_can_have_several_rows():
    study = load(
        DATA + "models: {deep: {learner: gin, layers: 5}, flat: {learner: gin, layers: 1}}"
    )
    assert [(c.model, c.grid.points()[0]["layers"]) for c in study.cells] == [
        ("deep", 5),
        ("flat", 1),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_names_stay_text_and_paths_are_relative_to_the_study(encoding):
    Path("sub").mkdir()
    Path("sub/é.zip").touch()
    text = "datasets:\r\n  007: {path: é.zip}\r\n  NO: {path: é.zip}\r\nmodels: [gin]\r\n"
    Path("sub/s.yaml").write_bytes(text.encode(encoding))
    assert [cell.variant.data.name for cell in load_study("sub/s.yaml").cells] == ["007", "NO"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            DATA + "modles: {gin: {}}",
            "line 2: modles: unknown key 'modles'. Did you mean 'models'?",
        ),
        (DATA + GIN + "protocol:\n  fold: 3", "line 4: protocol.fold: unknown key 'fold'. Did you"),
        (
            GIN + "datasets:\n  MUTAG:\n    feature: x",
            "line 4: datasets.MUTAG.feature: unknown key",
        ),
        (GIN + "datasets: {mutag: {}}", "unknown data set 'mutag'. Did you mean 'MUTAG'?"),
        (GIN + "datasets: {a: {path: a.zip}}", "datasets.a.path: there is no file or folder"),
        (GIN + "datasets: {DD: {features: degre}}", "Did you mean 'degree'?"),
        (GIN + "datasets: {DD: {splits: publishd}}", "Did you mean 'published'?"),
        (GIN + "datasets: {MUTAG: {splits: published}}", "no splits have been published for MUTAG"),
        (GIN + "datasets: {COLLAB: {splits: published}}", "constant and degree"),
        (GIN + "datasets: {DD: {splits: published}}\nprotocol: {folds: 5}", "have 10 folds"),
        (GIN + "datasets: {DD: {models: {gim: {}}}}", "Did you mean 'gin'?"),
        (GIN + "datasets: {}", "at least 1 item"),
        (DATA + "models: {GIN: {}}", "unknown model 'GIN'. Did you mean 'gin'?"),
        (DATA + "models: [local]", "local is a model for `task: nodes` or `task: names`"),
        (GIN + "datasets: {DD: {classes: [yes, no]}}", "text only between quotes"),
        (DATA + "models: {gin: {grid: smal}}", "Did you mean 'small'?"),
        (DATA + "models: {gin: {grd: small}}", "Did you mean 'grid'?"),
        (DATA + "models: {gin: {grid: [1]}}", "expected the name of a grid"),
        (DATA + "models:\n gin:\n  grid:\n   hiden: [8]", "line 5: models.gin.grid.hiden: unknown"),
        (DATA + "models: {gin: {epoch: 5}}", "Did you mean 'epochs'?"),
        (DATA + "models: {gin: {hidden: []}}", "at least one value"),
        (DATA + "models: {gin: {hidden: 0}}", "`hidden` must be a whole number of 1 or more"),
        (DATA + "models: {gin: {hidden: true}}", "`hidden` must be a whole number"),
        (DATA + "models: {gin: {dropout: .nan}}", "`dropout` must be a number"),
        (DATA + "models: {gin: {pooling: max}}", "Choose from: auto, sum, mean"),
        (DATA + "models: {gin: small}", "expected `key: value` pairs, found 'small'"),
        (DATA + "models: {x: {learner: 'absent.module:X'}}", "no Python module 'absent.module'"),
        (DATA + "models:\n  gin: {}\n  gin: {}", "line 4: the key 'gin' is given twice"),
        (DATA + GIN + "protocol: {folds: 1}", "greater than or equal to 2"),
        (DATA + GIN + "protocol: {time_limit: soon}", "expected a duration"),
        (DATA + GIN + "device: gpu", "'cpu' or 'cuda'"),
        (DATA + "models: {diffpool: {largest_graph: big}}", "1 or more, or auto"),
        (DATA + GIN + "task: graph", "Did you mean 'graphs'?"),
        (DATA + "models: {gin: {}", "line 2: expected ',' or '}'"),
        (DATA + "models: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        (DATA, "models: this key is missing"),
        ("", "datasets: this key is missing"),
    ],
)
def test_a_fault_is_named_with_its_line_and_a_suggestion(text, message):
    with pytest.raises(FairfoldError) as caught:
        load(text)
    assert str(caught.value).startswith("s.yaml, line ")
    assert message in str(caught.value)


def test_an_unknown_study():
    with pytest.raises(FairfoldError, match="Did you mean 'quick'"):
        load_study("quik")


@pytest.mark.parametrize(
    ("dataset", "metric"),
    [
        ({"HIV": {}}, "roc_auc"),
        ({"HIV": {"metric": "mcc"}}, "mcc"),
        ({"BBBP": {}}, "accuracy"),
        ({"BACE": {"label": "pIC50", "task_type": "regression"}}, "rmse"),
    ],
)
def test_a_benchmark_brings_its_customary_metric_for_its_own_kind_of_target(dataset, metric):
    [cell] = study_from({"datasets": dataset, "models": ["morgan"]}).cells
    assert cell.variant.metrics[0] == metric


def test_the_studys_task_type_holds_for_a_list_of_labels_too():
    with pytest.raises(FairfoldError, match="classification"):
        study_from({"task_type": "classification", "datasets": ["Tox21"], "models": ["morgan"]})
