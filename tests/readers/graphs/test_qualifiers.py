"""Columns of relations, units and types whose headings do not name the label."""

import pytest

from fairfold.errors import FairfoldError
from fairfold.readers.graphs.detect import read_graphs

RELATIONS, UNITS, VALUES = ["'='", "'>'", "'='"], ["nM", "nM", "%"], [10, 10000, 55]
YEARS = {"Year": [2001, 2005, 2003]}


@pytest.fixture
def read(tmp_path):
    def read(columns, label, smiles=("CC", "CCO", "CCN"), **options):
        rows = [["smiles", *columns], *zip(smiles, *columns.values(), strict=True)]
        (path := tmp_path / "m.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
        kind = {} if "threshold" in options else {"task_type": "regression"}
        return read_graphs(path, label=label, **kind, **options)

    return read


@pytest.mark.parametrize("label", ["Value", "IC50 (nM)", "solubility"])
@pytest.mark.parametrize("heading", ["Standard Relation", "IC50 qualifier"])
def test_the_only_column_of_relations_is_heeded(read, label, heading):
    found = read({heading: RELATIONS, label: VALUES, **YEARS}, label)
    assert found.labels.values[:, 0].tolist() == [10, 55]
    assert list(found.repairs) == [
        f"column, '{heading}', taken as the relation of '{label}'",
        "bounds such as `>10` left out",
        "graphs without a label left out of the folds, "
        "1 of them because their values were left out",
    ]


@pytest.mark.parametrize("label", ["Value", "IC50 (nM)"])
def test_a_percentage_is_not_read_as_a_concentration(read, label):
    with pytest.raises(FairfoldError, match=r"several units.*\{Standard Units: nM\}"):
        read({label: VALUES, "Standard Units": UNITS, **YEARS}, label)


@pytest.mark.parametrize("owner", ["Standard Value", "Value", "IC50"])
@pytest.mark.parametrize("label", ["pChEMBL Value", "weight"])
def test_the_qualifiers_of_another_column_are_not_heeded(read, owner, label):
    columns = {"Standard Relation": RELATIONS, owner: VALUES, "Standard Units": UNITS}
    found = read(columns | {label: [8, 5, 6]}, label)
    assert (found.labels.values[:, 0].tolist(), found.repairs) == ([8, 5, 6], {})


def test_a_derived_label_keeps_its_values(read):
    assert not read({"pChEMBL Value": [8, 5, 6], "Standard Units": UNITS}, "pChEMBL Value").repairs
    found = read({"pIC50": [8, 5, 7], "Standard Relation": RELATIONS}, "pIC50", threshold=6)
    assert found.labels.counts() == {"at least 6": 2, "below 6": 1}
    assert "may be reversed" in next(iter(found.repairs))
    found = read({"Ki (nM)": VALUES, "Standard Units": ["nM", "uM", "nM"]}, "Ki (nM)")
    assert "'Standard Units', not used" in next(iter(found.repairs))


def test_an_unclear_owner_is_asked_for_only_if_it_matters(read):
    columns = {"IC50": VALUES, "Ki": [1, 5, 3]}
    with pytest.raises(FairfoldError, match="`Relation` could belong to `IC50`, or to `Ki`"):
        read(columns | {"Relation": RELATIONS}, "IC50")
    assert len(read(columns | {"Relation": ["="] * 3}, "IC50").labels.codes) == 3
    assert len(read(columns | {"Ki relation": RELATIONS}, "IC50").labels.codes) == 3


def test_pooled_kinds_count_the_measurements_in_use(read):
    columns = {"Standard Type": ["IC50", "EC50", "Ki"], "Relation": RELATIONS, "Value": VALUES}
    repairs = read(columns | {"Assay Type": "BFA"}, "Value").repairs
    pooled = {note: count for note, count in repairs.items() if "pooled" in note}
    assert pooled == {"measurements of several kinds pooled ('Standard Type': IC50, Ki)": 2}


@pytest.mark.parametrize("scale", [{}, {"scale": "log10"}])
def test_merging_tells_of_stereoisomers_and_of_wide_disagreement(read, scale):
    smiles = ["C[C@H](N)CO", "C[C@@H](N)CO", "CCO", "OCC", "CC"]
    columns = {"CMPD_CHEMBLID": "abcde", "Ki": [5, 5000, 10, 20, 10**6]}
    found = read(columns, "Ki", smiles, replicates="mean", **scale)
    notes = {note: count for note, count in found.repairs.items() if "merged from" in note}
    stereo, wide = notes
    assert ("`stereo: true`" in stereo, "such as a: " in wide) == (True, True)
    assert list(notes.values()) == [1, 1]
    apart = read(columns, "Ki", smiles, replicates="mean", stereo=True, **scale)
    assert not any("merged from" in note for note in apart.repairs)


def test_a_threshold_that_leaves_one_class_gives_the_range(read):
    with pytest.raises(FairfoldError, match="after `scale`, and then the labels range from 5 to 8"):
        read({"Ki": VALUES}, "Ki", scale="p", unit="nM", threshold=1000)
