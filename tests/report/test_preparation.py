"""What the methods paragraph and the audit say of a chemist's table, and slips in its study."""

from pathlib import Path

import pytest
from sklearn.metrics import max_error

from fairfold.api.study_file import write_study
from fairfold.cli.audit import audit_data, describe
from fairfold.cli.inspect import settings
from fairfold.errors import FairfoldError
from fairfold.report.analysis.paragraph import paragraph
from fairfold.report.analysis.results import StudyResults
from fairfold.report.identity import identify
from fairfold.study.load import load_study
from report.test_targets import cell

KEYS = {"label": "Ki", "task_type": "regression", "salts": "strip", "replicates": "mean"}
KEYS |= {"splits": {"date": "Year", "validation_from": 2003, "test_from": 2004}}
SIZES = "12 items for training, 4 for validation (from 2003) and 4 for testing (from 2004)"


@pytest.fixture(autouse=True)
def table():
    rows = [f"{'C' * (n + 1)}O,{n + 0.5},{2000 + n % 5}" for n in range(20)]
    Path("m.csv").write_text("\n".join(["smiles,Ki,Year", *rows, "CN,>10,2001", "CCN,3,"]))


def study(**protocol):
    datasets = {"D": KEYS | {"path": "m.csv"}}
    return load_study(str(write_study("s", datasets, ["morgan"], {"protocol": protocol})))


def test_the_audit_and_the_paragraph_give_the_parts_and_what_was_left_out():
    audit = audit_data("m.csv", "graphs", KEYS)
    assert SIZES in describe(audit)
    assert "the study leaves out 1 labelled item with no date" in audit["notes"]
    loaded = study()
    scores = cell("morgan", 1) | {"identity": identify(loaded, loaded.cells[0])}
    results = StudyResults.of([scores], [audit | {"names": scores["names"]}])
    text = paragraph(results, loaded.protocol.model_dump())
    said = [SIZES, "same molecule and date", "stereoisomers counted as one", "largest fragment"]
    said += ["left out 1 censored value", "population standard deviation"]
    assert [words for words in said if words not in text] == []


def test_a_function_is_a_metric_if_jobs_can_import_it():
    assert "sklearn.metrics:max_error" in study(metric=[max_error]).cells[0].variant.metrics[0]
    with pytest.raises(FairfoldError, match=r"file\.py:function"):
        study(metric=lambda true, predicted: 0)


def test_seeds_lead_to_final_runs_and_a_bare_equals_sign_is_text():
    with pytest.raises(FairfoldError, match="Did you mean 'final_runs'"):
        study(seeds=3)
    assert settings(["where={Relation: =}"]) == {"where": {"Relation": "="}}
