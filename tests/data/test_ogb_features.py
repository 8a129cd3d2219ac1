"""OGB's features and scaffolds, against OGB's own code and RDKit's."""

import csv
import gzip

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from fairfold.data import chemistry
from fairfold.data.ogb_features import ogb_graph
from ogb_oracle import ogb_module

SMILES = [
    "C",
    "[Na+].[Cl-]",
    "Cl[C@H](/C=C/C)Br",
    "Cl[C@@H](/C=C\\C)Br",
    "C[C@H](C)O",
    "[2H]C([2H])([H])c1ccccc1",
    "[CH2]C#N",
    "*c1cc[nH]c1",
    "FS(F)(F)(F)(F)F",
    "[U+6]",
    "C1=CC=CC=C1C[C@@H]1CCC[C@H](C)N1.Cl",
    "O=C1CC/C(=C\\c2ccccn2)C1",
]


def as_written(smiles):
    return Chem.MolFromSmiles(smiles, sanitize=False)


def check(smiles):
    ours, theirs = ogb_graph(as_written(smiles)), ogb_module("utils.mol").smiles2graph(smiles)
    assert np.array_equal(ours.atoms, theirs["node_feat"]), smiles
    assert np.array_equal(ours.ends, theirs["edge_index"].T[::2]), smiles
    assert np.array_equal(ours.bonds, theirs["edge_feat"][::2]), smiles
    scaffold = MurckoScaffoldSmiles(smiles, includeChirality=True)
    assert chemistry.ogb_scaffold(as_written(smiles)) == scaffold
    assert chemistry.canonical(as_written(smiles)) == Chem.CanonSmiles(smiles)


@pytest.mark.parametrize("smiles", SMILES)
def test_features_and_scaffolds_equal_ogbs(smiles):
    check(smiles)


def test_they_do_on_drugs_too(mirror):
    with gzip.open(mirror / "molecules/sider.csv.gz", "rt") as file:
        for row in list(csv.DictReader(file))[::10]:
            check(row["smiles"])


def test_a_molecule_with_a_bad_valence_is_still_perceived():
    written = as_written("C1=CC=CC=C1N(C)(C)(C)C")
    assert ogb_graph(written).atoms[:, 7].tolist() == [1] * 6 + [0] * 5
    assert chemistry.ogb_scaffold(written) == "c1ccccc1"


def test_without_stereochemistry_isomers_and_isotopologues_share_a_smiles():
    spellings = ["C[C@H](N)O", "C[C@@H](N)O", "[2H]C([2H])C(N)O"]
    assert {chemistry.canonical(as_written(s), stereo=False) for s in spellings} == {"CC(N)O"}
