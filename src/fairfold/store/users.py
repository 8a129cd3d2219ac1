"""The studies that have run on a store. Cleaning keeps what they use."""

from pathlib import Path
from typing import NamedTuple

from fairfold.bundle import Json
from fairfold.store.entries import Store
from fairfold.store.files import read_json, write_json
from fairfold.store.keys import digest

_FOLDER = "studies"


class User(NamedTuple):
    study: str
    """A shipped study's name, or a file's absolute path."""
    smoke: bool
    surroundings: Json
    """For each learner at the last run: its modules outside fairfold, and libraries' versions."""

    def enrol(self, store: Store) -> None:
        write_json(self._path(store), self._asdict())

    def forget(self, store: Store) -> None:
        self._path(store).unlink(missing_ok=True)

    def _path(self, store: Store) -> Path:
        return store.root / _FOLDER / f"{digest([self.study, self.smoke])}.json"


def users(store: Store) -> list[User]:
    return sorted(User(**read_json(path)) for path in (store.root / _FOLDER).glob("[!.]*.json"))
