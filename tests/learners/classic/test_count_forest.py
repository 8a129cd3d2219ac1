"""The forest for numbers on counts, against brute force and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from fairfold.learners.classic.count_forest import bootstrap, grow


def counts_and_targets(size):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.uniform(0, 1.5, 30) ** 2, (size, 30)) * (np.arange(30) != 7)
    targets = counts[:, :6] @ rng.normal(size=6) + (counts[:, 8] > 1) + rng.normal(0, 0.3, size)
    return counts.astype(np.float32), targets


@pytest.mark.parametrize("min_leaf", [1, 4])
def test_each_node_has_its_mean_and_the_best_split(min_leaf):
    counts, targets = counts_and_targets(70)
    counts[1], counts[2] = counts[0], 0
    draws = bootstrap(70, 2, 0)
    forest = grow(sparse.csr_array(counts), targets, draws, min_leaf, 0, share=1)

    def error(rows, weights):
        mean = np.average(targets[rows], weights=weights[rows])
        return weights[rows] @ (targets[rows] - mean) ** 2

    def check(node, rows, weights):
        mean = np.average(targets[rows], weights=weights[rows])
        assert forest.shares[node, 0] == pytest.approx(mean, abs=1e-5)
        splits = ((rows[c <= k], rows[c > k]) for c in counts[rows].T for k in np.unique(c))
        errors = [
            sum(error(side, weights) for side in split)
            for split in splits
            if min(map(len, split)) >= min_leaf
        ]
        assert bool(errors) == (forest.children[node, 0] >= 0)
        if errors:
            is_right = counts[rows, forest.columns[node]] > forest.thresholds[node]
            sides = rows[~is_right], rows[is_right]
            assert sum(error(side, weights) for side in sides) == pytest.approx(min(errors))
            for child, side in zip(forest.children[node], sides, strict=True):
                check(child, side, weights)

    for root, weights in zip(forest.roots, draws, strict=True):
        assert weights.sum() == 70
        check(root, np.flatnonzero(weights), weights)


def test_it_predicts_nearly_what_scikit_learn_does():
    counts, targets = counts_and_targets(500)
    forest = grow(sparse.csr_array(counts[:300]), targets[:300], bootstrap(300, 100, 0), 1, 0)
    stock = RandomForestRegressor(100, max_features=1 / 3, random_state=0)
    expected = stock.fit(counts[:300], targets[:300]).predict(counts[300:])
    found = forest.means(counts[300:])[:, 0]
    assert np.corrcoef(found, expected)[0, 1] > 0.97
    assert np.std(found - targets[300:]) < 1.05 * np.std(expected - targets[300:])


def test_the_seed_picks_the_splits_that_are_tried():
    counts, targets = counts_and_targets(60)
    forests = [grow(sparse.csr_array(counts), targets, np.ones((1, 60)), 1, s) for s in (0, 0, 1)]
    first, again, other = (forest.columns.tolist() for forest in forests)
    assert first == again != other


def test_rows_without_counts_get_the_mean():
    forest = grow(sparse.csr_array((3, 5), dtype=np.float32), np.arange(3), np.ones((1, 3)), 1, 0)
    assert forest.means(np.ones((1, 5))).tolist() == [[1]]
