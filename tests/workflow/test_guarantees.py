"""What the workflow promises about leaks, determinism and caching, on GIN and the baseline."""

import json
import shlex
import shutil
from collections import Counter
from statistics import fmean, pstdev

import numpy as np
import pytest

from fairfold.data.labels import Labels
from fairfold.protocol import splits
from projects import Project
from samples import rings_and_trees, tu_files, write_zip

GRAPHS, CLASSES = rings_and_trees()
FOLDS = splits.generate(Labels.of([[name] for name in CLASSES]), 2, 0.3, seed=0)
MODELS = ("baseline", "gin")


def set_up(folder):
    project = Project(folder)
    write_zip(folder / "data.zip", tu_files(GRAPHS, CLASSES))
    (folder / "splits.json").write_text(json.dumps([fold.to_json() for fold in FOLDS]))
    small = {"grid": "small", "epochs": 8, "batch_size": 5}
    project.write_study(
        datasets={"toy": {"path": "data.zip", "splits": "splits.json"}},
        models={"baseline": small, "gin": small | {"layers": 3, "hidden": 8, "dropout": 0.5}},
        protocol={"final_runs": 2},
    )
    return project


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = set_up(tmp_path_factory.mktemp("finished"))
    project.output = project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    """A finished run to change."""
    return finished.copy_to(tmp_path)


def view(project, model, name):
    return json.loads((project.results / "cells/toy/default" / model / name).read_text())


def edit(path, old, new):
    source = path.read_text()
    assert source.count(old) == 1
    path.write_text(source.replace(old, new))


def test_a_run_prints_its_table_and_keeps_a_record_of_each_training(finished):
    for row in finished.table("scores"):
        assert f"{float(row['mean']):.1f} ± {float(row['std']):.1f}" in finished.output
    assert "results/s/tables" in finished.output
    assert finished.trainings_since({}) == {
        ("baseline", "selection"): 2 * 4,
        ("baseline", "final"): 2 * 2,
        ("gin", "selection"): 2 * 2,
        ("gin", "final"): 2 * 2,
    }


def test_the_tables_follow_from_the_trials_and_the_predictions(finished):
    assert list(finished.table("scores")[0]) == [
        *("dataset", "features", "model", "metric", "mean", "std", "folds", "status"),
        "parameters",
    ]
    for model, summary in zip(MODELS, finished.table("scores"), strict=True):
        scores = []
        for index, row in enumerate(r for r in finished.table("folds") if r["model"] == model):
            trials = [
                t
                for t in finished.table("trials")
                if (t["model"], t["fold"]) == (model, row["fold"])
            ]
            best = max(reversed(trials), key=lambda trial: float(trial["validation"]))
            for column in ("validation", "stop_on", "learning_rate"):
                assert row[column] == best[column]
            final = view(finished, model, f"final/{index}.json")
            hits = [
                final["classes"][p.index(max(p))] == CLASSES[unit]
                for run in final["runs"]
                for unit, p in zip(FOLDS[index].test, run["probabilities"], strict=True)
            ]
            scores.append(100 * fmean(hits))
            assert float(row["score"]) == pytest.approx(scores[-1], abs=1e-4)
        expected = fmean(scores), pstdev(scores)
        assert (float(summary["mean"]), float(summary["std"])) == pytest.approx(expected, abs=1e-4)


def test_changing_a_folds_test_labels_changes_none_of_its_selections_or_predictions(
    finished, tmp_path
):
    """From an empty store, so that everything is really computed again."""
    project, classes = set_up(tmp_path), list(CLASSES)
    for unit in FOLDS[0].test:
        classes[unit] = {"ring": "tree", "tree": "a new class"}[classes[unit]]
    write_zip("data.zip", tu_files(GRAPHS, classes))
    project.run()

    def decisions(run, model, fold):
        selection, final = (view(run, model, f"{s}/{fold}.json") for s in ("selection", "final"))
        trials = [(trial["record"], trial["validation"]) for trial in selection["trials"]]
        return selection["winner"], trials, [run["probabilities"] for run in final["runs"]]

    for model in MODELS:
        assert decisions(project, model, 0) == decisions(finished, model, 0)
        assert decisions(project, model, 1) != decisions(finished, model, 1)
    assert project.table("folds")[0]["score"] != finished.table("folds")[0]["score"]


def test_training_jobs_run_without_any_file_that_holds_the_folds_test_labels(project):
    project.run()
    shutil.rmtree(project.results / "cells")
    commands = project.run("results/s/cells/toy/default/gin/final/0.json", "-n", "-p").splitlines()
    jobs = [line[line.index("fairfold-job") :] for line in commands if "fairfold-job" in line]
    assert len(jobs) == 3
    for path in ("labels", "trainings", "splits"):
        shutil.rmtree(project.folder / "fairfold-store" / path)
    data = project.results / "data/toy"
    for path in ("data.zip", data / "reading.json", data / "default/folds/1.json"):
        (project.folder / path).unlink()
    for job in jobs:
        project.call(*shlex.split(job)[:-2])
    assert len(view(project, "gin", "final/0.json")["runs"]) == 2


