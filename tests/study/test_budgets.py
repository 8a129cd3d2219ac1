"""The light budget: what it changes in a study, and what its reports say."""

import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

import reference
import whole_study
from fairfold import shipped
from fairfold.cli.main import app
from fairfold.errors import FairfoldError
from fairfold.export.model_file import Exported
from fairfold.report.analysis import caveats, sentences, tables
from fairfold.report.analysis.results import StudyResults
from fairfold.report.identity import identify
from fairfold.report.papers.errica import paper_tables
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.store.study_records import StudyRecord, study_records
from fairfold.study.budgets import LIGHT_CAPS, Budget
from fairfold.study.load import load_study
from fairfold.workflow.monitor.costs import cost_table, recorded_costs
from fairfold.workflow.paths import study_folder
from projects import Project
from report.analysis.test_results import cell as scores_of
from samples import rings_and_trees, tu_files, write_zip


def light(models, datasets=("MUTAG",), **protocol):
    datasets = datasets if isinstance(datasets, dict) else [*datasets]
    content = {"datasets": datasets, "models": models, "protocol": protocol}
    Path("s.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return load_study("s.yaml", Budget.LIGHT)


def results_of(study):
    """Return made-up scores for a study, in which each model is far ahead of the one before."""
    cells = [
        scores_of(c.model, 50 + 10 * n, dataset=c.variant.name, **identify(study, c))
        for n, c in enumerate(study.cells)
    ]
    return StudyResults.of(json.loads(json.dumps(cells)))


@pytest.mark.parametrize("name", shipped.configs("studies"))
def test_a_shipped_study_keeps_its_data_splits_and_whole_grids(name):
    full, study = load_study(name), load_study(name, Budget.LIGHT)
    assert study_folder(study) == f"results-light/{name}"
    assert study.protocol.final_runs == 1
    lengths = {"epochs", "patience", "iterations", "samples", "steps"}
    for whole, cell in zip(full.cells, study.cells, strict=True):
        assert cell.variant == whole.variant
        for before, after in zip(whole.grid.points(), cell.grid.points(), strict=True):
            changed = {key for key in before | after if before[key] != after[key]}
            assert changed <= lengths & cell.lightened.keys()
            assert all(after[key] < before[key] for key in changed)


def test_long_trainings_are_capped_and_short_ones_are_left_alone():
    epochs, patience = LIGHT_CAPS["epochs"], LIGHT_CAPS["patience"]
    models = {
        "gin": {"grid": "small", "epochs": [100, epochs + 1, 9000], "patience": [5, 900]},
        "graphsage": {"grid": "small", "epochs": patience, "patience": 900},
        "wl": {},
        "ensemble": {"members": ["gin", "wl"]},
    }
    gin, sage, wl, ensemble = light(models).cells
    assert gin.grid.values("epochs") == [100, epochs]
    assert gin.grid.values("patience") == [5, patience]
    assert sage.grid.values("patience") == [900]  # The cap could stop nothing.
    assert gin.strategy == sage.strategy == {"halving": True}
    assert (wl.strategy, wl.lightened) == ({}, {"final_runs": (3, 1)})
    assert ensemble.lightened["epochs"] == (9000, epochs)


def test_halving_is_left_out_under_tpe_and_where_nothing_has_epochs():
    for study in (light({"gin": {}}, search={"sampler": "tpe", "trials": 8}), light({"wl": {}})):
        assert study.protocol.pruning is None
        assert "halving" not in study.cells[0].strategy
    assert light({"gin": {}}, search=8).protocol.pruning == "halving"


def test_a_study_with_nothing_to_cut_says_so_and_still_names_its_winner():
    found = results_of(light({"wl": {}, "wl-oa": {}}, final_runs=1))
    assert [*caveats.of_study(found)] == ["The light budget changed nothing here."]
    assert "wl-oa is significantly better" in sentences.headline(found.datasets[0])[0]


def test_published_figures_are_context_and_the_tables_say_what_differs():
    models = {"wl": {}, "gin": {}, "mine": {"learner": "gin", "dropout": 0}}
    found = results_of(light(models, {"NCI1": {"splits": "published"}}))
    table = paper_tables.chemical(found)
    _, gin, mine = (row[1] for row in table.rows)
    assert gin.endswith("(80.0 ± 1.4)")
    assert mine.endswith("†")
    assert "context only" in table.note
    for note in (table.note, tables.results(found).note):
        assert "successive halving for gin and mine; final runs 1 in place of 3;" in note
        assert f"patience {LIGHT_CAPS['patience']} in place of 500 for gin and mine" in note
    assert "no win is declared" in sentences.headline(found.datasets[0])[0]


def test_the_store_knows_each_budget_of_a_study_apart():
    store = Store(Path("store"))
    for budget in Budget:
        StudyRecord("demo", budget, {}).register(store)
    assert [record.budget for record in study_records(store)] == sorted(Budget)


def test_status_follows_the_budget_that_it_is_given():
    study = light({"profile": {"trees": 2}}, ["synthetic-motif"], folds=2)
    [cell] = study.cells
    loaded = LoadedVariant.of(Store(Path("fairfold-store")), study, cell.variant)
    for experiment in loaded.experiments(cell):
        selection = experiment.select(cell.search)
        experiment.retrain(selection, 1, study.fresh_validation(cell.variant))

    def status(*options):
        return CliRunner().invoke(app, ["status", "s.yaml", "--json", *options])

    assert json.loads(status("--budget", "light").stdout)[0]["state"] == "done"
    assert json.loads(status().stdout)[0]["state"] == "partly done"
    assert "contradicts" in status("--budget", "light", "--smoke").output
    error = status("--budget", "lite").exception
    assert isinstance(error, FairfoldError)
    assert "light" in str(error)


def test_a_large_data_set_has_lower_caps_than_its_models():
    cells = load_study("markov-logic", Budget.LIGHT).cells
    iterations = {c.variant.name: c.lightened["iterations"] for c in cells if c.model == "pscg"}
    assert (iterations["UW-CSE"], iterations["Cora-ER"]) == ((100, 30), (100, 10))


def test_the_universum_study_selects_cu_apart_from_c():
    cell = next(c for c in load_study("universum", Budget.LIGHT).cells if "tuned" in c.model)
    costs = [point["universum_cost"] for point in cell.grid.points() if point["cost"] == 1]
    assert costs == [0, 0.01, 0.1]


def test_the_light_gnn_study_costs_under_a_sixteenth_of_the_papers():
    for full, reduced in zip(*map(whole_study.total, ("full", "light")), strict=True):
        assert 0 < 16 * reduced < full


def test_the_docs_and_a_run_give_the_recorded_estimates_of_the_gnn_study():
    page = whole_study.PAGE.read_text()
    assert "<!-- estimates -->" in page
    assert reference.page([whole_study.estimates], whole_study.PAGE) == page
    cost = recorded_costs()["fair-comparison"]
    for side, ends in (("full", cost.full), ("light", cost.light)):
        assert whole_study.rounded(whole_study.total(side)) == ends


def test_each_default_study_has_its_costs_and_they_are_added_up(tmp_path, monkeypatch):
    assert yaml.safe_load((shipped.CONFIG / "config.yaml").read_text())["studies"] == [
        *recorded_costs()
    ]
    costs = {"full": [1000, 2345], "light": [0.5, 0.5], "basis": "a run"}
    (tmp_path / "costs.yaml").write_text(json.dumps({"studies": {"a": costs, "b": costs}}))
    monkeypatch.setattr(shipped, "CONFIG", tmp_path)
    lines = [" ".join(line.split()) for line in cost_table(["a", "b"], Budget.FULL).splitlines()]
    assert lines[2:4] == ["b 1,000 to 2,300 0.5 a run", "together 2,000 to 4,700 1"]
    assert cost_table(["mine"], Budget.FULL) == ""


def test_snakemake_first_prints_the_costs_of_both_budgets(tmp_path):
    target = "results-light/strong-baselines/cells/DD/labels/wl/prepared.json"
    options = "--snakefile", shipped.SNAKEFILE, "--config", "study=strong-baselines", "budget=light"
    printed = Project(tmp_path).call("snakemake", target, "-n", *options)
    assert printed.index(cost_table(["strong-baselines"], Budget.LIGHT)) < printed.index(
        "Job stats"
    )


def test_a_run_refuses_two_budgets():
    arguments = ["run", "demo", "--budget", "light", "--config", "budget=smoke"]
    assert "light and smoke" in str(CliRunner().invoke(app, arguments).exception)


def test_a_run_refuses_the_result_of_another_budget():
    target = "results/demo/tables/scores.csv"
    result = CliRunner().invoke(app, ["run", "demo", target, "--budget", "light"])
    assert "whose results are in results-light/" in str(result.exception)


def test_a_model_is_exported_on_the_light_budget_whose_folder_a_run_knows(tmp_path):
    project = Project(tmp_path)
    write_zip("data.zip", tu_files(*rings_and_trees()))
    model = {"grid": "small", "hidden": 4, "epochs": 100_000, "patience": 100_000}
    project.write_study(
        datasets={"toy": {"path": "data.zip"}}, models={"baseline": model}, protocol={"folds": 2}
    )
    printed = project.call("fairfold", "export", "s.yaml", "--budget", "light", "--no-intervals")
    assert "with the light budget" in printed
    assert Exported.read(Path("s.fairfold")).point["epochs"] <= 1000
    assert not Path("results").exists()
    printed = project.run("results-light/s/tables/scores.csv", "-n")
    assert "Each rung of halving counts as a training" in printed


@pytest.mark.parametrize(
    "arguments", [["results-smoke/s/tables/trials.csv"], ["trials", "--configfile", "budget.yaml"]]
)
def test_the_hint_for_tensorboard_names_the_folder_of_the_runs_budget(tmp_path, arguments):
    write_zip("data.zip", tu_files(*rings_and_trees()))
    Path("budget.yaml").write_text("budget: smoke")
    models = {"baseline": {"grid": "small"}}
    (project := Project(tmp_path)).write_study(
        datasets={"toy": {"path": "data.zip"}}, models=models
    )
    assert "--logdir results-smoke/s/tensorboard\n" in project.run("--tensorboard", *arguments)
    assert any(Path("results-smoke/s/tensorboard").rglob("events.*"))
