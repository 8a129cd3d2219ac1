"""Which entries of the store a study uses, found by following it as far as it has run."""

from dataclasses import dataclass, field

from fairfold.bundle import Json
from fairfold.errors import FairfoldError, listed
from fairfold.fingerprint import Fingerprint, library_versions
from fairfold.protocol.cells import Study
from fairfold.protocol.loading import Loaded
from fairfold.protocol.members import classes_in
from fairfold.protocol.replay import replay
from fairfold.protocol.trainer import training_code
from fairfold.store.entries import Entry, Store
from fairfold.targets import Target

_BY_PRODUCTS = ("copies", "grids", "traces")
"""Following a study does not come by these. They go with the entries that they were made of."""


@dataclass(frozen=True)
class _Watched(Store):
    seen: set[str] = field(default_factory=set)

    def verified(self, address: str) -> Entry | None:
        self.seen.add(address)
        return super().verified(address)


def surroundings(study: Study) -> Json:
    """What a key depends on that another shell or environment would change."""
    return {
        Target.parse(learner).portable: _outside(training_code(learner))
        for cell in study.cells
        for learner in classes_in(cell.learner)
    }


def _outside(code: Fingerprint) -> dict[str, str]:
    """What is not fairfold's: libraries by their version, and modules by their name alone."""
    versions = library_versions(code)
    return {name: versions.get(name, "present") for name in code if not Target(name, "").is_shipped}


def check_surroundings(study: Study, at_last_run: Json) -> None:
    """Otherwise all of a study's results would look like those of older code."""
    for learner, now in surroundings(study).items():
        if changed := [n for n, was in at_last_run.get(learner, {}).items() if now.get(n) != was]:
            raise FairfoldError(
                f"{study.name} last ran with {listed(changed)}, here missing or of another "
                "version. Clean in the environment of that run, or run the study again here."
            )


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
