"""Measurements and binary endpoints, from every format of graphs."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from rdkit import Chem

from fairfold.api.study_file import write_study
from fairfold.cli.inspect import describe
from fairfold.errors import FairfoldError
from fairfold.readers.graphs.detect import read_graphs
from fairfold.study.load import load_study
from fairfold.tasks.graphs import GraphTask

NUMBERS = np.array([[0.2, 7], [0.7, nan], [nan, nan], [-1.5, 9.25]])
REGRESSION = {"task_type": "regression"}
CHEMBL = """"Molecule ChEMBL ID";"Smiles";"Standard Type";"Standard Relation";"Standard Value";"Standard Units";"pChEMBL Value"
"CHEMBL1";"CCO";"IC50";"'='";"10.0";"nM";"8"
"CHEMBL2";"CCN";"IC50";"'>'";"10000.0";"nM";""
"CHEMBL3";"CCC";"Ki";"'='";"1000";"nM";"6"
"CHEMBL4";"CCF";"IC50";"'='";"3.5";"ug.mL-1";""
"CHEMBL5";"CCS";"IC50";"";"";"";""
"""  # noqa: E501


def matrix(labels):
    """The labels with a row for every unit."""
    rows = np.full((len(labels), len(labels.classes)), nan)
    rows[np.diff(labels.offsets) > 0] = labels.values
    return rows


def read(text, **options):
    Path("m.csv").write_text(text)
    return read_graphs(Path("m.csv"), **options)


def column(*cells):
    return "smiles;x\n" + "".join(f"{'C' * n};{cell}\n" for n, cell in enumerate(cells, 1))


def as_smiles(frame):
    frame.assign(smiles=["C", "CC", "CO", "CN"]).to_csv("data", index=False)


def as_sdf(frame):
    with Chem.SDWriter("data") as writer:
        for size, (_, row) in enumerate(frame.iterrows(), 1):
            molecule = Chem.MolFromSmiles("C" * size)
            for name, value in row.dropna().items():
                molecule.SetProp(name, str(value))
            writer.write(molecule)


def as_tables(frame):
    Path("data").mkdir()
    frame.to_csv("data/graphs.csv", index_label="graph")
    Path("data/nodes.csv").write_text("graph,id\n0,a\n0,b\n1,a\n2,a\n3,a\n")
    Path("data/edges.csv").write_text("graph,source,target\n0,a,b\n")


def as_graphml(frame):
    Path("data").mkdir()
    for number, row in frame.iterrows():
        nx.write_graphml(nx.Graph([(0, 1)], **row.dropna().to_dict()), f"data/{number}.graphml")


def as_tu(frame, separator=", "):
    Path("data").mkdir(exist_ok=True)
    Path("data/T_A.txt").write_text("1, 2\n2, 1\n")
    Path("data/T_graph_indicator.txt").write_text("1\n1\n2\n3\n4\n")
    lines = (separator.join(map(str, row)) for row in frame.to_numpy())
    Path("data/T_graph_attributes.txt").write_text("\n".join(lines))


@pytest.mark.parametrize("write", [as_smiles, as_sdf, as_tables, as_graphml, as_tu])
def test_every_format_gives_every_kind(write):
    write(pd.DataFrame(NUMBERS, columns=["a", "b"]))
    a, b = (1, 2) if write is as_tu else ("a", "b")

    def labels(**options):
        return read_graphs(Path("data"), **options).labels

    both = labels(label=[b, a], **REGRESSION)
    assert (both.kind, both.classes) == ("regression", (str(b), str(a)))
    assert_array_equal(matrix(both), NUMBERS[:, ::-1])
    assert_array_equal(matrix(labels(label="*", **REGRESSION)), NUMBERS)
    assert_array_equal(matrix(labels(label=b, **REGRESSION)), NUMBERS[:, 1:])
    sides = labels(label=[a, b], threshold=0.7)
    assert (sides.kind, sides.classes[0]) == ("multilabel", f"{a} at least 0.7")
    assert_array_equal(matrix(sides), [[0, 1], [1, nan], [nan, nan], [0, 1]])


@pytest.mark.parametrize("separator", [",", " ", "\t", ";"])
def test_tu_attributes_with_any_separator_go_before_the_classes(separator):
    as_tu(pd.DataFrame(NUMBERS), separator)
    Path("data/T_graph_labels.txt").write_text("0\n1\n0\n1\n")
    assert_array_equal(matrix(read_graphs(Path("data"), **REGRESSION).labels), NUMBERS)


@pytest.mark.parametrize(
    "text", ["t # 0 0.2\nv 0 C\nt # 1\nv 0 N\n", "n 1 C\ng a\nx 0.2\nn 1 N\ng b\nx NA\n"]
)
def test_gspan_and_nel_have_one_measurement(text):
    assert_array_equal(matrix(read(text, **REGRESSION).labels), [[0.2], [nan]])


def written(section, **keys):
    [cell] = load_study(str(write_study("s", {"d": section}, ["profile"], keys))).cells
    data = cell.variant.data
    return GraphTask().read(Path(data.source.location), data.options).labels


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (NUMBERS, ("label 1", "label 2")),
        ([[0.2, 7], [0.7, None], [None, None], [-1.5, 9.25]], ("label 1", "label 2")),
        (pd.DataFrame(NUMBERS, columns=["b", "a"], index=[9, 8, 7, 6]), ("b", "a")),
        ({"logP": NUMBERS[:, 0]}, ("logP",)),
        (NUMBERS[:, :1], ("label",)),
        (NUMBERS[:, 0], ("label",)),
    ],
)
def test_labels_in_memory(labels, names):
    found = written({"data": [nx.path_graph(2)] * 4, "labels": labels}, **REGRESSION)
    assert found.classes == names
    assert_array_equal(matrix(found), NUMBERS[:, : len(names)])


def test_pyg_data_has_its_endpoints_in_y():
    import torch
    from torch_geometric.data import Data

    rows, edges = [[0, 1], [nan, 0], [1, nan]], torch.tensor([[0, 1], [1, 0]])
    data = [Data(edge_index=edges, num_nodes=2, y=torch.tensor([row])) for row in rows]
    found = written(data)
    assert found.kind == "multilabel"
    assert_array_equal(matrix(found), rows)
    data[2].y = torch.zeros(3)
    with pytest.raises(FairfoldError, match="graph 2 has other targets"):
        written(data)


def test_every_other_column_is_an_endpoint_unless_it_has_a_role():
    text = ",mol_id,smiles,a,b,c,group,note,part\n0,m,C,1,no,,g,x,test\n1,n,N,0.0,Yes,1,h,y,train"
    found = read(text, label="*", ignore=["note"], split_by={"column": "part"})
    assert (found.labels.classes, found.split_keys) == (("a", "b", "c"), ["test", "train"])
    assert_array_equal(matrix(found.labels), [[1, 0, nan], [0, 1, 1]])
    assert_array_equal(matrix(read(column(-1, 1), label=["x"]).labels), [[0], [1]])


def test_a_node_column_that_repeats_any_endpoint_is_no_feature():
    graphs = [nx.path_graph(2) for _ in range(20)]
    for number, graph in enumerate(graphs):
        nx.set_node_attributes(graph, number / 7, "leak")
        nx.set_node_attributes(graph, number % 3, "size")
    labels = {"a": np.arange(20.0), "b": np.arange(20) / 7}
    written({"data": graphs, "labels": labels}, **REGRESSION)
    found = read_graphs(Path("s-data/d.zip"), label="*", **REGRESSION)
    assert found.graphs.node_attribute_names == ("size",)


def test_bounds_and_missing_values_are_left_out_and_counted():
    found = read(column("1,5", ">10000", "< 1", "NA", "n.d.", "#N/A", "=−2", "~3"), **REGRESSION)
    assert_array_equal(matrix(found.labels)[:, 0], [1.5, *[nan] * 5, -2, nan])
    assert found.repairs == {
        "bounds such as `>10` left out": 3,
        "graphs without a label left out of the folds, "
        "3 of them because their values were left out": 6,
    }


@pytest.mark.parametrize(
    ("options", "sides"),
    [
        ({"threshold": 1000}, "1 1 1 - 0 - 0 -"),
        ({"threshold": 6, "scale": "p", "unit": "nM"}, "1 0 - - 1 1 1 -"),
    ],
)
def test_a_bound_has_a_class_only_if_all_its_values_have_it(options, sides):
    text = column(1000, ">1000", ">=1000", ">999", "<1000", "<=1000", "≤999", "<1001")
    labels = read(text, label="x", **options).labels
    names = iter(labels.classes[code] for code in labels.codes)
    found = [str(int("least" in next(names))) if n else "-" for n in np.diff(labels.offsets)]
    assert found == sides.split()


def test_scales():
    text = column(100, 0.5, 0, -3, 1e6)
    logarithms = read(text, scale="log10", **REGRESSION)
    assert logarithms.labels.classes == ("log10(x)",)
    assert_allclose(matrix(logarithms.labels)[:, 0], [2, -0.30103, nan, nan, 6], atol=1e-6)
    assert logarithms.repairs["labels of zero or less left out, since they have no logarithm"] == 2
    for unit, molar in {"M": 1, "mM": 1e-3, "uM": 1e-6, "nM": 1e-9, "pM": 1e-12}.items():
        found = read(text, scale="p", unit=unit, **REGRESSION).labels
        assert_allclose(found.values[:, 0], -np.log10(np.array([100, 0.5, 1e6]) * molar), atol=1e-9)


def test_an_export_of_chembl():
    options = {"label": "standard_value", "scale": "p", "unit": "nM", **REGRESSION}
    with pytest.raises(FairfoldError, match=r"line 5: .*several units.*\{Standard Units: nM\}"):
        read(CHEMBL, **options)
    options["where"] = {"Standard Units": "nM"}
    found = read(CHEMBL, **options)
    assert_array_equal(matrix(found.labels)[:, 0], [8, nan, 6])
    assert found.repairs["measurements of several kinds pooled ('Standard Type': IC50, Ki)"] == 2
    with pytest.raises(FairfoldError, match="is in nM, but `unit` is uM"):
        read(CHEMBL, **options | {"unit": "uM"})
    assert read(CHEMBL, label="pchembl_value", **REGRESSION).labels.values.tolist() == [[8], [6]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (column(1.5, "10 nM"), REGRESSION | {"label": "x"}, "m.csv, line 3: .*'10 nM'"),
        (column(850.5, ">10,000"), REGRESSION | {"label": "x"}, "line 3: .*could be 10000"),
        (column(">1", "NA"), REGRESSION | {"label": "x"}, "`x` holds no label"),
        (column(-1, -2, 3), REGRESSION | {"scale": "log10"}, "line 2: like most"),
        (column(0.1, 0.2, 0.3), {}, "measurements.*`task_type: regression`"),
        (column(0, 0.2), {"label": ["x"]}, "line 3: .*`task_type: regression`"),
        (column(0, -1, 1), {"label": ["x"]}, "line 3: `x` is -1"),
        (column(0, 1), {"label": ["x", "X"]}, "twice"),
        ("smiles\nCC\nCO\n", REGRESSION, "no column for regression"),
        (column(0, 1), {"label": "x", "split_by": {"column": "x"}}, "both"),
        (column(0, 1), {"ignore": ["x"]}, "`ignore` only takes effect"),
        (column(0, 1), {"split_by": {"folder": True}}, "only OGB's layout"),
        ("t # 0 a\nv 0 C\n", {"split_by": {"column": "x"}}, "needs a table"),
        ("t # 0 a\nv 0 C\n", {"split_by": "ogb_scaffold"}, "need SMILES"),
        ("t # 0 a\nv 0 C\n", {"replicates": "mean"}, "`replicates` is for"),
    ],
)
def test_faults(text, options, message):
    with pytest.raises(FairfoldError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (REGRESSION | {"classes": [0, 1]}, "`classes` is for classification"),
        (REGRESSION | {"threshold": 1}, "Leave either out"),
        ({"task_type": "classification", "label": ["a", "b"]}, "takes one `label`"),
        ({"label": []}, "no column"),
        ({"scale": "log10"}, "`scale` is for measurements"),
        (REGRESSION | {"scale": "p"}, "needs the `unit`"),
        (REGRESSION | {"scale": "log10", "unit": "nM"}, "`unit` only"),
        ({"atom_features": "ogb", "aromatic": False}, "always reads aromatic"),
    ],
)
def test_options_that_cannot_take_effect_are_refused_before_a_file_is_read(options, message):
    Path("empty").touch()
    with pytest.raises(FairfoldError, match=message):
        write_study("s", {"d": {"path": "empty", **options}}, ["profile"], {})


def test_facts():
    as_smiles(pd.DataFrame(NUMBERS, columns=["a", "b"]))
    facts = GraphTask().read(Path("data"), {"label": "*", **REGRESSION}).facts
    assert (facts["endpoints"], facts["missing_labels"]) == (2, 3)
    assert facts["label_counts"] == {"a": 3, "b": 2}
    rows = [" ".join(line.split()) for line in describe(facts).splitlines()[-3:]]
    assert rows == ["endpoint labels range", "a 3 -1.5 to 0.7", "b 2 7 to 9.25"]
    facts = GraphTask().read(Path("data"), {"label": "*", "threshold": 0.5}).facts
    assert facts["positives"] == {"a at least 0.5": 1, "b at least 0.5": 2}
