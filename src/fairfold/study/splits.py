"""Resolving a data set's `splits` into where they come from, and into their number of folds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.core.registry import TASKS
from fairfold.errors import FairfoldError, unknown
from fairfold.ingest.sources import Source
from fairfold.protocol import splits
from fairfold.protocol.given_splits import Given
from fairfold.protocol.split_stage import Generated, Origin
from fairfold.readers.files.split_parts import lists_one_split, parse_dates, read_positions
from fairfold.readers.networks.npz import count_masks
from fairfold.study.catalogue import catalogue
from fairfold.study.cells import DatasetConfig
from fairfold.study.schema import DatasetSection, SplitsSection, StudyFile

_GENERATED = ("generated", "scaffold")


def split_options(name: str, task: str, section: DatasetSection) -> Json:
    """Return the option that makes the reader keep what a given split goes by, if there is one."""
    key, known = section.splits, catalogue().datasets.get(name)
    split_by: Any = None
    if isinstance(key, SplitsSection) and not key.train_per_class:
        split_by = {"column": key.date if key.column is None else key.column}
    elif key == "ogb_scaffold":
        split_by = key
    elif key == "published" and not (known and known.splits):
        split_by = known and known.split_by
        if section.path and task == TASKS["graphs"] and not split_by:
            split_by = {"folder": True}
    if task == TASKS["nodes"] and isinstance(split_by, dict):
        # Masks are read whether or not they are used, so they need no option.
        return {"split_by": split_by} if "column" in split_by else {}
    if split_by and task != TASKS["graphs"]:
        raise ValueError("these splits are for whole graphs. Give a file of positions instead.")
    return {"split_by": split_by} if split_by else {}


def _is_drawn(key: str | SplitsSection) -> bool:
    """Return whether `folds` says how many of these splits there are."""
    return bool(key.train_per_class) if isinstance(key, SplitsSection) else key in _GENERATED


@dataclass(frozen=True)
class SplitResolver:
    """Resolves the splits of one data set, and raises a ValueError if a key contradicts them."""

    file: StudyFile
    folder: Path
    """The folder of the study file."""
    section: DatasetSection
    data: DatasetConfig

    def resolve(self, features: str | None) -> tuple[Origin, int]:
        """Return where the splits come from, and their number of folds."""
        section, protocol = self.section, self.file.protocol
        if section.splits in _GENERATED:
            groups = int(self.data.published.get("groups", protocol.folds))
            folds = section.folds or min(protocol.folds, groups)
            generated = Generated(folds, protocol.validation, protocol.seed, protocol.repeats)
            return generated, folds * protocol.repeats
        if isinstance(key := section.splits, SplitsSection) and key.train_per_class:
            draws = (section.folds or protocol.folds) * protocol.repeats
            sizes = key.model_dump(include={"train_per_class", "validation_per_class"})
            return self._given("per_class", count=draws, **sizes), draws
        if protocol.repeats > 1:
            raise ValueError("splits from a file cannot be drawn again, as `repeats` would.")
        origin, folds = self._fixed(features)
        count = f"these splits have {folds} folds" if folds > 1 else "this is one split"
        if section.folds not in (None, folds):
            raise ValueError(f"{count}, but `folds` is {section.folds}.")
        # A data set with one split cannot say `folds: 1` to set itself apart from the others.
        is_for_others = isinstance(origin, Given) and any(
            _is_drawn(other.splits) for other in self.file.datasets.values()
        )
        is_set = "folds" in protocol.model_fields_set and not (section.folds or is_for_others)
        if is_set and protocol.folds != folds:
            raise ValueError(f"{count}, but `protocol` has {protocol.folds} folds.")
        return origin, folds

    def _fixed(self, features: str | None) -> tuple[Origin, int]:
        """Return the splits that are not generated."""
        key, split_by = self.section.splits, self.data.options.get("split_by")
        if isinstance(key, SplitsSection):
            return self._by_column(key), 1
        if split_by:
            rule = "ogb_scaffold" if split_by == "ogb_scaffold" else "column"
            return self._given(rule, is_published=key == "published"), 1
        if key == "published" and self.data.task == TASKS["nodes"]:
            masks = self._masks()
            count = min(self.section.folds or masks, masks)
            return self._given("masks", is_published=True, count=count), count
        if key == "published":
            return catalogue().splits(self.data.name, features), catalogue().published_folds
        if (path := (self.folder / Path(key).expanduser()).resolve()).exists():
            try:
                return self._from_path(path)
            except FairfoldError as error:
                raise FairfoldError(f"{path}: {error}") from None
        if path.suffix:
            raise ValueError(f"there is no file {path}.")
        choices = [*_GENERATED, "ogb_scaffold", "published"]
        raise ValueError(
            f"{unknown('splits', key, choices)} Or give a file, a folder, {{column: NAME}} or "
            "{date: NAME}."
        )

    def _masks(self) -> int:
        """Return the number of splits that a network's masks give."""
        if self.section.path:
            count = count_masks(Path(self.data.source.location))
        else:
            split_by = catalogue().datasets[self.data.name].split_by
            count = split_by["masks"] if isinstance(split_by, dict) else 0
        if not count:
            raise ValueError(f"{self.data.name} has no masks, and so no published splits.")
        return count

    def _by_column(self, key: SplitsSection) -> Given:
        if key.date is None:
            return self._given("column")
        dates = key.model_dump(exclude={"column", "date"}, exclude_none=True)
        for start in filter(None, (key.test_from, key.validation_from)):
            parse_dates([start])
        return self._given("date", **dates)

    def _from_path(self, path: Path) -> tuple[Origin, int]:
        if not lists_one_split(path):
            return Source.local(path), len(splits.read(path))
        read_positions(path)
        return self._given("file", file=Source.local(path)), 1

    def _given(self, rule: Any, **settings: Any) -> Given:
        return Given(rule, self.file.protocol.validation, self.file.protocol.seed, **settings)
