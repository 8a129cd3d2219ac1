"""The script that runs light cells and records them, against the tables in the docs."""

import sys

import pytest

import light
import reference
from fairfold.store.files import write_json


@pytest.fixture
def no_scores(tmp_path, monkeypatch):
    monkeypatch.setattr(light, "SCORES", tmp_path / "light.csv")
    light.SCORES.touch()


def record(study, name, scores, status="ok", **changes):
    point = light.cells(study)[study, *name.split("/")].grid.points()[0] | changes
    chosen = {"point": point, "validation": 50}
    folds = [{"status": status, "chosen": chosen, "scores": {"accuracy": s}} for s in scores]
    path = light.SCORES.with_name("scores.json")
    write_json(path, {"metrics": ["accuracy"], "folds": folds})
    light.record(study, name, path, 120)


def test_the_docs_show_the_recorded_scores():
    for path, tables in light.TABLES.items():
        assert all(f"<!-- {table.__name__} -->" in path.read_text() for table in tables)
        assert reference.page(tables, path) == path.read_text()


def test_cells_run_cheapest_first_until_they_are_recorded(no_scores):
    order = light.missing("fair-comparison")
    assert len(order) == 49
    assert (order[0], order[-1]) == ("PROTEINS/labels/baseline", "NCI1/labels/diffpool")
    record("fair-comparison", order[0], [70, 80])
    record("fair-comparison", order[1], [70, 80], status="diverged")
    assert light.missing("fair-comparison") == order[1:]
    assert len(light.missing("fair-comparison", ["*/baseline"])) == 13
    with pytest.raises(SystemExit, match="MUTAG"):
        light.missing("fair-comparison", ["MUTAG/*"])


def test_cells_are_counted_by_their_distance_from_the_published_score(no_scores):
    record("fair-comparison", "NCI1/labels/gin", [79, 80])  # Published: 80.0 ± 1.4
    record("fair-comparison", "NCI1/labels/ecc", [70, 71])  # 76.2 ± 1.4
    record("fair-comparison", "NCI1/labels/dgcnn", [78, 79])  # 76.4 ± 1.7
    assert [*light.agreement()][1] == ("3 of 49", 1, 1, 1, "ecc on NCI1 (labels)", "6")


def test_the_measured_hours_are_held_against_the_estimates(no_scores, monkeypatch):
    ranges = {("NCI1", "labels", "gin"): [0, 1], ("NCI1", "labels", "ecc"): [2, 4]}
    monkeypatch.setattr(light.whole_study, "hours", {"light": ranges}.get)
    assert [*light.costs()][1] == (0, "0.0 to 0.0", "0.0", 0)
    record("fair-comparison", "NCI1/labels/gin", [79, 80])  # Each takes two minutes.
    record("fair-comparison", "NCI1/labels/ecc", [70, 71])
    record("universum", "NCI-1 (100)/default/gboost", [60, 70])
    assert [*light.costs()][1] == (2, "2.0 to 5.0", "0.1", 1)


def test_the_universum_tables_pair_the_folds_and_count_the_selected_costs(no_scores):
    record("universum", "NCI-1 (100)/default/gboost", [60, 70])
    record("universum", "NCI-1 (100)/default/ugboost-tuned", [61, 73], universum_cost=0.1)
    assert [*light.gains()][-1][:2] == ("ugboost-tuned", "+2.0 ± 1.0 (2)")
    assert [*light.universum_costs()][1] == ("100 labelled", 0, 0, 2)


def test_the_cpu_time_of_an_earlier_attempt_is_kept(tmp_path):
    (ledger := tmp_path / "seconds").write_text("100")
    busy = "import time\nwhile time.process_time() < 0.1: pass"
    assert 100.09 < reference.metered([sys.executable, "-c", busy], ledger) < 102
    assert float(ledger.read_text()) > 100.09