@pytest.mark.slow
def test_one_core_gives_the_same_tables_as_two(finished, tmp_path):
    project = set_up(tmp_path)
    project.call("fairfold", "run", "s.yaml", "tables", "--cores", "1")
    assert project.tables_without_timings() == finished.tables_without_timings()


def test_a_rerun_does_nothing_and_prints_the_table_again(finished):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in finished.results.rglob("*")}

    before = stamps()
    assert "Nothing to be done" in finished.snakemake("tables")
    assert (finished.results / "summary.txt").read_text() in finished.run()
    assert stamps() == before


def test_after_deleting_results_nothing_is_recomputed_or_even_imported(finished, project):
    assert {line.split()[1].split("/")[0] for line in project.computed()} >= {"features", "splits"}
    shutil.rmtree(project.folder / "results")
    for library in ("torch", "numba"):
        (project.folder / "traps" / library).mkdir(parents=True)
        (project.folder / "traps" / library / "__init__.py").write_text("raise SystemExit(9)")
    project.environment["PYTHONPATH"] = str(project.folder / "traps")
    assert "0 trainings run, 20 taken" in project.run()
    assert project.computed() == []
    assert project.table("trials") == finished.table("trials")
    assert project.tables_without_timings() == finished.tables_without_timings()


def test_names_and_paths_are_in_no_key(project):
    before = project.records()
    shutil.move("data.zip", "other.zip")
    renamed = {"another name": {"path": "other.zip", "splits": "splits.json"}}
    project.edit_study(lambda study: study.update(datasets=renamed))
    project.run()
    assert project.records() == before
    assert {row["dataset"] for row in project.table("scores")} == {"another name"}


def test_one_added_grid_point_trains_only_that_point_and_its_retrains_if_it_wins(project):
    project.edit_study(lambda study: study["models"]["gin"].update(stop_on="loss"))
    project.run()
    before = project.records()
    project.edit_study(lambda study: study["models"]["gin"].update(hidden=[16, 8]))
    project.run()
    wins = sum(row["hidden"] == "16" for row in project.table("folds") if row["model"] == "gin")
    expected = Counter({("gin", "selection"): 2, ("gin", "final"): 2 * wins})
    assert project.trainings_since(before) == expected


def test_asking_for_one_table_runs_only_what_it_needs(tmp_path):
    project = set_up(tmp_path)
    project.edit_study(lambda study: study["models"].pop("gin"))
    project.snakemake("datasets")
    assert project.trainings_since({}) == {}
    assert "Wrote results/s/tables/trials.csv" in project.run("results/s/tables/trials.csv")
    assert project.trainings_since({}) == {("baseline", "selection"): 8}
    assert {path.stem for path in project.results.glob("tables/*")} == {"datasets", "trials"}


def test_edits_to_the_code_retrain_exactly_what_they_touch(finished, project):
    package = project.use_a_copy_of_the_code()
    project.snakemake()
    before = project.records()
    assert before == finished.records()

    edit(
        package / "learners/gnn/gin.py",
        "class Gin(nn.Module):",
        'class Gin(nn.Module):  # Hi\n    "Doc."',
    )
    edit(package / "learners/gnn/engine/optimisers.py", "import math", "import math  # A comment")
    assert "Nothing to be done" in project.snakemake()

    edit(package / "report/result_rows.py", "round(value, 4)", "round(value, 0)")
    edit(package / "readers/graphs/tu.py", "is empty.", "has no rows.")
    project.snakemake()
    assert project.trainings_since(before) == {}
    assert all(float(row["std"]).is_integer() for row in project.table("scores"))

    edit(package / "learners/gnn/gin.py", "epoch // 50", "epoch // 2")
    output = project.snakemake()
    assert "Recomputing trainings, because fairfold.learners.gnn.gin changed." in output
    assert project.trainings_since(before) == {
        ("gin", "selection"): 4,
        ("gin", "final"): 4,
    }
    assert before.items() <= project.records().items()

    def baseline_loss_moves():
        record = view(project, "baseline", "selection/0.json")["trials"][0]["record"]
        return np.ptp(np.load(f"fairfold-store/{record}/report.curve.npy")[:, 0]) > 0

    assert baseline_loss_moves()
    edit(package / "learners/gnn/engine/optimisers.py", "-= step * first[i]", "-= 0 * first[i]")
    project.snakemake("results/s/cells/toy/default/baseline/selection/0.json")
    assert not baseline_loss_moves()
