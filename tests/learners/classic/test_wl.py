"""The Weisfeiler-Lehman kernels and their SVM, against GraKeL, brute force and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy.optimize import linear_sum_assignment
from sklearn.svm import SVC

from fairfold.core.endpoints import ByEndpoint
from fairfold.core.learner import Fold, Inputs, Labelled
from fairfold.data.algorithms import wl_kernel
from fairfold.data.algorithms.wl_features import Subtrees
from fairfold.data.algorithms.wl_kernel import Similarity
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError
from fairfold.learners.classic.svm import Svm
from fairfold.learners.classic.wl import AssignmentSvm, SubtreeSvm
from samples import any_graphs, graph_data, rings_and_trees


def fold_of(classes, size):
    """Return a fold that trains on the first `size` units, and validates on the rest."""
    labels, units = Labels.of([[str(name)] for name in classes]), np.arange(len(classes))
    return Fold(*(Labelled(part, labels.take(part)) for part in np.split(units, [size])))


@pytest.mark.parametrize("height", [1, 4])
@pytest.mark.parametrize("name", ["WeisfeilerLehman", "WeisfeilerLehmanOptimalAssignment"])
def test_the_kernels_are_those_of_grakel(name, height):
    grakel = pytest.importorskip("grakel", reason="GraKeL needs a Python below 3.13")
    graphs, _ = rings_and_trees(30)
    theirs = [[{n: list(g[n]) for n in g}, dict(g.nodes(data="label"))] for g in graphs]
    expected = getattr(grakel, name)(n_iter=height, normalize=True).fit_transform(theirs)
    found = Similarity.of(graph_data(graphs), height, name.endswith("Assignment"))
    np.testing.assert_allclose(found.matrix, expected, atol=1e-6)


def tree(graph, node, depth):
    """Return the unfolding tree of a node, in a canonical form."""
    if not depth:
        return graph.nodes[node]["label"]
    return tree(graph, node, depth - 1), sorted(tree(graph, n, depth - 1) for n in graph[node])


def by_definition(one, other, assignment):
    """Return the kernel of two graphs, summed over all pairs of nodes or over the best matching."""
    alike = np.zeros((len(one), len(other)))
    for u, v in np.ndindex(alike.shape):
        alike[u, v] = sum(tree(one, u, depth) == tree(other, v, depth) for depth in range(3))
    return (alike[linear_sum_assignment(alike, maximize=True)] if assignment else alike).sum()


@given(any_graphs(most=3, largest=5), any_graphs(most=3, largest=5))
def test_the_kernel_between_two_data_sets_follows_the_definition(ours, theirs):
    data, others = graph_data(ours), Subtrees.of(graph_data(theirs), 2)
    for assignment in (False, True):
        raw = [[by_definition(g, h, assignment) for h in theirs] for g in ours]
        own = ([by_definition(g, g, assignment) or 1 for g in part] for part in (ours, theirs))
        found = Similarity.of(data, 2, assignment).to_others(np.arange(len(ours)), others)
        np.testing.assert_allclose(found, raw / np.sqrt(np.outer(*own)), atol=1e-6)


def test_degree_features_equal_constant_features_after_one_round():
    graphs, _ = rings_and_trees(12)
    constant = Subtrees.of(graph_data(graphs, ["constant"]), 3).counts.toarray()[:, 1:]
    degree = Subtrees.of(graph_data(graphs, ["degree"]), 2).counts.toarray()
    assert sorted(constant.T.tolist()) == sorted(degree.T.tolist())


def svm_of(kernel, fold, cost):
    [svm] = ByEndpoint.fit(fold, lambda problem: Svm.fit(kernel, problem, cost))
    return svm


@pytest.mark.parametrize("present", [[0, 3], [0, 1, 2, 3], [0, 2, 3]])
def test_the_arrays_decide_as_scikit_learn_does(present):
    rng = np.random.default_rng(0)
    codes = np.append(rng.choice(present, 80), [0, 1, 2, 3] * 5)
    rows = rng.normal(size=(100, 4)) + 2 * np.eye(4)[codes]
    kernel, fold = rows @ rows.T, replace(fold_of(codes, 80), weights=(3, 1, 1, 0.5))
    svm = svm_of(kernel[:80, :80].copy(), fold, 0.5)
    stock = SVC(C=0.5, kernel="linear", decision_function_shape="ovo")
    stock.fit(rows[:80], codes[:80], sample_weight=fold.target_weights)
    scores = svm.scores(kernel[80:, svm.support])
    expected = stock.decision_function(rows[80:]).reshape(20, -1)
    np.testing.assert_allclose(scores, -expected if len(present) == 2 else expected, atol=0.01)
    found = svm.probabilities(kernel[80:, svm.support])
    assert np.flatnonzero(found.any(axis=0)).tolist() == present
    assert (found.argmax(axis=1) == stock.predict(rows[80:])).mean() >= 0.95


def test_a_single_class_is_certain():
    svm = svm_of(np.eye(3), fold_of("bbba", 3), 1)
    assert svm.probabilities(np.empty((2, 0))).tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("learner", [SubtreeSvm(), AssignmentSvm()])
def test_predictions_are_the_same_in_another_file_and_without_a_kept_matrix(learner, monkeypatch):
    graphs, classes = rings_and_trees()
    point, fold = {"height": 2, "cost": 10}, fold_of(classes, 30)

    def inputs(graphs):
        return Inputs(data := graph_data(graphs), learner.prepare(data, learner.needs(point)))

    kept = inputs(graphs)
    model = learner.fit(kept, fold, point, 0)
    expected = learner.predict(model, kept, np.arange(30, 40))
    assert (expected.argmax(axis=1) == fold.validation.labels.codes).mean() >= 0.8
    loaded = learner.load(learner.save(model))
    unseen = learner.predict_unseen(loaded, inputs(graphs[:29:-1]), np.arange(10))
    np.testing.assert_allclose(unseen[::-1], expected)

    monkeypatch.setattr(wl_kernel, "_MOST_KEPT", 39)
    monkeypatch.setattr(wl_kernel, "_ROWS", 7)
    large = inputs(graphs)
    assert "matrix" not in large.prepared.arrays
    found = learner.predict(learner.fit(large, fold, point, 0), large, np.arange(30, 40))
    np.testing.assert_allclose(found, expected)


def test_a_kernel_that_cannot_fit_is_refused_before_it_is_made():
    data, learner = graph_data(rings_and_trees(4)[0]), SubtreeSvm()
    many = Labelled(np.zeros(3_000_000, int), Labels.of([["a"]]))
    inputs = Inputs(data, learner.prepare(data, {"height": 1}))
    with pytest.raises(FairfoldError, match=r"3,000,000 training graphs takes 100,582\.8 GiB"):
        learner.fit(inputs, Fold(many, many), {"cost": 1}, 0)


def test_a_model_of_many_classes_grows_with_their_number_and_an_old_one_decides_alike():
    rng, classes = np.random.default_rng(0), 30
    rows = rng.normal(size=(100, 5))
    kernel = rows @ rows.T
    svm = svm_of(kernel[:90, :90].copy(), fold_of(np.arange(100) % classes, 90), 1)
    assert svm.coefficients.shape == (len(svm.support), classes - 1)
    # Release 0.1.0 saved a column for each pair of classes.
    by_pair = svm.scores(np.eye(len(svm.support))) - svm.intercepts
    old, new = Svm(svm.support, by_pair, svm.intercepts, svm.seen), Svm(**svm.arrays())
    test = kernel[90:, svm.support]
    np.testing.assert_allclose(old.probabilities(test), new.probabilities(test))


def test_the_estimate_counts_the_kernel_matrix():
    graphs, classes = rings_and_trees()
    data, fold = graph_data(graphs), fold_of(classes, 30)
    picks = np.arange(72_000) % 30
    many = Labelled(fold.train.units[picks], fold.train.labels.take(picks))
    [cost] = SubtreeSvm().estimate(data, "cpu", Fold(many, many), [[{"height": 1, "cost": 1}]])
    assert cost.memory / 2**30 == pytest.approx(57.9, abs=0.1)
