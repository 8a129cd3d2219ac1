"""`fairfold inspect`, and reading the data that a command names."""

from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError, located, unknown
from fairfold.protocol.catalogue import catalogue
from fairfold.protocol.ingest import Reader
from fairfold.protocol.registry import TASKS, load_task
from fairfold.protocol.task import Reading
from fairfold.report.summary import aligned
from fairfold.store.entries import Store, default_root


def read(data: str, options: Json) -> Reading:
    """A path is read in place and nothing is written. A known name goes through the store."""
    options = {key: value for key, value in options.items() if value is not None}
    path, known = Path(data).expanduser(), catalogue().datasets
    if path.exists():
        try:
            return load_task(TASKS["graphs"]).read(path, options)
        except FairfoldError as error:
            raise located(error, str(path)) from None
    if data in known:
        task, counts = TASKS[known[data].task], known[data].published_counts(options)
        reader = Reader(Store(default_root()), task, known[data].options | options, counts)
        structure, labels = (entry.load() for entry in reader.read(catalogue().source(data)))
        facts, repairs = labels.meta["facts"], labels.meta["repairs"]
        return Reading(structure, Labels.from_bundle(labels), facts, repairs)
    if path.suffix or len(path.parts) > 1:
        raise FairfoldError(f"there is no file or folder {path}.")
    raise FairfoldError(f"{unknown('data set', data, known)} Or give a path.")


def describe(facts: Json) -> str:
    return aligned([(name.replace("_", " "), _text(value)) for name, value in facts.items()])


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {count:,}" for name, count in value.items()) or "none"
    if isinstance(value, list):
        return " and ".join(map(_text, value)) or "none"
    return value if isinstance(value, str) else f"{value:,}"
