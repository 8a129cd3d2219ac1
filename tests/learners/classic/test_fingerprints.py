"""Stereochemistry in fingerprints, and the settings that a study may give them."""

from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

from endpoints import molecule_data
from fairfold.core.registry import load_learner
from fairfold.errors import FairfoldError
from fairfold.learners.classic.fingerprint_names import CHIRAL_FINGERPRINTS, FINGERPRINTS
from fairfold.learners.classic.fingerprints import morgan, unfolded
from fairfold.study.load import study_from

ISOMERS = ["CC[C@H](N)C(=O)O", "CC[C@@H](N)C(=O)O", "C/C=C/CO", "C/C=C\\CO"]
SVR, SVC = "sklearn.svm:SVR", "sklearn.svm:SVC"


@pytest.mark.parametrize("chirality", [None, True, False])
def test_bits_are_those_of_rdkit_with_and_without_chirality(chirality):
    generator = GetMorganGenerator(radius=2, fpSize=1024, includeChirality=chirality is not False)
    expected = [generator.GetFingerprintAsNumPy(Chem.MolFromSmiles(s)) for s in ISOMERS]
    found = morgan(molecule_data(ISOMERS, stereo=True).graphs, 2, 1024, False, chirality).toarray()
    np.testing.assert_array_equal(found, expected)
    assert len(np.unique(found, axis=0)) == (2 if chirality is False else 4)


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_the_chiral_fingerprints_are_those_that_tell_enantiomers_apart(name):
    graphs = molecule_data(ISOMERS[:2], stereo=True).graphs
    for chirality in (True, False):
        [counts] = unfolded(graphs, [name], chirality)
        left, right = (counts.take(np.array([unit])).features.tolist() for unit in (0, 1))
        assert left
        assert (left != right) == (chirality and name in CHIRAL_FINGERPRINTS)


@pytest.mark.parametrize(
    ("learner", "point"),
    [
        ("fairfold.learners.classic.morgan:MorganForest", {"radius": 2, "bits": 64}),
        ("fairfold.learners.classic.gp:GaussianProcess", {"fingerprints": "ecfp4"}),
        (SVR, None),
    ],
)
def test_chirality_reaches_the_fingerprints_or_is_refused(learner, point):
    def prepared(chirality, **options):
        given = {"descriptors": f"morgan(chirality={chirality})"}
        needs = load_learner(learner).needs(point | {"chirality": chirality} if point else given)
        found = load_learner(learner).prepare(molecule_data(ISOMERS, **options), needs)
        return [array.tolist() for array in found.arrays.values()]

    assert prepared(True, stereo=True) != prepared(False, stereo=True) == prepared(False)
    with pytest.raises(FairfoldError, match="`stereo: true`"):
        prepared(True)


def study_with(model, task_type="regression", **options):
    Path("m.csv").write_text("smiles,y\nCC,1\nCO,0\n")
    dataset = {"path": "m.csv", "task_type": task_type, **options}
    return study_from({"datasets": {"m": dataset}, "models": {"m": model}})


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({"learner": "gp", "chirality": True}, {}, "needs `stereo: true` for the data set m"),
        ({"learner": SVR, "descriptors": "morgan(chirality=True)"}, {}, "needs `stereo: true`"),
        (
            {"learner": "gp", "chirality": True, "fingerprints": "paths"},
            {"stereo": True},
            "no effect with `fingerprints: paths`",
        ),
        ({"learner": "gp", "fingerprints": "ecfp4+pair"}, {}, "Did you mean 'pairs'"),
        ({"learner": "gp", "fingerprints": "pairs+pairs"}, {}, "given twice"),
        ({"learner": SVR, "descriptors": "morgan(bit=8)"}, {}, "Did you mean 'bits'"),
        ({"learner": SVR, "descriptors": "morgan(bits=0)"}, {}, "a whole number of 1 or more"),
        ({"learner": SVR, "descriptors": "morgan(2)"}, {}, "go by name"),
        ({"learner": SVC}, {}, "SVC is a classifier"),
        ({"learner": SVR}, {"task_type": "classification"}, "SVR is a regressor"),
    ],
)
def test_a_study_is_refused_when_it_loads(model, options, message):
    with pytest.raises(FairfoldError, match=message):
        study_with(model, **options)


def test_the_order_of_fingerprints_is_no_part_of_a_point():
    [cell] = study_with({"learner": "gp", "fingerprints": "pairs + ecfp4"}).cells
    assert cell.grid.values("fingerprints") == ["ecfp4+pairs"]
