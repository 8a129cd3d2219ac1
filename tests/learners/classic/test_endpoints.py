"""The classic learners on measurements and binary endpoints, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.svm import SVC, SVR

from endpoints import SMILES, labelled_for, molecule_data, sample_of
from fairfold.contract import checks
from fairfold.contract.checks import Subject
from fairfold.core.registry import load_learner
from fairfold.data.algorithms.wl_kernel import Similarity
from fairfold.errors import FairfoldError
from fairfold.learners.classic.fingerprints import morgan
from fairfold.learners.classic.profile import _rows
from fairfold.study.model_definitions import shipped_models

MODELS = ["morgan", "profile", "wl", "wl-oa", "gp", "estimator"]
KINDS = ["regression", "multilabel"]
BITS = "morgan(bits=128, counts=False)"


def subject_of(model, kind, unit=1.0, **settings):
    if model == "estimator":
        learner = "sklearn.svm:SVR" if kind == "regression" else "sklearn.svm:SVC"
        point = {"descriptors": BITS}
    else:
        definition = shipped_models()[model]
        learner, point = definition.learner, definition.grid("small").points()[0]
        point |= {"trees": 8} if "trees" in point else {}
    return Subject(load_learner(learner), "graphs", point | settings, sample_of(kind, unit))


def assert_as_stock(subject, stock):
    """`stock` predicts the test units from the units and the labels of one endpoint."""
    sample = sample_of(subject.labels.kind)
    expected = np.column_stack([stock(*labelled_for(sample, endpoint)) for endpoint in (0, 1)])
    np.testing.assert_allclose(subject.predict(subject.model)[:, :2], expected, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS)
def test_a_model_learns_what_it_can_and_predicts_alike_when_saved(model, kind):
    subject = subject_of(model, kind)
    [fit] = subject.learner.fit_group(
        subject.inputs(subject.data), subject.fold, [subject.point], 0
    )
    assert fit.report.meta["constant_endpoints"] == "constant, empty"
    assert subject.learner.without_validation(subject.point, fit.report.meta) == subject.point
    found, truth = subject.predict(subject.model), subject.labels.values[subject.test]
    assert (found[:, 2:] == (1, 0 if kind == "regression" else 0.5)).all()
    assert np.corrcoef(found[:, 0], truth[:, 0])[0, 1] > 0.2
    checks.saves_and_loads(subject)
    checks.same_seed_gives_the_same_result(subject)
    checks.ignores_batch_composition(subject)
    unseen = subject.inputs(molecule_data([SMILES[unit] for unit in subject.test]))
    loaded = subject.learner.load(subject.learner.save(subject.model))
    again = subject.learner.predict_unseen(loaded, unseen, np.arange(len(found)))
    np.testing.assert_allclose(again, found, atol=1e-5)


@pytest.mark.parametrize("model", MODELS[:-1])
def test_the_unit_of_a_measurement_does_not_matter(model):
    plain, molar = (subject_of(model, "regression", unit) for unit in (1.0, 2.0**-30))
    np.testing.assert_allclose(molar.predict(molar.model) * 2**30, plain.predict(plain.model))


def test_morgan_has_a_classifier_for_each_binary_endpoint():
    subject = subject_of("morgan", "multilabel")
    rows, stock = morgan(subject.data.graphs, radius=1), RandomForestClassifier(8, random_state=7)
    assert_as_stock(
        subject, lambda units, y: stock.fit(rows[units], y).predict_proba(rows[subject.test])[:, 1]
    )


def test_profile_has_a_regressor_for_each_measurement():
    subject = subject_of("profile", "regression")
    prepared = subject.inputs(subject.data).prepared
    rows = _rows(prepared, np.arange(len(SMILES)), subject.model.vocabulary)

    def stock(units, y):
        forest = ExtraTreesRegressor(8, max_features="sqrt", random_state=7)
        forest.fit(rows[units], (y - y.mean()) / y.std())
        return y.mean() + y.std() * forest.predict(rows[subject.test])

    assert_as_stock(subject, stock)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["wl", "wl-oa"])
def test_the_kernels_have_a_machine_for_each_endpoint(model, kind):
    subject = subject_of(model, kind, cost=3)
    kernel = Similarity.of(subject.data, 3, model == "wl-oa").matrix.astype(float)

    def stock(units, y):
        train, test = kernel[np.ix_(units, units)], kernel[np.ix_(subject.test, units)]
        if kind == "multilabel":
            scores = SVC(C=3, kernel="precomputed").fit(train, y).decision_function(test)
            return 1 / (1 + np.exp(-2 * scores))
        svr = SVR(C=3, kernel="precomputed").fit(train, (y - y.mean()) / y.std())
        return y.mean() + y.std() * svr.predict(test)

    assert_as_stock(subject, stock)


def test_a_users_regressor_gets_the_measurements_as_they_are():
    subject = subject_of("estimator", "regression", C=10)
    rows = morgan(subject.data.graphs, bits=128).toarray() > 0
    assert_as_stock(
        subject, lambda units, y: SVR(C=10).fit(rows[units], y).predict(rows[subject.test])
    )


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("SVC", "regression", "SVC is a classifier"),
        ("SVR", "multilabel", "SVR is a regressor"),
        ("SVR", "classification", "SVR is a regressor"),
    ],
)
def test_an_estimator_of_the_other_kind_is_refused(name, kind, message):
    with pytest.raises(FairfoldError, match=message):
        Subject(load_learner(f"sklearn.svm:{name}"), "graphs", {}, sample_of(kind)).fit()


def test_class_weights_are_not_dropped_in_silence():
    subject = subject_of("wl", "multilabel")
    subject.fold = replace(subject.fold, weights=(1, 2, 1, 1))
    with pytest.raises(FairfoldError, match="`class_weights` is for classes"):
        subject.fit()
