"""Filtering rows, merging replicates, and keeping what a given split goes by."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

from fairfold.api.study_file import write_study
from fairfold.errors import FairfoldError
from fairfold.readers.graphs.detect import read_graphs
from fairfold.study.load import load_study
from fairfold.tasks.graphs import GraphTask
from samples import rings_and_trees

ASSAYS = """id,smiles,y,assay,year,checked
a,C,0,B,1999,yes
b,CC,1,F,2005.0,no
c,CCC,1,b,2010,
d,C(,0,A,,yes
e,CCCC,0,A,2020,TRUE
"""


def read(text, **options):
    Path("m.csv").write_text(text)
    return read_graphs(Path("m.csv"), **options)


def classes_of(found):
    names = iter(found.labels.classes[code] for code in found.labels.codes)
    return [next(names) if count else None for count in np.diff(found.labels.offsets)]


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"assay": "B"}, "ac"),
        ({"assay": ["B", "F"], "y": 1}, "bc"),
        ({"year": 2005}, "b"),
        ({"year": {"min": 2005, "max": 2010}}, "bc"),
        ({"checked": True}, "ae"),
        ({"checked": None}, "c"),
    ],
)
def test_where(where, ids):
    found = read(ASSAYS, where=where)
    assert found.ids == [*ids]
    assert np.diff(found.graphs.node_offsets).tolist() == ["abce".index(n) + 1 for n in ids]
    assert sum(found.repairs.values()) == 5 - len(ids)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"assay": ["B", "Z"]}, "'Z' in `assay`, which only has 'B', 'F'"),
        ({"assay": "F", "y": 0}, "leaves no row"),
        ({"assay": {"min": 1}}, "line 2: .*'B'"),
        ({"year": {"mx": 1}}, "for `year` give a value"),
        ({"asay": "B"}, "Did you mean 'assay'"),
    ],
)
def test_a_faulty_where(where, message):
    with pytest.raises(FairfoldError, match=message):
        read(ASSAYS, where=where)


def test_tables_of_graphs_are_filtered_and_keep_their_split():
    Path("d").mkdir()
    Path("d/graphs.csv").write_text("graph,act,site,set\ng,0,x,train\nh,1,y,test\ni,1,x,test\n")
    Path("d/nodes.csv").write_text("graph,id\ng,1\nh,1\nh,2\ni,1\ni,2\ni,3\n")
    Path("d/edges.csv").write_text("graph,source,target\nh,1,2\n")
    found = read_graphs(Path("d"), where={"site": "x"}, split_by={"column": "set"})
    assert (found.ids, found.split_keys, classes_of(found)) == ([*"gi"], ["train", "test"], [*"01"])
    assert (np.diff(found.graphs.node_offsets).tolist(), found.graphs.count_edges()) == ([1, 3], 0)


@pytest.mark.parametrize("rule", ["mean", "median"])
@pytest.mark.parametrize("stereo", [False, True])
def test_replicates_are_merged_as_pandas_would(rule, stereo):
    # The last two are different molecules whose graphs no colour refinement can tell apart.
    pool = ["CCO", "COC", "N[C@H](C)O", "N[C@@H](C)O", "c1ccccc1O", "C1CCCCC1O", "C/C=C/C"]
    pool += ["C/C=C\\C", "C[NH3+]", "CN", "C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1"]
    rng = np.random.default_rng(0)
    molecules = [Chem.MolFromSmiles(text) for text in rng.choice(pool, 70)]
    spellings = [Chem.MolToRandomSmilesVect(m, 1, n + 1)[0] for n, m in enumerate(molecules)]
    values = np.where(rng.random((70, 2)) < 0.3, np.nan, rng.lognormal(size=(70, 2)))
    frame = pd.DataFrame(values, columns=["a", "b"])
    salts = [text + rng.choice(["", ".Cl"]) for text in spellings]
    options = {"label": ["a", "b"], "task_type": "regression", "scale": "log10", "salts": "strip"}
    found = read(frame.assign(smiles=salts).to_csv(), replicates=rule, stereo=stereo, **options)
    keys = np.array([Chem.MolToSmiles(m, isomericSmiles=stereo) for m in molecules])
    expected = np.log10(frame).groupby(keys, sort=False).agg(rule)
    np.testing.assert_allclose(found.labels.values, expected.dropna(how="all"))
    assert len(found.graphs) == len(expected) == found.choices["compounds"] == 10 + 2 * stereo
    assert found.graphs.smiles == (tuple(expected.index) if stereo else ())


def test_classes_go_by_majority_and_ties_are_counted():
    text = "smiles,y\nCCO,a\nOCC,b\nC(C)O,b\nCN,a\nNC,b\nCF,a\n[2H]CF,\nCS,b\n"
    kept, merged = read(text), read(text, replicates="mean")
    for facts in (kept.choices, merged.choices):
        assert (facts["compounds"], facts["replicates"], facts["conflicting_compounds"]) == (
            4,
            4,
            2,
        )
    assert (len(kept.graphs), classes_of(merged)) == (8, ["b", None, "a", "b"])
    assert merged.repairs["labels left out, since their replicates tie"] == 1
    why = "1 of them because their values were left out"
    assert merged.repairs[f"graphs without a class left out of the folds, {why}"] == 1


def test_replicates_are_merged_after_the_scale_and_before_the_threshold():
    text = "smiles,x\nCO,1\nCO,200\nCO,200\nCN,>5000\nCN,>9000\nCF,>5000\nCF,1\n"
    found = read(text, label="x", scale="log10", threshold=2, replicates="mean")
    assert classes_of(found) == ["below 2", "at least 2", "below 2"]


def test_replicates_stay_in_their_part_and_their_group():
    text = "smiles,y,set,group\nCO,1,train,g\nCO,3,train,g\nCO,8,test,g\nCO,9,test,h\n"
    found = read(text, task_type="regression", replicates="mean", split_by={"column": "set"})
    assert found.labels.values[:, 0].tolist() == [2, 8, 9]
    assert (found.split_keys, found.groups.tolist()) == (["train", "test", "test"], [0, 0, 1])
    assert [n for note, n in found.repairs.items() if "not merged" in note] == [1, 1]


def test_the_column_of_a_split_is_neither_label_nor_group():
    text = "smiles,act,group\nC,0,train\nCC,1,train\nCO,0,test\nCN,1,test\n"
    Path("m.csv").write_text(text)
    found = GraphTask().read(Path("m.csv"), {"split_by": {"column": "group"}})
    assert (found.labels.classes, found.groups) == (("0", "1"), None)
    assert found.split_keys == ["train", "train", "test", "test"]


def test_ogb_scaffolds_are_those_of_whole_molecules_even_with_a_bad_valence():
    text = "smiles\nCCc1ccccc1.C1CC1\nCc1ccccc1\nCN(C)(C)(C)c1ccccc1\nCCO\n"
    keys = read(text, split_by="ogb_scaffold", salts="strip").split_keys
    assert keys == ["C1CC1.c1ccccc1", "c1ccccc1", "c1ccccc1", ""]


def test_a_dictionary_of_positions_becomes_a_split_file():
    import torch

    data = dict(zip(("data", "labels"), rings_and_trees(), strict=True))
    parts = {"train": torch.arange(30), "valid": np.arange(30, 34), "test": range(34, 40)}
    expected = {name: [*map(int, positions)] for name, positions in parts.items()}
    for section, keys in [(data, {"splits": parts}), (data | {"splits": parts}, {})]:
        [cell] = load_study(str(write_study("s", {"d": section}, ["profile"], keys))).cells
        assert cell.variant.folds == 1
        assert json.loads(Path("s-data/d-split.json").read_text()) == expected
    with pytest.raises(FairfoldError, match="positions fit one data set"):
        write_study("s", {"d": data, "e": data}, ["profile"], {"splits": parts})
