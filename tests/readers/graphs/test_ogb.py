"""OGB's raw layout, and new molecules for models that know its features or stereochemistry."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rdkit import Chem

from fairfold.cli.inspect import task_of
from fairfold.errors import FairfoldError
from fairfold.readers.graphs.detect import read_graphs
from fairfold.tasks.graphs import GraphTask

FILES = {
    "raw/num-node-list": "2\n1\n3\n",
    "raw/num-edge-list": "1\n0\n2\n",
    "raw/edge": "0,1\n2,1\n0,2\n",
    "raw/node-feat": "5,0\n7,1\n5,0\n6,1\n5,1\n5,0\n",
    "raw/edge-feat": "0.5\n1\n2\n",
    "raw/graph-label": "1.0,\n,\n0.0,1.0\n",
    "split/time/train": "2\n",
    "split/time/valid": "",
    "split/time/test": "0\n",
}
ARRAYS = ("node_offsets", "arc_offsets", "neighbours", "node_labels", "edge_labels")
TASK = GraphTask()


def folder(changes=()):
    for name, text in (FILES | dict(changes)).items():
        if text is not None:
            (path := Path(f"d/set/{name}.csv.gz")).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(text.encode()))
    return Path("d")


@pytest.mark.parametrize("root", [".", "set"])
def test_the_layout(root):
    found = read_graphs(folder() / root, task_type="multilabel", split_by={"folder": True})
    assert task_of("d") == "graphs"
    graphs = found.graphs
    assert (graphs.neighbours.tolist(), graphs.degrees.tolist()) == (
        [1, 0, 5, 5, 3, 4],
        [1, 1, 0, 1, 1, 2],
    )
    assert graphs.node_labels.T.tolist() == [[5, 7, 5, 6, 5, 5], [0, 1, 0, 1, 1, 0]]
    assert graphs.edge_attributes[:, 0].tolist() == [0.5, 0.5, 2, 1, 2, 1]
    assert (graphs.node_attributes.shape[1], graphs.edge_labels.shape[1]) == (0, 0)
    assert_array_equal(found.labels.values, [[1, np.nan], [0, 1]])
    assert (found.labels.offsets.tolist(), found.split_keys) == (
        [0, 1, 1, 2],
        ["test", "", "train"],
    )


@pytest.mark.parametrize("text", ["2.5\n\n7\n", '2.5\n""\n7\n\n', "2.5\nnan\n7"])
def test_an_empty_line_is_a_missing_label(text):
    labels = read_graphs(folder({"raw/graph-label": text}), task_type="regression").labels
    assert (labels.values.tolist(), labels.offsets.tolist()) == ([[2.5], [7]], [0, 1, 1, 2])


def test_the_mapping_names_endpoints_and_molecules():
    path = folder({"mapping/mol": "a,b,smiles,mol_id\n1,,OC,x\n,,C,y\n0,1,NCC,z\n"})
    found = read_graphs(path, label="a")
    assert (found.labels.classes, found.ids) == (("0.0", "1.0"), ["x", "y", "z"])
    assert found.graphs.smiles == ("CO", "C", "CCN")
    assert read_graphs(path, label="*").labels.classes == ("a", "b")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"raw/edge": "0,1\n2,1\n0,3\n"}, {}, "edge.csv.gz, line 3: .*has 3 nodes"),
        ({"raw/edge": None}, {}, "raw/edge.csv.gz is missing"),
        ({"raw/num-edge-list": "1\n0\n3\n"}, {}, "has 3 rows, but the data has 4 edges"),
        ({"raw/node-feat": "1\n"}, {}, "has 1 row, but the data has 6 nodes"),
        ({"raw/graph-label": "1\n0\n"}, {}, "has 2 rows, but the data has 3 graphs"),
        ({}, {"task_type": "classification"}, "2 endpoints. Give `task_type: multilabel`"),
        ({"split/time/test": "2\n"}, {}, "test.csv.gz, line 1: graph 2 is already in train"),
        ({"split/time/test": "3\n"}, {}, "there is no graph 3"),
        ({"split/size/test": "1\n"}, {}, r"several splits \(size, time\)"),
        ({}, {"split_by": {"folder": "tim"}}, "Did you mean 'time'"),
        ({}, {"split_by": "ogb_scaffold"}, "need the SMILES"),
        ({}, {"salts": "strip"}, "`salts` is for"),
    ],
)
def test_faults(changes, options, message):
    usual = {"task_type": "multilabel", "split_by": {"folder": True}}
    with pytest.raises(FairfoldError, match=message):
        read_graphs(folder(changes), **usual | options)


def unseen(path, training, options):
    """The graphs that a model of the `training` data gets from `path`."""
    reading = TASK.read(training, options)
    features = TASK.features(reading.structure, None, "training")
    layout = TASK.layout(reading.structure, features, options, reading.facts)
    return TASK.read_unseen(path, layout, {}).data.graphs


@pytest.mark.parametrize("options", [{"stereo": True}, {"atom_features": "ogb"}])
def test_new_molecules_are_read_as_in_training_whether_smiles_or_sdf(options):
    smiles = ("C[C@H](N)O", "C[C@@H](N)O", "C/C=C\\c1ccccc1", "C/C=C/c1ccccc1")
    Path("m.smi").write_text("\n".join(smiles))
    with Chem.SDWriter("m.sdf") as writer:
        for text in smiles:
            writer.write(Chem.MolFromSmiles(text))
    trained = read_graphs(Path("m.smi"), **options).graphs
    for name in ("m.smi", "m.sdf"):
        graphs = unseen(Path(name), Path("m.smi"), options)
        assert graphs.smiles == smiles
        assert_array_equal(graphs.edge_labels, trained.edge_labels)
        assert graphs.node_labels.shape[1] == (1 if "stereo" in options else 9)
    with pytest.raises(FairfoldError, match="needs molecules"):
        unseen(folder(), Path("m.smi"), options)


@pytest.mark.parametrize("name", ["esol", "bace", "bbbp"])
def test_a_model_of_an_archive_gets_the_same_graphs_from_smiles(mirror, name):
    path = mirror / f"ogb/{name}.zip"
    with zipfile.ZipFile(path) as archive:
        Path("new.csv.gz").write_bytes(archive.read(f"{name}/mapping/mol.csv.gz"))
    ours = unseen(Path("new.csv.gz"), path, {"label": False})
    theirs = read_graphs(path, label=False).graphs
    for key in ARRAYS:
        assert_array_equal(getattr(ours, key), getattr(theirs, key))
