"""`fairfold inspect`."""

from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.errors import FairfoldError, unknown
from fairfold.protocol.catalogue import catalogue
from fairfold.protocol.ingest import Reader
from fairfold.protocol.registry import TASKS, load_task
from fairfold.report.summary import aligned
from fairfold.store.entries import Store, default_root


def read_facts(data: str, threshold: float | None) -> Json:
    """A path is read in place and nothing is written. A known name goes through the store."""
    path, known = Path(data).expanduser(), catalogue().datasets
    if path.exists():
        try:
            reading = load_task(TASKS["graphs"]).read(path, threshold)
        except FairfoldError as error:
            raise FairfoldError(f"{path}: {error}") from None
        return {**reading.facts, "repairs": reading.repairs}
    if data in known:
        counts = known[data].published_counts(threshold)
        reader = Reader(Store(default_root()), TASKS[known[data].task], threshold, counts)
        _, labels = reader.read(catalogue().source(data))
        return {**labels.meta["facts"], "repairs": labels.meta["repairs"]}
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
    return f"{value:,}"
