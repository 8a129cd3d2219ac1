"""Where results go, and names as parts of paths."""

import re
from urllib.parse import quote

from fairfold.store.keys import digest

RESULTS = {"full": "results", "smoke": "results-smoke"}
"""The folder for each budget."""

_LONGEST = 100


def slug(name: str) -> str:
    """One folder name for any text: readable where it can be, and distinct for distinct names."""
    escaped = re.sub(r"^\.|[^\w .+()-]", lambda match: _escape(match[0]), name) or "%"
    return escaped if len(escaped.encode()) <= _LONGEST else f"{escaped[:40]}%{digest(name)}"


def _escape(character: str) -> str:
    return {".": "%2E", "~": "%7E"}.get(character) or quote(character, safe="")
