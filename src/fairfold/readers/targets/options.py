"""The options that say what the targets are, and which of them can be given together."""

from fairfold.bundle import Json
from fairfold.data.labels import TargetKind
from fairfold.errors import FairfoldError

EVERY_COLUMN = "*"
"""As the `label`, it stands for all the columns that have no other role."""
MOLAR_EXPONENTS = {"M": 0, "mM": 3, "uM": 6, "nM": 9, "pM": 12}
"""For each unit of concentration, the power of ten by which it is smaller than a mole per litre."""


def target_kind(options: Json) -> TargetKind:
    """Return the `task_type`. Without one, several labels mean that each is 0 or 1."""
    label = options.get("label")
    are_several = isinstance(label, list) or label == EVERY_COLUMN
    implied = TargetKind.MULTILABEL if are_several else TargetKind.CLASSIFICATION
    return TargetKind(options.get("task_type", implied))


def reads_numbers(options: Json) -> bool:
    """Return whether the columns of labels hold measurements."""
    return target_kind(options) is TargetKind.REGRESSION or options.get("threshold") is not None


def check_target_options(options: Json) -> None:
    """Raise an error if options contradict each other, or if one cannot take effect."""
    if options.get("label") is not False:
        _check_kind(options)
        _check_scale(options)


def _check_kind(options: Json) -> None:
    kind, label = target_kind(options), options.get("label")
    if label == []:
        raise FairfoldError("`label` lists no column.")
    are_several = label == EVERY_COLUMN or (isinstance(label, list) and len(label) > 1)
    if kind is TargetKind.CLASSIFICATION and are_several:
        raise FairfoldError(
            "classification takes one `label`. For several, the `task_type` is multilabel if each "
            "is 0 or 1, and regression if they are measurements."
        )
    if kind is not TargetKind.CLASSIFICATION and "classes" in options:
        raise FairfoldError(f"`classes` is for classification, and this is {kind}.")
    if kind is TargetKind.REGRESSION and options.get("threshold") is not None:
        raise FairfoldError(
            "`threshold` turns measurements into classes, and `task_type: regression` predicts "
            "them as they are. Leave either out."
        )


def _check_scale(options: Json) -> None:
    if "scale" in options and not reads_numbers(options):
        raise FairfoldError(
            "`scale` is for measurements. Give `task_type: regression` or a `threshold` too."
        )
    if options.get("scale") == "p" and "unit" not in options:
        raise FairfoldError(
            f"`scale: p` needs the `unit` of the labels: one of {', '.join(MOLAR_EXPONENTS)}."
        )
    if options.get("scale") != "p" and "unit" in options:
        raise FairfoldError("`unit` only takes effect with `scale: p`.")
