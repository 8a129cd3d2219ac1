"""A base classifier as a study names it: `RandomForestClassifier(n_estimators=200)`.

The text is parsed and never run. Planning checks it, so this module loads no numeric library.
"""

import ast
import hashlib
import re
from typing import Any

from fairfold.fingerprint import fingerprint

_CALL = re.compile(r"\s*((?:[\w.]+:)?\w+)\s*(\(.*\))?\s*(?:# code \w+)?", re.DOTALL)


def parse(text: object) -> tuple[str, dict[str, Any]]:
    """The name of a scikit-learn class or a `module:callable`, and its arguments."""
    fault = ValueError(
        "expected a classifier with plain keyword arguments, such as "
        f"`RandomForestClassifier(max_depth=5)` or `my_module:make_model`; found {text!r}."
    )
    if not isinstance(text, str) or not (match := _CALL.fullmatch(text)):
        raise fault
    try:
        call = ast.parse(f"f{match[2] or '()'}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise fault
        if any(word.arg is None for word in call.keywords):
            raise fault
        return match[1], {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        raise fault from None


def checked(text: object) -> str:
    """The call in one spelling, for a model's card. Other code than scikit-learn's brings its
    digest along, so that an edit to it retrains the model."""
    name, arguments = parse(text)
    listed = ", ".join(f"{key}={value!r}" for key, value in sorted(arguments.items()))
    call = f"{name}({listed})" if arguments else name
    if ":" not in name:
        return call
    return f"{call} # code {hashlib.sha256(repr(fingerprint(name)).encode()).hexdigest()[:12]}"
