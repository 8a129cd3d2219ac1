"""A random forest for numbers, grown on sparse counts such as fingerprints.

Each possible split, "this column is at least k", is a mark that few rows have. A node tallies its
rows' marks, and its larger child inherits the tally minus the rows of the smaller one. So trying a
third of the splits costs less than scikit-learn takes for a few dozen columns.
"""

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.data.ragged import offsets_of, owners_of
from fairfold.jit import kernel
from fairfold.learners.classic.forest import Forest

_TRIED_SHARE = 1 / 3
"""The chance that a node tries a split. It is Breiman's share of the columns for regression."""


def grow(
    counts: sparse.csr_array,
    targets: Array,
    draws: Array,
    min_leaf: int,
    seed: int,
    share: float = _TRIED_SHARE,
) -> Forest:
    """Grow a tree for each row of `draws`, which has its sample's copies of each row of counts.

    A node takes the split that lowers the squared error most, among a random `share` of those that
    leave `min_leaf` distinct rows on each side. If it has drawn none, it takes the best of all.
    """
    counts = counts.sorted_indices()
    values = counts.data.astype(np.int64)
    most = np.zeros(counts.shape[1], np.int64)
    np.maximum.at(most, counts.indices, values)
    first_marks, starts = offsets_of(most), offsets_of(values)
    marks = (first_marks[counts.indices] - starts[:-1]).repeat(values) + np.arange(starts[-1])
    rows = starts[counts.indptr], marks.astype(np.uint32), int(first_marks[-1])

    seeds = np.random.default_rng(seed).integers(2**31, size=len(draws))
    trees = [
        _grow_tree(*rows, targets * 1.0, weights * 1.0, min_leaf, share, own_seed)
        for weights, own_seed in zip(draws, seeds, strict=True)
    ]
    lefts, split_on, means = map(np.concatenate, zip(*trees, strict=True))
    roots = offsets_of(np.array([len(tree[0]) for tree in trees]))
    children = (lefts + roots[:-1].repeat(np.diff(roots)))[:, None] + np.arange(2)
    children[lefts < 0] = -1
    columns = np.append(owners_of(first_marks), 0)[split_on]
    thresholds = split_on - first_marks[columns] + 0.5
    return Forest(
        roots[:-1],
        children.astype(np.int32),
        columns.astype(np.int32),
        thresholds.astype(np.float32),
        means.astype(np.float32)[:, None],
    )


def bootstrap(rows: int, trees: int, seed: int) -> Array:
    """Return how often each tree's bootstrap sample has each row."""
    rng = np.random.default_rng([seed, trees])
    samples = (rng.integers(rows, size=rows) for _ in range(trees))
    return np.array([np.bincount(sample, minlength=rows).astype(np.int16) for sample in samples])


@kernel
def _grow_tree(
    offsets: Array,
    marks: Array,
    mark_count: int,
    targets: Array,
    weights: Array,
    min_leaf: int,
    share: float,
    seed: int,
) -> tuple[Array, Array, Array]:
    """Return each node's left child, the mark that it splits on, and its mean target.

    The right child follows the left one, and has the rows with the mark. A leaf has -1 for both.
    """
    np.random.seed(seed)
    rows = np.flatnonzero(weights)
    lefts, split_on = np.full(2 * len(rows), -1), np.full(2 * len(rows), -1)
    means, nodes = np.zeros(2 * len(rows)), 1
    tally = np.zeros((mark_count, 3))  # The rows with a mark: their number, weight and target sum.
    tallied = np.empty(mark_count, np.uint32)
    pending = [(0, 0, len(rows))]
    while pending:
        node, start, end = pending.pop()
        live = 0
        for row in rows[start:end]:
            for mark in marks[offsets[row] : offsets[row + 1]]:
                if tally[mark, 0] == 0:
                    tallied[live], tally[mark, 1], tally[mark, 2] = mark, 0, 0
                    live += 1
                tally[mark, 0] += 1
                tally[mark, 1] += weights[row]
                tally[mark, 2] += weights[row] * targets[row]
        while True:
            weight, total, is_pure = 0.0, 0.0, True
            for row in rows[start:end]:
                weight += weights[row]
                total += weights[row] * targets[row]
                is_pure &= targets[row] == targets[rows[start]]
            means[node] = total / weight
            if is_pure:
                break

            best, best_gain, fallback, fallback_gain, kept = -1, -1.0, -1, -1.0, 0
            for mark in tallied[:live]:
                if not min_leaf <= tally[mark, 0] <= end - start - min_leaf:
                    continue  # No node below can split on it either.
                tallied[kept] = mark
                kept += 1
                excess = tally[mark, 2] - tally[mark, 1] * means[node]
                gain = excess * excess / (tally[mark, 1] * (weight - tally[mark, 1]))
                if gain > fallback_gain:
                    fallback, fallback_gain = mark, gain
                if gain > best_gain and np.random.random() < share:
                    best, best_gain = mark, gain
            live, best = kept, best if best >= 0 else fallback
            if best < 0:
                break

            middle = start
            for at in range(start, end):
                own = marks[offsets[rows[at]] : offsets[rows[at] + 1]]
                place = np.searchsorted(own, best)
                if place == len(own) or own[place] != best:
                    rows[at], rows[middle] = rows[middle], rows[at]
                    middle += 1
            lefts[node], split_on[node] = nodes, best
            left, right = (nodes, start, middle), (nodes + 1, middle, end)
            smaller, larger = (left, right) if middle - start < end - middle else (right, left)
            nodes += 2
            pending.append(smaller)
            for row in rows[smaller[1] : smaller[2]]:
                for mark in marks[offsets[row] : offsets[row + 1]]:
                    tally[mark, 0] -= 1
                    tally[mark, 1] -= weights[row]
                    tally[mark, 2] -= weights[row] * targets[row]
            node, start, end = larger
        for row in rows[start:end]:
            for mark in marks[offsets[row] : offsets[row + 1]]:
                tally[mark, 0] = 0
    return lefts[:nodes].copy(), split_on[:nodes].copy(), means[:nodes].copy()
