"""Which entries of the store a study uses, found by following it as far as it has run."""

from dataclasses import dataclass, field

from fairfold.protocol.cells import Study
from fairfold.protocol.loading import Loaded
from fairfold.protocol.replay import replay
from fairfold.store.entries import Entry, Store

_BY_PRODUCTS = ("copies", "grids", "traces")
"""Following a study does not come by these. They go with the entries that they were made of."""


@dataclass(frozen=True)
class _Watched(Store):
    seen: set[str] = field(default_factory=set)

    def verified(self, address: str) -> Entry | None:
        self.seen.add(address)
        return super().verified(address)


def used_by(store: Store, study: Study) -> set[str]:
    """Their addresses. Data is read again if need be, but nothing is trained."""
    watched = _Watched(store.root)
    for cell in study.cells:
        replay(Loaded.of(watched, study, cell.variant), cell)
    return watched.seen


def unused(entries: list[Entry], used: set[str]) -> list[Entry]:
    used = used | {a for e in entries if e.address in used for a in e.meta.get("used", ())}
    gone = {entry.record["digest"] for entry in entries if entry.address not in used}
    gone -= {entry.record["digest"] for entry in entries if entry.address in used}

    def is_needed(entry: Entry) -> bool:
        if entry.record["kind"] not in _BY_PRODUCTS:
            return entry.address in used
        return gone.isdisjoint(map(str, entry.record["inputs"].values()))

    return [entry for entry in entries if not is_needed(entry)]
