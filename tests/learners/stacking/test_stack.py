"""The meta-learner, through its Python interface."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

from fairfold.data.scaling import scaled
from fairfold.learners.stacking.inner_folds import assign_folds, missing_classes
from fairfold.stacking import StackedClassifier
from networks import homophilous

FEATURES, CODES, LINKS = homophilous(300)
HIDDEN = np.arange(300) >= 210
LABELS = np.where(HIDDEN, -1, CODES)


def accuracy(model):
    return (model.transduction_ == CODES)[HIDDEN].mean()


class Memoriser(ClassifierMixin, BaseEstimator):
    """Predicts class 1 for just the instances that it trained on. Feature 0 is their id."""

    given = []

    def fit(self, features, codes):
        self.classes_, self.ids_ = np.unique(codes), features[:, 0]
        return self

    def predict(self, features):
        self.given.append(features[:, 1:])
        return np.isin(features[:, 0], self.ids_).astype(int)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 20])
def test_no_stacked_feature_comes_from_a_model_that_trained_on_the_predicted_instance(groups):
    def neighbours_trained_on(**settings):
        Memoriser.given.clear()
        model = StackedClassifier(Memoriser(), template="COUNT both", depth=3, **settings)
        model.fit(np.arange(300)[:, None], np.where(HIDDEN, -1, CODES % 2), LINKS, groups=groups)
        counts = np.concatenate([given for given in Memoriser.given if given.size])
        assert counts.sum(axis=1).min() > 0
        return counts[:, 1].sum()

    assert neighbours_trained_on() == 0
    assert neighbours_trained_on(known_labels=True) > 0


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_it_agrees_with_the_method_written_out_in_scikit_learn(classes, form):
    codes, links = CODES % classes, LINKS.toarray().astype(bool) & ~np.eye(300, dtype=bool)
    base = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000)
    inner = PredefinedSplit(assign_folds(codes[~HIDDEN], None, 5, seed=0))
    extended, fitted = FEATURES, []

    def extend(predicted):
        one_hot = np.eye(classes)[predicted]
        return np.hstack((FEATURES, links @ one_hot, links.T @ one_hot))

    for _ in range(3):
        fitted.append(clone(base).fit(extended[~HIDDEN], codes[~HIDDEN]))
        expected, predicted = fitted[-1].predict_proba(extended), fitted[-1].predict(extended)
        predicted[~HIDDEN] = cross_val_predict(base, extended[~HIDDEN], codes[~HIDDEN], cv=inner)
        extended = extend(predicted)
    model = StackedClassifier(base, depth=2).fit(form(FEATURES), np.where(HIDDEN, -1, codes), LINKS)
    np.testing.assert_allclose(model.label_distributions_, expected, atol=1e-5)

    afresh = fitted[2].predict(extend(fitted[1].predict(extend(fitted[0].predict(FEATURES)))))
    assert model.predict(form(FEATURES), LINKS).tolist() == afresh.tolist()


@pytest.mark.parametrize(
    "base",
    [
        None,
        RandomForestClassifier(20, random_state=0),
        GaussianNB(),  # It takes no sparse matrix.
        make_pipeline(MaxAbsScaler(), LinearSVC()),  # It gives no probabilities.
    ],
)
def test_any_classifier_gains_from_the_links(base):
    local, stacked = (
        StackedClassifier(base, depth=depth).fit(sparse.csr_array(FEATURES), LABELS, LINKS)
        for depth in (0, 1)
    )
    assert accuracy(stacked) > accuracy(local) + 0.1


def test_it_predicts_another_network_with_typed_links_and_named_classes():
    names = np.array(["ant", "bee", "cat"])
    labels = [None if hidden else name for name, hidden in zip(names[CODES], HIDDEN, strict=True)]
    noise = sparse.random_array((300, 300), density=0.01, rng=0)
    model = clone(StackedClassifier(template="AVERAGE ON likes both"))
    model.fit(FEATURES, labels, {"noise": noise, "likes": LINKS})
    features, codes, links = homophilous(90, seed=1)
    assert (model.predict(features, {"likes": links}) == names[codes]).mean() > 0.85
    with pytest.raises(ValueError, match="unknown link type 'likes'"):
        model.predict(features, links)


def test_self_links_weights_and_repeats_change_nothing():
    plain, messy = (
        StackedClassifier(known_labels=True).fit(FEATURES, LABELS, links).label_distributions_
        for links in (LINKS, 3 * LINKS + sparse.eye_array(300))
    )
    assert (plain == messy).all()


@pytest.mark.parametrize("base", [None, GaussianNB()])
@pytest.mark.parametrize("others", [1, 2])
def test_a_class_may_be_missing_from_an_inner_fold(base, others):
    codes = np.array([0, *(1 + np.arange(299) % others)])
    assert missing_classes(codes, assign_folds(codes, None, 5, seed=0)) == 1
    model = StackedClassifier(base, depth=2).fit(FEATURES, codes, LINKS)
    assert model.label_distributions_.shape == (300, 1 + others)
    np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1)


def test_labels_alone_can_spread_over_a_network_without_features():
    assert accuracy(StackedClassifier(known_labels=True).fit(FEATURES[:, :0], LABELS, LINKS)) > 0.9


def test_inner_folds_keep_groups_whole_or_balance_the_classes():
    groups = np.arange(300) // 7
    inner_folds = assign_folds(CODES, groups, 5, seed=0)
    assert len(set(zip(groups, inner_folds, strict=True))) == len(set(groups))
    assert set(inner_folds) == set(range(5))
    assert (np.bincount(3 * assign_folds(CODES, np.zeros(300), 5, seed=0) + CODES) == 20).all()


def test_scales_are_fitted_on_the_training_nodes():
    nan = np.nan
    columns = [[1, 0, 1, 0, 1], [0, 0, -4, nan, 8], [1990, 2010, nan, 2000, 3000], [7, 7, 7, 7, 9]]
    found = scaled(sparse.csr_array(np.transpose(columns)), training=np.arange(4))
    spread = np.std([1990, 2010, 2000])
    expected = [columns[0], [0, 0, -1, 0, 2], np.array([-10, 10, 0, 0, 1000]) / spread, [0] * 5]
    np.testing.assert_allclose(found.toarray().T, expected)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"depth": -1}, {}, "`depth` must be"),
        ({"inner_folds": 1}, {}, "`inner_folds` must be"),
        ({}, {"links": LINKS[:10]}, r"shape \(10, 300\), not \(300, 300\)"),
        ({}, {"labels": CODES[:10]}, "one entry for each of the 300"),
        ({}, {"labels": np.full(300, np.nan)}, "two classes or more"),
        ({}, {"labels": 2 * (CODES % 2) - 1}, "-1 means unlabelled"),
    ],
)
def test_bad_arguments_are_explained(settings, arguments, message):
    given = {"features": FEATURES, "labels": LABELS, "links": LINKS} | arguments
    with pytest.raises(ValueError, match=message):
        StackedClassifier(**settings).fit(**given)


@pytest.mark.parametrize("names", [[1, 2, 3], ["b", "c", "a"]])
def test_class_weights_are_for_the_users_own_labels(names):
    labels, base = np.array(names)[CODES % 3], LogisticRegression(class_weight={names[0]: 30})
    model = StackedClassifier(base, depth=0).fit(FEATURES, labels, LINKS)
    expected = clone(base).fit(FEATURES, labels).predict_proba(FEATURES)
    assert model.label_distributions_ == pytest.approx(expected, abs=1e-6)


def test_what_marks_an_unlabelled_instance():
    def classes(labels, **settings):
        return StackedClassifier(**settings).fit(FEATURES, labels, LINKS).classes_.tolist()

    assert classes(np.array(["a", "b", -1] * 100)) == ["a", "b"]
    assert classes([-1, 0, 1] * 100) == [0, 1]
    assert classes([-1, 0, 1, None] * 75, unlabelled=None) == [-1, 0, 1]
    for settings, labels in (({}, FEATURES[:, 0]), ({"base": LinearRegression()}, LABELS)):
        with pytest.raises(ValueError, match=r"continuous|classifier"):
            classes(labels, **settings)


def test_only_training_nodes_decide_the_scale():
    column, training = np.array([[1.0], [1], [0], [1], [1]]), np.arange(4)
    for value in (2, np.nan):
        column[4] = value
        result = scaled(sparse.csr_array(column), training).toarray().ravel()
        assert result.tolist() == [1, 1, 0, 1, np.nan_to_num(value)]
