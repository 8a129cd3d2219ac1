"""Counting and merging the rows of a data set that hold the same molecule."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean, median, multimode

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.graphs import Graphs
from fairfold.data.labels import TargetKind
from fairfold.data.ragged import owners_of
from fairfold.readers.graphs.collection import Collection, unlabelled_note
from fairfold.readers.targets.parsing import Targets

_AVERAGES: dict[str, Callable[[list[float]], float]] = {"mean": fmean, "median": median}
_HASH_ROUNDS = 4


def compounds_of(graphs: Graphs, smiles_of: Callable[[int], str]) -> Sequence[Hashable]:
    """Return a value for each molecule that only the same molecules share.

    `smiles_of` gives a graph's canonical SMILES. That is slow, so it is asked only about graphs
    that a hash of their elements and bonds cannot tell from all others.
    """
    if graphs.smiles:
        return graphs.smiles
    hashes = _hashes(graphs).tolist()
    counts = Counter(hashes)
    return [smiles_of(unit) if counts[h] > 1 else h for unit, h in enumerate(hashes)]


def _hashes(graphs: Graphs) -> Array:
    """Return a hash of each graph's node labels and edges, in whatever order they are listed."""

    def scrambled(values: Array) -> Array:
        values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        return np.asarray(values ^ (values >> np.uint64(29)))

    def sums(values: Array, offsets: Array) -> Array:
        totals = np.zeros(len(offsets) - 1, np.uint64)
        np.add.at(totals, owners_of(offsets), values)
        return totals

    colours = scrambled(graphs.node_labels.sum(axis=1).astype(np.uint64))
    for _ in range(_HASH_ROUNDS):
        around = sums(colours[graphs.neighbours], graphs.arc_offsets)
        colours = scrambled(scrambled(colours) + around)
    return sums(colours, graphs.node_offsets)


def with_replicates(
    found: Collection, targets: Targets, compounds: Sequence[Hashable], rule: str
) -> Collection:
    """Add facts about the replicates to a collection, and merge them unless `rule` is `keep`.

    Rows are merged only within one group and one part of a given split, so both stay as given.
    A merged graph has the place, the drawing and the id of its first row.
    """
    by_compound = _rows_by(compounds)
    found = replace(found, choices=found.choices | _facts(targets, by_compound))
    if rule == "keep":
        return found
    alike = [""] * len(compounds)
    groups = alike if found.groups is None else found.groups.tolist()
    units = _rows_by(zip(compounds, groups, found.split_keys or alike, strict=True))
    firsts = [rows[0] for rows in units]
    merged = replace(
        targets,
        numbers=_reduced(targets.numbers, units, _AVERAGES[rule]),
        codes=_reduced(targets.codes, units, _majority),
    )
    labels, had_code = merged.labels(), ~np.isnan(_reduced(targets.codes, units, max))
    repairs = found.repairs | unlabelled_note(labels)
    repairs["replicates merged into the first row of their molecule"] = len(compounds) - len(units)
    apart = "replicates not merged, since they differ in their group or their part of the split"
    repairs[apart] = len(units) - len(by_compound)
    ties = had_code & np.isnan(merged.classes)
    repairs["labels left out, since their replicates tie"] = int(ties.sum())
    return replace(
        found,
        graphs=found.graphs.take(np.array(firsts)),
        labels=labels,
        repairs={repair: count for repair, count in repairs.items() if count},
        ids=[found.ids[row] for row in firsts],
        groups=None if found.groups is None else found.groups[firsts],
        split_keys=[found.split_keys[row] for row in firsts] if found.split_keys else (),
    )


def _rows_by(keys: Iterable[Hashable]) -> list[list[int]]:
    """Return the rows of each distinct key, in the order in which the keys first occur."""
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return list(rows.values())


def _facts(targets: Targets, by_compound: Sequence[list[int]]) -> Json:
    """Count the compounds, their further rows, and those with two classes, if any has two rows."""
    repeated = [rows for rows in by_compound if rows[1:]]
    if not repeated:
        return {}
    facts = {"compounds": len(by_compound), "replicates": sum(map(len, repeated)) - len(repeated)}
    if targets.kind is TargetKind.REGRESSION or not targets.names:
        return facts
    classes = targets.classes
    differ = _reduced(classes, repeated, max) > _reduced(classes, repeated, min)
    return facts | {"conflicting_compounds": int(differ.any(axis=1).sum())}


def _reduced(
    matrix: Array, units: Sequence[list[int]], reduce: Callable[[list[float]], float]
) -> Array:
    """Return a row for each unit, with the numbers in each column of its rows reduced to one."""
    result: Array = matrix[[rows[0] for rows in units]]
    for unit, rows in enumerate(units):
        for column, values in enumerate(matrix[rows].T if rows[1:] else ()):
            known = values[~np.isnan(values)].tolist()
            result[unit, column] = reduce(known) if known else np.nan
    return result


def _majority(codes: list[float]) -> float:
    """Return the commonest code, or NaN for a tie."""
    commonest = multimode(codes)
    return np.nan if commonest[1:] else commonest[0]
