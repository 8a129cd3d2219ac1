"""Labels, kept apart from the data so that a job can be handed one without the other."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.data.ragged import offsets_of, positions_of
from fairfold.errors import FairfoldError

_DECILES = 10


class TargetKind(StrEnum):
    """What is predicted. These are the values of the study key `task_type`."""

    CLASSIFICATION = "classification"
    """One of several classes. A prediction has a probability for each."""
    REGRESSION = "regression"
    """A number for each endpoint. A prediction has them too, in the labels' own units."""
    MULTILABEL = "multilabel"
    """0 or 1 for each endpoint. A prediction has the probability of 1 for each."""


@dataclass(frozen=True)
class Labels:
    """The targets of a sequence of units.

    A unit is what gets split. A graph or a node has one target, a document has one for each token,
    a database one for each query atom, and an unlabelled unit has none.
    """

    classes: tuple[str, ...]
    """The user's own names for the classes."""
    codes: Array
    """For each target, its position in `classes`."""
    offsets: Array
    """Where each unit's targets start in `codes`."""

    @classmethod
    def of(cls, units: Sequence[Sequence[str]]) -> Self:
        """Build the labels from the class names of each unit's targets."""
        classes = tuple(sorted({name for unit in units for name in unit}, key=natural_order))
        code = {name: position for position, name in enumerate(classes)}
        codes = np.array([code[name] for unit in units for name in unit], dtype=np.int64)
        return cls(classes, codes, offsets_of(np.array([len(unit) for unit in units])))

    @property
    def kind(self) -> TargetKind:
        return TargetKind.CLASSIFICATION

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, units: Array) -> "Labels":
        """Return the labels of the chosen `units`. The list of classes stays as it is."""
        codes = self.codes[positions_of(self.offsets, units)]
        return Labels(self.classes, codes, offsets_of(np.diff(self.offsets)[units]))

    def compact(self) -> "Labels":
        """Drop the classes that do not occur, which would leak facts about the units left out."""
        present, codes = np.unique(self.codes, return_inverse=True)
        return Labels(tuple(self.classes[code] for code in present), codes, self.offsets)

    def strata(self) -> Array:
        """Return each unit's stratum: its class, or -1 unless it has exactly one target."""
        strata = np.full(len(self), -1)
        single = np.diff(self.offsets) == 1
        strata[single] = self.codes[self.offsets[:-1][single]]
        return strata

    def counts(self) -> dict[str, int]:
        """Return the number of targets in each class."""
        counts = np.bincount(self.codes, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def varies(self) -> bool:
        """Return whether any two targets differ."""
        return len(np.unique(self.codes)) > 1

    def to_bundle(self) -> Bundle:
        return Bundle({"codes": self.codes, "offsets": self.offsets}, {"classes": self.classes})

    @staticmethod
    def from_bundle(bundle: Bundle) -> "Labels":
        """Return the labels that `to_bundle` gave, of whichever kind."""
        arrays, meta = bundle.arrays, bundle.meta
        shared = tuple(meta["classes"]), arrays["codes"], arrays["offsets"]
        if "values" not in arrays:
            return Labels(*shared)
        return Values(*shared, arrays["values"], TargetKind(meta["kind"]))


@dataclass(frozen=True)
class Values(Labels):
    """Targets that have a number for each of some endpoints, such as measurements or assays.

    `classes` holds the names of the endpoints, so for every kind it names the columns of a
    prediction. A target has no class, and all `codes` are 0.
    """

    values: Array
    """A row for each target and a column for each endpoint, with NaN where a label is missing."""
    target_kind: TargetKind

    @classmethod
    def of_rows(cls, kind: TargetKind, endpoints: Sequence[str], rows: Array) -> Self:
        """Build the labels from a row for each unit. One that is all NaN leaves it unlabelled."""
        rows = np.asarray(rows, np.float64).reshape(-1, len(endpoints))
        is_labelled = np.asarray(~np.isnan(rows).all(axis=1))
        codes = np.zeros(is_labelled.sum(), np.int64)
        return cls(tuple(endpoints), codes, offsets_of(is_labelled), rows[is_labelled], kind)

    @property
    def kind(self) -> TargetKind:
        return self.target_kind

    @property
    def present(self) -> Array:
        """Whether each of the `values` is there."""
        return np.asarray(~np.isnan(self.values))

    def take(self, units: Array) -> "Values":
        chosen, offsets = (
            positions_of(self.offsets, units),
            offsets_of(np.diff(self.offsets)[units]),
        )
        return replace(self, codes=self.codes[chosen], offsets=offsets, values=self.values[chosen])

    def compact(self) -> "Values":
        """Return the labels as they are. The endpoints' names tell nothing of any unit."""
        return self

    def strata(self) -> Array:
        """Return each unit's stratum, or -1 unless it has exactly one target.

        Measurements are stratified by the deciles of the first endpoint, and binary labels by the
        endpoint with the fewest positives that a unit is positive for.
        """
        if self.kind is TargetKind.REGRESSION:
            first = self.values[:, 0]
            known = np.sort(first[self.present[:, 0]])
            codes = np.searchsorted(known, first) * _DECILES // max(len(known), 1)
        else:
            positive = self.values == 1
            by_rarity = positive[:, np.argsort(positive.sum(axis=0), kind="stable")]
            codes = np.where(positive.any(axis=1), by_rarity.argmax(axis=1), len(self.classes))
        return Labels((), codes, self.offsets).strata()

    def counts(self) -> dict[str, int]:
        """Return the number of labels of each endpoint."""
        return dict(zip(self.classes, self.present.sum(axis=0).tolist(), strict=True))

    def varies(self) -> bool:
        """Return whether any endpoint has two labels that differ."""
        return any(len(np.unique(column[~np.isnan(column)])) > 1 for column in self.values.T)

    def to_bundle(self) -> Bundle:
        arrays = {"codes": self.codes, "offsets": self.offsets, "values": self.values}
        return Bundle(arrays, {"classes": self.classes, "kind": self.kind})


def as_number(cell: str) -> float | None:
    """Return the finite number in a table cell, or None. A comma counts as a decimal mark."""
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def check_commas(cells: Sequence[str], place: Callable[[int], str]) -> None:
    """Raise an error if the commas in a column of numbers could be thousands separators.

    A comma is taken as a decimal mark, unless the column's other numbers cast doubt on that.
    `place` names the file and line of a row.
    """
    numbers = {cell: value for cell in set(cells) if (value := as_number(cell)) is not None}
    commas = [cell for cell in numbers if "," in cell]
    has_others = any("." in c or abs(v) >= 10 for c, v in numbers.items() if "," not in c)
    if has_others and commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", c) for c in commas):
        row = next(row for row, cell in enumerate(cells) if cell in commas)
        raise FairfoldError(
            f"{place(row)}: {cells[row]!r} could be {cells[row].replace(',', '')} or "
            f"{cells[row].replace(',', '.')}. Save the column without commas."
        )


def natural_order(name: str) -> tuple[float, str]:
    """Return a sort key that puts numbers first, by value, and then other text."""
    number = as_number(name)
    return (math.inf if number is None else number, name)
