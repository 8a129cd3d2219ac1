"""The names of fingerprints and descriptors, as a study writes them.

Planning checks them, so this module loads no numeric library.
"""

from fairfold.bundle import Json
from fairfold.calls import parse_call
from fairfold.errors import unknown

CHIRAL_FINGERPRINTS = ("ecfp2", "ecfp4", "ecfp6", "fcfp4", "pairs", "torsions")
FINGERPRINTS = (*CHIRAL_FINGERPRINTS, "paths", "properties")

_DESCRIPTORS = ("counts", "morgan")
_MORGAN_OPTIONS = {"radius": int, "bits": int, "counts": bool, "chirality": bool}


def checked_fingerprints(text: object) -> str:
    """Check a sum of fingerprints such as `ecfp4+pairs`, and return it in canonical form."""
    names = [name.strip() for name in str(text).split("+")]
    for name in names:
        if name not in FINGERPRINTS:
            raise ValueError(f"{unknown('fingerprint', name, FINGERPRINTS)} Join several with +.")
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is given twice.")
    return "+".join(sorted(names, key=FINGERPRINTS.index))


def parse_descriptors(text: object) -> tuple[str, Json]:
    """Return the name and the options of an estimator's descriptors, or raise a ValueError."""
    if (call := parse_call(text)) is None or call.name not in _DESCRIPTORS:
        raise ValueError(unknown("descriptors", call.name if call else text, _DESCRIPTORS))
    if call.arguments or (call.keywords and call.name != "morgan"):
        raise ValueError("only `morgan` has options, which go by name: `morgan(bits=1024)`.")
    for name, value in call.keywords.items():
        if name not in _MORGAN_OPTIONS:
            raise ValueError(unknown("option of `morgan`", name, _MORGAN_OPTIONS))
        is_flag = _MORGAN_OPTIONS[name] is bool
        if not (type(value) is bool if is_flag else type(value) is int and value > 0):
            expected = "True or False" if is_flag else "a whole number of 1 or more"
            raise ValueError(f"`{name}` must be {expected}, not {value!r}.")
    return call.name, call.keywords
