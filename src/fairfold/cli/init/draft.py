"""A study that `fairfold init` is putting together, and its text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import yaml

from fairfold.bundle import Json

_COMMENTS = {
    "label": "What to predict.",
    "salts": "Keep each molecule's largest fragment. Or `keep`.",
    "aromatic": "Read rings as SMILES would give them.",
    "final_runs": "Use 3 for a paper.",
    "folds": "Each is tested once, by models selected on the rest.",
    "pruning": "Stops weak networks early. Remove to train all fully.",
}
_COMMENTS_BY_VALUE = {
    "task_type: regression": "Predict the numbers, and score by RMSE.",
    "task_type: multilabel": "Each label is 0, 1 or empty.",
    "scale: log10": "Learn the logarithm. Remove to learn the numbers as they are.",
    "scale: p": "Learn -log10 of mol/L. Remove with `unit` to learn the numbers as they are.",
    "splits: scaffold": "No scaffold is on both sides of a split. Or `generated`.",
    "splits: generated": "Random folds. Or `scaffold`, for molecules.",
    "splits: published": "The data's own split. Or `generated`.",
}
_CLASS_METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "roc_auc")


@dataclass
class Draft:
    """A study of one data set, with what its user should know about the choices in it."""

    task: str
    name: str
    section: Json
    """The keys of the data set."""
    models: Mapping[str, str] = field(default_factory=dict)
    """Each model with its comment."""
    protocol: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def text(self) -> str:
        """Return the study as commented YAML."""
        return "".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.task != "graphs":
            yield _line(f"task: {self.task}")
        yield _line("datasets:")
        yield _line(f"  {as_yaml(self.name)}:" if self.section else f"  {as_yaml(self.name)}: {{}}")
        yield from (_setting("    ", *pair) for pair in self.section.items())
        yield _line("models:", "Without `grid: small`, each searches its full grid.")
        for model, about in self.models.items():
            yield _line(f"  {model}: {{grid: small}}", about)
        yield _line("protocol:")
        yield from (_setting("  ", *pair) for pair in self.protocol.items())


def as_yaml(value: object) -> str:
    """Return a value as YAML on one line."""
    return yaml.safe_dump([value], default_flow_style=True, width=10**6, allow_unicode=True)[1:-2]


def _setting(indent: str, key: str, value: object) -> str:
    text = f"{key}: {as_yaml(value)}"
    if key == "metric":
        return _line(indent + text, f"Or {', '.join(m for m in _CLASS_METRICS if m != value)}.")
    return _line(indent + text, _COMMENTS.get(key) or _COMMENTS_BY_VALUE.get(text))


def _line(text: str, comment: str | None = None) -> str:
    return f"{text:<26} # {comment}\n" if comment else f"{text}\n"
