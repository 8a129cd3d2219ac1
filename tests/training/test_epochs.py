"""The scores of each epoch: in the store, in TensorBoard, and in a study's tables and report."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fairfold.cli.run import run_study
from fairfold.errors import FairfoldError
from fairfold.protocol.fold_check import metrics_of
from fairfold.protocol.score import score_cell
from fairfold.report import epochs
from fairfold.report.analysis import epoch_plots
from fairfold.report.analysis.results import StudyResults
from fairfold.report.identity import identify
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.load import study_from
from fairfold.training import tensorboard
from fairfold.training.curves import Curves
from molecules import RINGS
from projects import Project

STORE = Store(Path("store"))
SMILES = [start + ring for start in ("", "N", "OCC", "ClCCC") for ring in RINGS]
BASELINE = {"learner": "baseline", "grid": "small", "hidden": 8, "epochs": 6}
BASELINE |= {"learning_rate": 0.05, "stop_on": "loss"}


def content_of(kind="classification", model=BASELINE, **protocol):
    noise = np.random.default_rng(0).normal(size=len(SMILES))
    rows = (
        f"{s},{int(len(s) + 3 * e > 12)},{len(s) + e}" for s, e in zip(SMILES, noise, strict=True)
    )
    Path("m.csv").write_text("\n".join(["smiles,classification,regression", *rows]))
    return {
        "datasets": {"m": {"path": "m.csv", "label": kind, "task_type": kind}},
        "models": {"net": model},
        "protocol": {"folds": 2, "validation": 0.4, "final_runs": 1} | protocol,
    }


class Case:
    """The first fold of a study's only cell."""

    def __init__(self, *arguments, store=STORE, board=None, **protocol):
        self.study = study_from(content_of(*arguments, **protocol))
        [self.cell], self.store = self.study.cells, store
        self.loaded = LoadedVariant.of(store, self.study, self.cell.variant)
        first = self.loaded.experiments(self.cell)[0]
        self.experiment = replace(first, trainer=replace(first.trainer, board=board))
        self.selection = self.experiment.select(self.cell.search)

    def curves(self, trial):
        return Curves.of(self.store.follow({"address": trial.record}))

    def scores(self):
        """Return what the cell's `scores.json` would hold."""
        result = self.experiment.retrain(self.selection, 1, None, self.cell.variant.refits)
        metric = metrics_of(self.cell.variant.data.task, self.cell.variant.metrics)
        scored = score_cell([result], self.loaded.labels.labels, metric, None, resample=False)
        names = {"dataset": "m", "features": "labels", "model": "net"}
        return {"names": names, "identity": identify(self.study, self.cell), **scored}

    def table(self):
        rows = epochs.rows([self.scores()], self.store)
        return [dict(zip(epochs.COLUMNS, row, strict=True)) for row in rows]


def scalars(folder):
    """Return the steps and values that TensorBoard reads from a run, by tag."""
    events = EventAccumulator(str(folder)).Reload()
    return {
        tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]
    }


@pytest.mark.parametrize(
    ("kind", "metric", "stop_on", "oracle"),
    [
        ("classification", "roc_auc", "last", lambda y, p: metrics.roc_auc_score(y.codes, p[:, 1])),
        ("regression", "mae", "last", lambda y, p: metrics.mean_absolute_error(y.values, p)),
        ("regression", "mae", "metric", lambda y, p: metrics.mean_absolute_error(y.values, p)),
    ],
)
def test_each_epoch_has_the_score_of_a_training_that_ends_there(kind, metric, stop_on, oracle):
    model = BASELINE | {"stop_on": [*{"last", stop_on}], "epochs": [1, 2, 3, 4]}
    case = Case(kind, model, metric=[metric])
    truth, trials = case.experiment.inner[0].validation.labels, case.selection.trials
    last = (STORE.follow({"address": t.record}) for t in trials if t.point["stop_on"] == "last")
    expected = [oracle(truth, entry.array("validation")) for entry in last]
    assert len(set(expected)) > 1
    for trial in trials:
        curves = case.curves(trial)
        assert curves.scores == pytest.approx(expected[: trial.point["epochs"]], rel=1e-5)
        assert len(curves.training_loss) == len(curves.validation_loss) == trial.point["epochs"]


@pytest.mark.parametrize("weights", [None, {"1": 9}])
def test_the_accuracy_of_an_epoch_is_the_studys_whatever_the_class_weights(weights):
    case = Case(class_weights=weights)
    curves = case.curves(chosen := case.selection.chosen)
    assert 0 < curves.scores[curves.best_epoch - 1] == pytest.approx(chosen.validation) != 100


def test_a_new_metric_trains_nothing_and_the_old_scores_keep_their_name():
    before, stored = Case(metric=["roc_auc"]).table(), STORE.addresses("trainings")
    case = Case(metric=["mcc"])
    assert (case.table(), STORE.addresses("trainings")) == (before, stored)
    assert {row["metric"] for row in before} == {"roc_auc"}
    figure = epoch_plots.epochs(StudyResults.of([case.scores()]), STORE)
    assert figure.axes[1].get_ylabel() == "validation ROC-AUC\n(not the study's metric)"


