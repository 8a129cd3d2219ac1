"""Markdown tables in which a name stays text."""

import re
from collections.abc import Iterable, Sequence


def markdown(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = [header, ["---"] * len(header), *body]
    return "".join(f"| {' | '.join(map(escaped, row))} |\n" for row in rows)


def escaped(text: str) -> str:
    return re.sub(r"[\\|<>*_`\[\]&$~]", r"\\\g<0>", " ".join(text.split()))
