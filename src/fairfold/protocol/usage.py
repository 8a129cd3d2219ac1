"""Which entries of the store a study uses, found by following it as far as it has run."""

from dataclasses import dataclass, field

from fairfold.protocol.cells import Study
from fairfold.protocol.loading import Loaded
from fairfold.protocol.select import select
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
    watched, protocol = _Watched(store.root), study.protocol
    for cell in study.cells:
        loaded, points = Loaded.of(watched, study, cell.variant), cell.grid.points()
        trainer = loaded.trainer(cell)
        for outer in loaded.folds():
            seed = outer.seed(protocol.seed, "selection")
            stored = [t for inner in outer.inner() for t in trainer.stored(inner, points, seed)]
            if not all(stored):
                continue
            won = select(trainer, outer, points, loaded.metric, protocol.seed)["winner"]
            runs = outer.final_runs(protocol.final_runs, protocol.fresh_validation, protocol.seed)
            for fold, seed in runs if won is not None else ():
                trainer.stored(fold, [points[won]], seed, outer.test)
                loaded.told(trainer, outer).stored(fold, [points[won]], seed, outer.test)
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
