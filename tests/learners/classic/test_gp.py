"""The Gaussian process and its kernel, against scikit-learn, RDKit and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem.rdFingerprintGenerator import GetAtomPairGenerator, GetMorganGenerator
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, WhiteKernel
from sklearn.linear_model import LogisticRegression

from endpoints import SMILES, labelled_for, sample_of
from fairfold.contract.checks import Subject, checks_for
from fairfold.core.learner import Fold, Labelled
from fairfold.data.labels import TargetKind, Values
from fairfold.errors import FairfoldError
from fairfold.learners.classic.fingerprints import Counts
from fairfold.learners.classic.gp import GaussianProcess
from fairfold.learners.classic.minmax import MinMax
from fairfold.learners.classic.posterior import fit_link
from fairfold.study.model_definitions import shipped_models

FIXED_DOT = DotProduct(0, "fixed")


def subject_of(kind, noise):
    point = {"fingerprints": "ecfp4+pairs", "noise": noise}
    return Subject(GaussianProcess(), "graphs", point, sample_of(kind))


@pytest.fixture(scope="module")
def rows():
    """Vectors whose dot products are the mean of RDKit's two Tanimoto similarities of counts."""
    kernel = 0
    for generator in (GetMorganGenerator(2), GetAtomPairGenerator()):
        found = [generator.GetSparseCountFingerprint(Chem.MolFromSmiles(s)) for s in SMILES]
        kernel += np.array([DataStructs.BulkTanimotoSimilarity(one, found) for one in found]) / 2
    values, vectors = np.linalg.eigh(kernel)
    return vectors * np.sqrt(values.clip(min=0))


def test_the_kernel_is_its_definition_for_common_rare_and_unseen_features():
    rng = np.random.default_rng(0)
    dense = rng.poisson(rng.uniform(0, 1.3, 80) ** 5, (60, 80))
    dense[[0, 50]], dense[:40, :5], dense[45:, :9] = 0, 0, 7
    names = rng.integers(2**64, size=80, dtype=np.uint64)
    counts = Counts.of([(names[row > 0], row[row > 0]) for row in dense])
    found = MinMax(counts.take(np.arange(40))).to(counts)
    least, most = (pick(dense[:, None], dense[:40]).sum(2) for pick in (np.minimum, np.maximum))
    np.testing.assert_allclose(found, least / most.clip(min=1), atol=1e-7)


def test_each_endpoint_has_the_posterior_mean_of_scikit_learn(rows):
    subject = subject_of("regression", 0.2)
    for endpoint in (0, 1):
        units, values = labelled_for(sample_of("regression"), endpoint)
        stock = GaussianProcessRegressor(FIXED_DOT, alpha=0.2, normalize_y=True)
        expected = stock.fit(rows[units], values).predict(rows[subject.test])
        np.testing.assert_allclose(subject.predict(subject.model)[:, endpoint], expected, atol=1e-5)


def test_the_noise_is_that_which_scikit_learn_finds_likeliest(rows):
    subject = subject_of("regression", "auto")
    units, rng = subject.fold.train.units, np.random.default_rng(0)
    values = rows[units] @ rng.normal(size=len(rows)) + rng.normal(0, 0.5, len(units))
    labels = Values.of_rows(TargetKind.REGRESSION, ["y"], values)
    subject.fold = replace(subject.fold, train=Labelled(units, labels))
    stock = GaussianProcessRegressor(ConstantKernel() * FIXED_DOT + WhiteKernel(), normalize_y=True)
    signal, noise = np.exp(stock.fit(rows[units], values).kernel_.theta)
    assert subject.model.parts.parts[0].posterior.noise == pytest.approx(noise / signal, rel=0.1)


def test_classes_are_calibrated_on_models_that_each_lack_one_molecule(rows):
    subject = subject_of("classification", 0.2)
    train, stock = subject.fold.train, GaussianProcessRegressor(FIXED_DOT, alpha=0.2)
    known, one_hot = rows[train.units], np.eye(3)[train.labels.codes]
    centred = one_hot - one_hot.mean(axis=0)
    left_out = [
        stock.fit(np.delete(known, at, 0), np.delete(centred, at, 0)).predict(known[[at]])
        for at in range(len(known))
    ]
    slope, biases = fit_link(np.vstack(left_out), one_hot, None)
    scores = slope * stock.fit(known, centred).predict(rows[subject.test]) + biases
    np.testing.assert_allclose(subject.predict(subject.model), softmax(scores, axis=1), atol=1e-4)


def test_the_link_of_two_classes_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    score, weights = rng.normal(0, 0.3, 3000), rng.uniform(1, 3, 3000)
    codes = (rng.logistic(size=3000) < 6 * score - 1).astype(int)
    slope, biases = fit_link(np.c_[-score, score], np.eye(2)[codes], weights)
    stock = LogisticRegression(C=1e9, tol=1e-9).fit(score[:, None], codes, weights)
    expected = stock.coef_.item(), stock.intercept_.item()
    assert (2 * slope, biases[1] - biases[0]) == pytest.approx(expected, rel=0.01)


def test_a_heavier_class_is_predicted_more():
    subject, shares = subject_of("classification", "auto"), []
    for weight in (0.05, 20):
        subject.fold = replace(subject.fold, weights=(weight, 1, 1))
        shares.append(subject.predict(subject.fit())[:, 0].mean())
    assert shares[1] > shares[0] + 0.1


def test_the_default_keeps_the_contract_on_odd_graphs():
    subject = Subject(GaussianProcess(), "graphs", shipped_models()["gp"].grid().points()[0])
    for check in checks_for(subject.labels.kind):
        check(subject)


def test_too_many_molecules_are_refused_before_the_kernel_is_made():
    subject = subject_of("regression", 0.2)
    many = Labelled(np.zeros(300_000, int), subject.labels)
    subject.fold = Fold(many, many)
    with pytest.raises(FairfoldError, match=r"at most 15,000 molecules\. These 300,000 would take"):
        subject.fit()
