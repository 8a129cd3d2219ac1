"""Reports of errors, of endpoints and of single splits."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from fairfold import api
from fairfold.core.scoring import METRICS, Metric
from fairfold.data.labels import TargetKind, Values
from fairfold.protocol.records import FinalRun, FoldResult, SearchSummary, Trial
from fairfold.protocol.score import score_cell
from fairfold.report import result_rows
from fairfold.report.analysis import caveats, scatter, sentences, tables
from fairfold.report.analysis.paragraph import paragraph
from fairfold.report.analysis.results import StudyResults
from fairfold.report.identity import identify
from fairfold.report.render import Bold
from fairfold.report.summary import summarise
from fairfold.study.load import study_from
from fairfold.training.result import Status
from molecules import RINGS

SIZE = 120
TRUE = np.random.default_rng(0).normal(size=(SIZE + 60, 1))
RMSE = {"rmse": METRICS["rmse"]}


def cell(model, noise, folds=1, unit=1, metrics=RMSE, dataset="D", seeds=(0, 1), **more):
    """Return the `scores.json` of a model that predicts the labels with this much noise."""
    labels = more.pop("labels", None) or Values.of_rows(TargetKind.REGRESSION, "y", unit * TRUE)
    results = []
    for fold, test in enumerate(np.array_split(np.arange(SIZE), folds)):
        true, runs = np.nan_to_num(labels.take(test).values), []
        for seed in seeds:
            errors = np.random.default_rng([seed, fold, len(model)]).normal(size=true.shape)
            predicted = true + unit * noise * errors
            runs.append(FinalRun(Status.OK, 1, 1, {}, "", predicted.tolist()))
        parts = Trial({}, unit * noise, Status.OK), SearchSummary(1, 1, {}), labels.classes
        results.append(FoldResult(fold, Status.OK, *parts, test.tolist(), runs))
    identity = {"task": "graphs", "source": dataset, "is_baseline": model == "baseline"}
    return {
        "names": {"dataset": dataset, "features": "labels", "model": model},
        "identity": identity | {"splits": "column"},
        **score_cell(results, labels, metrics, None, **more),
    }


@pytest.mark.parametrize("folds", [1, 6])
@pytest.mark.parametrize("unit", [1e-12, 0.004, 4000])
def test_the_lowest_error_wins_in_any_unit(folds, unit):
    noises = {"baseline": 3, "good": 1, "close": 1.05}
    cells = [cell(model, noise, folds, unit) for model, noise in noises.items()]
    results = StudyResults.of(cells)
    [[_, *row]] = tables.results(results).rows
    assert [isinstance(text, Bold) for text in row] == [False, True, True]
    [dataset] = results.datasets
    best = dataset.ranked[0]
    assert best.mean == min(result.mean for result in dataset.results)
    assert best.interval[0] < best.mean < best.interval[1]
    text = " ".join(sentences.findings(dataset))
    assert f"{best.model} has the lowest RMSE, but cannot be told apart from" in text
    assert "good beats the structure-agnostic baseline: -" in text
    rows = [*result_rows.scores(cells)]
    for result, shown, in_csv in zip(dataset.results, row, rows, strict=True):
        assert float(shown.split()[0]) == pytest.approx(result.mean, rel=5e-3, abs=0)
        assert in_csv["mean"] == pytest.approx(result.mean, rel=5e-3, abs=0)
    about = {**cells[0]["names"], "majority": None, "notes": "", "test_copies": 0}
    summary = summarise("s", [*result_rows.scores(cells, exact=True)], [about])
    assert all(part in summary for part in (*row, "rmse (lower is better)"))


def test_a_users_metric_is_read_by_what_was_recorded_and_not_by_its_name():
    own = {"f1": Metric(root_mean_squared_error, "mine", least=0.9, higher_is_better=False)}
    cells = [cell(model, noise, 2, metrics=own) for model, noise in (("bad", 2), ("good", 1))]
    best = StudyResults.of(cells).datasets[0].ranked[0]
    assert (best.model, best.metric_name, best.interval[0]) == ("good", "mine", 0.9)


def test_ranks_follow_each_metrics_direction_and_keep_kinds_apart():
    binary = Values.of_rows(TargetKind.MULTILABEL, "y", TRUE > 0)
    settings = [{}, {"unit": 1e-12}, {"metrics": {"r2": METRICS["r2"]}}]
    settings.append({"labels": binary, "metrics": {"roc_auc": METRICS["roc_auc"]}})
    cells = [
        cell(model, noise, 2, dataset=name, **own)
        for name, own in zip("ABCD", settings, strict=True)
        for model, noise in (("bad", 2), ("good", 1))
    ]
    [(datasets, models, ranking)] = StudyResults.of(cells).rankings()
    assert ([d.title for d in datasets], models, ranking.ranks) == (
        [*"ABC"],
        ["bad", "good"],
        [2, 1],
    )


def test_an_endpoint_without_a_score_is_left_out_of_the_mean_and_named():
    rows = np.column_stack((TRUE > 0, np.arange(len(TRUE)) == 3, np.zeros(len(TRUE))))
    rows[::5, 0] = np.nan
    labels = Values.of_rows(TargetKind.MULTILABEL, ["common", "rare", "never"], rows)
    scored = cell("m", 1, 3, labels=labels, metrics={"roc_auc": METRICS["roc_auc"]}, seeds=[0])
    errors = np.random.default_rng([0, 0, 1]).normal(size=(40, 3))
    predicted, known = np.nan_to_num(rows[:40]) + errors, np.arange(40) % 5 > 0
    rare = roc_auc_score(rows[:40, 1], predicted[:, 1])
    common = roc_auc_score(rows[:40][known, 0], predicted[known, 0])
    assert scored["folds"][0]["scores"]["roc_auc"] == pytest.approx((common + rare) / 2)
    found = [(r["labels"], r["folds"], r["mean"]) for r in result_rows.endpoints([scored])]
    assert found[0][:2] == (96, 3)
    assert found[1:] == [(120, 1, pytest.approx(rare, abs=1e-4)), (120, 0, None)]
    results = StudyResults.of([scored])
    assert tables.endpoints(results).rows[2] == ["D", "never", "120", "undefined"]
    [note] = caveats.of_dataset(results.datasets[0])
    assert note.endswith("'rare' in 2 folds, 'never' in 3 folds.")


def test_one_split_has_a_deviation_only_if_seeds_matter_and_a_test_only_if_it_is_large():
    results = StudyResults.of([cell("random", 1), cell("fixed", 2, seeds=(0, 0))])
    table = tables.results(results)
    assert ["±" in text for text in table.rows[0][1:]] == [True, False]
    assert all(part in table.note for part in ("over the seeds", "bootstrap", "with every seed"))
    assert [test.paired for test in results.datasets[0].comparisons] == [True]
    few = [cell(model, 1, groups=np.arange(len(TRUE)) % 9) for model in ("a", "bb")]
    assert "too few test items, groups" in sentences.headline(StudyResults.of(few).datasets[0])[0]


def test_the_methods_tell_the_split_the_preparation_and_the_bootstrap():
    Path("m.csv").write_text("smiles,ic50,year,assay\nC,1,2000,a\n")
    keys = {"path": "m.csv", "label": "ic50", "task_type": "regression", "replicates": "median"}
    keys |= {"scale": "p", "unit": "nM", "splits": {"date": "year"}}
    keys |= {"where": {"assay": ["a", "b"], "year": {"min": 1990}}}
    protocol = {"final_validation": "refit"}
    study = study_from({"datasets": {"D": keys}, "models": ["wl", "gin"], "protocol": protocol})
    groups = np.arange(len(TRUE)) // 2
    cells = [
        cell(c.model, 1, groups=groups) | {"identity": identify(study, c)} for c in study.cells
    ]
    cells[1]["folds"][0]["refitted"] = False
    text = paragraph(StudyResults.of(cells), study.protocol.model_dump())
    for part in (
        "rows in which assay is 'a' or 'b' and year is at least 1990.",
        "Concentrations in nM were replaced by -log10",
        "merged into one, with their median, and stereoisomers",
        "one split (a split by date",
        "trained on the training and validation items together. The final runs of gin need",
        "2,000 resamples of whole groups of test items",
        "and not that of the seeds or of the training set.",
    ):
        assert part in text
    assert not any(claim in text for claim in ("cross-validation", "Nadeau", "Errica"))


def test_with_many_data_sets_the_plot_shows_the_best_model_of_each():
    cells = [cell(model, noise, 2) for model, noise in (("bad", 2), ("good", 0.1))]
    [_, panel] = scatter.predictions(StudyResults.of(cells), None).axes
    true, predicted = np.array(panel.collections[0].get_offsets()).T
    assert sorted(true) == pytest.approx(sorted(TRUE[:SIZE, 0]), rel=1e-5)
    assert abs(true - predicted).max() < 0.5
    many = [c | {"names": c["names"] | {"dataset": f"D{n}"}} for n in range(21) for c in cells]
    figure = scatter.predictions(StudyResults.of(many), None)
    assert [panel.get_title().split()[1] for panel in figure.axes] == ["good:"] * 21
    assert "the best model" in figure.get_suptitle()


def test_a_regression_study_on_a_given_split_from_end_to_end():
    chains = [(ring + "C" * length, length) for ring in RINGS for length in range(1, 6)]
    lines = [
        f"{smiles},{1000 * length},{'train' if row % 3 else 'test'}"
        for row, (smiles, length) in enumerate(chains)
    ]
    Path("m.csv").write_text("\n".join(["smiles,mass,part", *lines]))
    keys = {"path": "m.csv", "label": "mass", "task_type": "regression", "group": False}
    results = api.run(
        "s",
        datasets={"D": keys | {"splits": {"column": "part"}}},
        models={
            "stiff": {"learner": "wl", "height": 1, "cost": 0.001},
            "tuned": {"learner": "wl", "height": 1, "cost": [0.001, 100]},
        },
        protocol={"final_runs": 2},
        cores=1,
    )
    scores = results.scores.query("metric == 'rmse'").set_index("model")["mean"]
    for model, rows in results.predictions.query("run == 0").groupby("model"):
        assert rows.true.tolist() == [1000 * chains[row][1] for row in rows.position]
        assert scores[model] == pytest.approx(root_mean_squared_error(rows.true, rows.predicted))
    assert results.endpoints.query("metric == 'rmse'")["mean"].tolist() == scores.tolist()
    assert "rmse (lower is better)" in repr(results)
    assert "tuned is significantly better" in Path("results/s/summary.txt").read_text()
