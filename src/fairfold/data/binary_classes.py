"""The names of two classes, and which of the two is the positive one."""

import re
from collections.abc import Sequence

BINARY_WORDS = dict.fromkeys(("true", "yes", "active", "positive"), 1.0)
BINARY_WORDS |= dict.fromkeys(("false", "no", "inactive", "negative"), 0.0)

_AT_LEAST = "at least "


def threshold_classes(threshold: float) -> tuple[str, str]:
    """Return the names of the two classes into which a threshold splits measurements."""
    return f"below {threshold:g}", f"{_AT_LEAST}{threshold:g}"


def positive_code(classes: Sequence[str]) -> int:
    """Return the position of the positive one of two classes.

    It is the second, as 1 is beside 0, unless the names say otherwise: `active` sorts before
    `inactive`, `at least 6` before `below 6`, and `BBB+` before `BBB-`.
    """
    first, second = (name.casefold() for name in classes)
    is_first = (
        BINARY_WORDS.get(first, 0.5) > BINARY_WORDS.get(second, 0.5)
        or first.startswith(_AT_LEAST)
        or second == f"{first.removesuffix('+')}-"
        or re.fullmatch(f"(non|not|in|un)[-_ ]?{re.escape(first)}", second)
    )
    return 0 if is_first else 1
