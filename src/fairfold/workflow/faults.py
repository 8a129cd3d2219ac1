"""Tracebacks for people: where a user's own code failed, they start in that code."""

import sysconfig
import traceback
from pathlib import Path

from fairfold.errors import FairfoldError

_NOT_THE_USERS = (
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib", "scripts")),
)


def explained(error: Exception) -> str | None:
    """None for a crash of our own, which needs its whole traceback."""
    if not isinstance(error, FairfoldError) and (own := _users_traceback(error)):
        return f"the model's own code failed.\n{own}"
    if isinstance(error, FairfoldError | OSError):
        return str(error)
    return None


def _users_traceback(error: BaseException) -> str | None:
    """None if no code of the user's took part."""
    told = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in told.stack if not frame.filename.startswith("<frozen")]
    first = next((at for at, frame in enumerate(frames) if _is_users(frame.filename)), None)
    if first is None:
        return None
    told.stack = traceback.StackSummary.from_list(frames[first:])
    return "".join(told.format()).rstrip()


def _is_users(file: str) -> bool:
    path = Path(file)
    is_library = "site-packages" in path.parts or any(map(path.is_relative_to, _NOT_THE_USERS))
    return path.suffix == ".py" and path.name != "__main__.py" and not is_library
