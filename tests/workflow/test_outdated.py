"""A results folder holds the tables and figures of one version of one study."""

import json
from pathlib import Path

import pytest

from fairfold.errors import FairfoldError
from fairfold.workflow import outdated
from fairfold.workflow.plan import Plan
from projects import Project
from samples import rings_and_trees, tu_files, write_zip

RESULTS = Path("results/s")


def write(*names):
    paths = [RESULTS / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.name)
    return paths


def clear(version, current=()):
    return " ".join(outdated.clear(RESULTS, version, current, (), lambda p: p.stem != "mine"))


def test_only_unedited_outputs_of_another_version_are_removed():
    clear("one")
    old, edited, current = paths = write("figures/C.png", "exhibits/results.tex", "tables/a.csv")
    outdated.note_written(RESULTS, paths)
    edited.write_text("With my caption.")
    [own] = write("exhibits/cost.pdf")
    assert (clear("one"), old.exists()) == ("", True)
    assert f"kept since you have edited them: {edited}" in clear("two", [current])
    assert [path.exists() for path in (old, edited, current, own)] == [False, True, True, True]


def test_outputs_of_the_first_release_are_set_aside():
    paths = write("exhibits/results.tex", "exhibits/mine.tex", "figures/photo.png")
    clear("one")
    assert [path.exists() for path in paths] == [False, True, True]
    assert (RESULTS / "outdated/exhibits/results.tex").read_text() == "results.tex"


@pytest.mark.slow
def test_a_run_on_one_split_and_then_a_change(tmp_path):
    project = Project(tmp_path)
    graphs, classes = rings_and_trees()
    write_zip("t.zip", tu_files(graphs, classes))
    units = range(len(graphs))
    parts = {"train": [*units[::3]], "validation": [*units[1::3]]}
    Path("f.json").write_text(json.dumps([{"test": [*units[2::3]], "model_selection": [parts]}]))
    project.write_study(
        datasets={"t": {"path": "t.zip", "splits": "f.json"}},
        models={"constant": {"learner": "toys:Prior"}},
        protocol={"final_runs": 2},
    )
    output = project.run("tables", "results/s/exhibits/methods.txt")
    assert "deviation over the seeds" in output
    assert "do not use the given validation part" in output
    assert "did not use the validation part" in (RESULTS / "exhibits/methods.txt").read_text()
    assert [row["run"] for row in project.table("runs")] == ["0", "1"]
    write("exhibits/mine.txt")
    project.edit_study(lambda study: study["protocol"].update(final_runs=1))
    assert "of an earlier version of the study" in project.run("datasets")
    assert {path.name for path in RESULTS.glob("[et]*/*")} == {"mine.txt", "datasets.csv"}


def test_two_studies_of_one_name_are_refused():
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "s.yaml").write_text("datasets: [MUTAG]\nmodels: [gin]")
    with pytest.raises(FairfoldError, match="would share the results folder 's'"):
        Plan({"budget": "full", "studies": ["a/s.yaml", "b/s.yaml"]})
    assert len(Plan({"budget": "full", "studies": ["a/s.yaml", "./a/s"]}).studies) == 1
