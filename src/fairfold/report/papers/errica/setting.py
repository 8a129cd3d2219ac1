"""The setting of Errica et al.'s study, outside which their published scores do not hold.

The Snakefile imports this module, so it must not import matplotlib or scipy.
"""

from functools import cache

from fairfold.bundle import Json
from fairfold.protocol.grid import Grid
from fairfold.store.keys import digest
from fairfold.study.catalogue import published_figures
from fairfold.study.cells import Cell, Study
from fairfold.study.load import find_study
from fairfold.study.model_definitions import shipped_models
from fairfold.study.model_grids import Models
from fairfold.study.schema import StudyFile
from fairfold.study.yaml_loader import Document

STUDY = "fair-comparison"
"""The shipped study that has the paper's data, models, grids and protocol."""
CHEMICAL = ("DD", "NCI1", "PROTEINS", "ENZYMES")
SOCIAL = ("IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY", "REDDIT-MULTI-5K", "COLLAB")
DATASETS = (*CHEMICAL, *SOCIAL)

_PROTOCOL_KEYS = {
    *("final_runs", "final_validation", "validation", "repeats", "inner_folds", "class_weights"),
    "max_parameters",
}
"""The settings of a study's protocol that must equal the paper's."""


@cache
def published() -> Json:
    """Return what the paper reports: its `scores`, `claims`, `depths` and `checklist`."""
    return published_figures(STUDY)


def differences(
    study: Study, cell: Cell, definition: str | None, *, same_data: bool, same_splits: bool
) -> list[str] | None:
    """List which of a cell's "data", "splits", "grid" and "protocol" are not the paper's.

    `definition` names the cell's model definition. `same_data` and `same_splits` say whether the
    data and the splits are the published ones. The result is None if the paper lacks the model or
    the data set.
    """
    dataset = cell.variant.data.name
    if definition is None or dataset not in DATASETS or definition not in _models().file.models:
        return None
    ours = study.protocol.model_dump(include=_PROTOCOL_KEYS)
    theirs = _models().file.protocol.model_dump(include=_PROTOCOL_KEYS)
    is_same = {
        "data": same_data,
        "splits": same_splits,
        "grid": _point_digests(cell.grid) == _papers_point_digests(definition, dataset),
        "protocol": cell.variant.metrics[0] == "accuracy" and ours == theirs and not cell.strategy,
    }
    return [aspect for aspect, same in is_same.items() if not same]


@cache
def _papers_point_digests(definition: str, dataset: str) -> list[str] | None:
    return _point_digests(_models().grid(shipped_models()[definition], definition, dataset))


def _point_digests(grid: Grid) -> list[str] | None:
    """Return the sorted digests of a grid's points, or None if it is too large to be theirs."""
    return sorted(map(digest, grid.points())) if grid.size < 200 else None


@cache
def _models() -> Models:
    """Load the models of the paper's study, with their grids."""
    document = Document.load(find_study(STUDY))
    return Models(document, document.parse(StudyFile), smoke=False)
