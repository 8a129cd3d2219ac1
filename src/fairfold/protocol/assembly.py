"""From the names of an ensemble's members to their code and grids."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairfold.errors import unknown
from fairfold.fingerprint import own_sources
from fairfold.protocol.cards import ModelCard, shipped_models
from fairfold.protocol.grid import Grid
from fairfold.protocol.members import Member, classes_in, with_members
from fairfold.protocol.models import Models, smoke_grid
from fairfold.protocol.trainer import training_code
from fairfold.store.keys import digest
from fairfold.targets import Target


@dataclass(frozen=True)
class Assembly:
    """On one data set."""

    models: Models
    dataset: str
    task: str
    tasks: Sequence[str]
    metric: str

    def learner(self, card: ModelCard, model: str, within: Sequence[str] = ()) -> str:
        """Its import string. `within` has the ensembles that it is a member of."""
        if not card.members:
            return card.learner
        file, (keys, names) = self.models.file, self.models.members(card, model, self.dataset)
        with self.models.document.at(*keys):
            if not (isinstance(names, list) and names and all(isinstance(n, str) for n in names)):
                raise ValueError(f"expected a list of models, such as [wl, gin], found {names!r}.")
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"'{repeated[0]}' is given twice.")
            parts = [self._member(name, [*within, model]) for name in names]
            return _assembled(card, parts, self.metric, file.protocol.seed, file.device)

    def _member(self, name: str, within: Sequence[str]) -> tuple[str, Grid]:
        known = dict.fromkeys([*self.models.file.models, *shipped_models(self.task)])
        if name not in known:
            raise ValueError(unknown("model", name, known))
        if name in within:
            cycle = " → ".join([*within[within.index(name) :], name])
            raise ValueError(f"a model cannot be among its own members: {cycle}.")
        cards = {task: self.models.card(name, task, self.tasks) for task in self.tasks}
        if any(card and "oracle" in card.branches for card in cards.values()):
            raise ValueError(f"'{name}' is an oracle. It reads test labels, and no member may.")
        if (card := cards[self.task]) is None:
            raise ValueError(f"'{name}' is no model for the task `{self.task}`.")
        grid = self.models.grid(card, name, self.dataset)
        for parameter, words in card.data_keywords().items():
            if not set(grid.values(parameter)) <= set(words):
                raise ValueError(
                    f"'{name}' names a data set as its `{parameter}`, and a member gets only the "
                    f"one that it is tested on. Choose from: {', '.join(words)}."
                )
        return self.learner(card, name, within), grid


def for_a_check(card: ModelCard, task: str) -> ModelCard:
    """With its shipped members, each cut to one tiny grid point."""
    cards = [shipped_models(task)[name] for name in card.members]
    parts = [(part.learner, smoke_grid(part, part.grid())) for part in cards]
    learner = _assembled(card, parts, "accuracy", 0, "cpu") if parts else card.learner
    return card.model_copy(update={"learner": learner})


def _assembled(
    card: ModelCard, parts: Sequence[tuple[str, Grid]], metric: str, seed: int, device: str
) -> str:
    members = []
    folders = tuple(dict.fromkeys(f for learner, _ in parts for f in Target.parse(learner).folders))
    for learner, grid in parts:
        _check_unshadowed(learner, folders)
        member = Member(Target.parse(learner).portable, grid.axes, metric, seed)
        members.append(member._replace(key=digest([member, training_code(learner), device])))
    return with_members(card.learner, members, folders)


def _check_unshadowed(learner: str, folders: tuple[str, ...]) -> None:
    """All members are imported by one process, from all their folders."""
    for part in classes_in(learner):
        together = own_sources(str(Target.parse(part)._replace(folders=folders)))
        for module, path in own_sources(part).items():
            if together.get(module, path) != path:
                raise ValueError(f"{path} and {together[module]} have one name. Rename either.")