def test_the_scores_of_a_users_metric_are_marked_once_it_is_edited():
    found = []
    for folder, summary in (("one", "max"), ("two", "mean")):
        Path(folder).mkdir()
        Path(path := f"{folder}/{folder}_metric.py").write_text(
            f"def error(y, p):\n    return abs(y - p).{summary}()\n"
        )
        found.append(
            {row["metric"] for row in Case("regression", metric=[f"{path}:error"]).table()}
        )
    assert found == [{"error"}, {"error (earlier code)"}]


def test_an_epoch_that_a_users_metric_cannot_score_is_left_empty():
    Path("picky.py").write_text(
        "calls = []\n"
        "def picky(y, p):\n"
        "    calls.append(1)\n"
        "    return 1 / (len(calls) - 2)\n"
        "picky.higher_is_better = True\n"
    )
    case = Case(metric=["picky.py:picky"])
    assert np.isnan(case.curves(case.selection.chosen).scores).sum() == 1


def test_resuming_under_another_metric_keeps_no_score_of_the_first():
    model = BASELINE | {"epochs": 2}
    first = Case("regression", model, metric=["rmse"], store=Store(Path("other")))
    short, long = first.selection.chosen.point, first.selection.chosen.point | {"epochs": 5}
    whole = first.curves(first.experiment.evaluate([long])[0])
    for metric, point, later in (("r2", short, [long]), ("rmse", long, [])):
        case = Case("regression", model | {"hidden": 1}, metric=[metric])
        [trial] = case.experiment.evaluate([point], later)
    resumed = case.curves(trial)
    np.testing.assert_array_equal(resumed.scores, [np.nan, np.nan, *whole.scores[2:]])
    np.testing.assert_array_equal(resumed.training_loss, whole.training_loss)


def test_a_refit_shows_the_winner_since_its_final_run_has_seen_the_validation_items():
    case = Case(final_validation="refit")
    rows, curves = case.table(), case.curves(case.selection.chosen)
    assert {row["run"] for row in rows} == {None}
    assert [r["validation_loss"] for r in rows] == pytest.approx(curves.validation_loss, abs=1e-4)
    assert [r["epoch"] for r in rows if r["best"]] == [curves.validation_loss.argmin() + 1]


def test_tensorboard_has_one_run_for_each_training_though_halving_resumes_them():
    model = BASELINE | {"hidden": [2, 3, 4, 5], "epochs": 20, "stop_on": ["loss", "accuracy"]}
    board = tensorboard.Board(Path("board"), ["hidden"])
    case = Case("classification", model, board=board, pruning="halving", metric=["mcc"])
    runs = sorted(board.folder.iterdir())
    assert [run.name[:-7] for run in runs] == [f"trial hidden={n}" for n in model["hidden"]]
    assert max(len([*run.iterdir()]) for run in runs) == 3
    for run, trial in zip(runs, case.selection.trials[::2], strict=True):
        found, tags = scalars(run), ("loss/training", "loss/validation", "validation/mcc")
        for tag, expected in zip(tags, case.curves(trial), strict=False):
            np.testing.assert_allclose(found[tag], [*enumerate(expected, start=1)], rtol=1e-6)


def test_a_folder_that_cannot_be_written_costs_no_training(caplog):
    Path("board").touch()
    assert Case(board=tensorboard.Board(Path("board"))).selection.status == "ok"
    assert caplog.text.count("TensorBoard misses a training") == 1


def test_without_the_extra_the_flag_is_refused_before_any_job(monkeypatch):
    monkeypatch.setattr(tensorboard, "find_spec", lambda _: None)
    with pytest.raises(FairfoldError, match=r"fairfold\[tensorboard\]"):
        run_study("demo", [], live=True)
    assert tensorboard.VARIABLE not in os.environ


def test_a_run_shows_its_epochs_counts_choices_and_budget(tmp_path):
    content = content_of(model=BASELINE | {"hidden": [4, 8, 900]}, max_parameters="1k")
    content["models"] |= {"huge": BASELINE | {"hidden": 900}, "wl": {"height": 1, "cost": 1}}
    (project := Project(tmp_path)).write_study(**content)
    output = project.run("all", "--tensorboard")

    assert [row["status"] for row in project.table("scores")] == ["ok", "too large", "ok"]
    trials = [row for row in project.table("trials") if row["model"] == "net"]
    assert [(int(r["parameters"]) > 1000, r["status"]) for r in trials[:3]] == [
        (False, "ok"),
        (False, "ok"),
        (True, "too large"),
    ]
    rows, runs = project.table("epochs"), project.table("runs")[:2]
    assert [r["epoch"] for r in rows if r["best"] == "true"] == [r["best_epoch"] for r in runs]
    [final] = project.results.glob("tensorboard/m/*/net/fold 1/final run 0 *")
    losses = [float(row["training_loss"]) for row in rows if row["fold"] == "1"]
    assert [loss for _, loss in scalars(final)["loss/training"]] == pytest.approx(losses, abs=1e-4)
    assert len([*project.results.glob("tensorboard/*/*/*/*/*")]) == 2 * 3

    page = (project.results / "report.html").read_text(encoding="utf-8")
    for text in (output, page[page.index('id="methods"') :]):
        assert "more than 1,000 trainable parameters were not trained, which limited net" in text
        assert "small enough was found for huge" in text
        assert "exempt: wl." in text
    assert "net on m chose hidden" in output
    assert " **" in output
    assert all(part in page for part in ("<u><b>", "Chosen hyper-parameters", "score by epoch"))

    shutil.rmtree(project.results)
    assert " 0 trainings run" in project.run()
    assert project.table("epochs") == rows
