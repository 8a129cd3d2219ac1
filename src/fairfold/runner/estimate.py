"""What the rest of a cell will cost."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fairfold.clock import clock
from fairfold.core.importing import resolve
from fairfold.core.learner import Cost
from fairfold.core.members import classes_in
from fairfold.memory import peak_memory
from fairfold.runner import timed_trial
from fairfold.runner.in_process import LoadedVariant
from fairfold.runner.progress import follow
from fairfold.runner.remaining import Choice, Option, Remaining
from fairfold.runner.timed_trial import Part, fit_of, preparation_of
from fairfold.store.entries import Store
from fairfold.study.cells import Cell, Study

_FREE = Cost(0, 0)


@dataclass(frozen=True)
class Estimate:
    """All times are CPU seconds."""

    trainings: int = 0
    """The number of trainings that the store lacks. Each rung of halving counts."""
    cost: Cost = _FREE
    """The time of them all, and the memory of one job."""
    is_lower_bound: bool = False
    """Whether the trial was cut off too early to tell the most that they may take."""
    selections: int = 0
    """The number of outer folds whose search is unfinished."""
    folds: int = 0
    """The number of unfinished outer folds."""
    imports: float = 0.0
    """The time of importing the learner, and its members."""
    kernels: float = 0.0
    """The time of compiling its kernels, or of loading them if that was done before."""


def estimate_cell(store: Store, study: Study, cell: Cell) -> Estimate:
    """Estimate what is left of a cell. It measures the memory of the process, so give it one.

    The learner's own `estimate` is asked first. If it has none, the learner is given a short trial.
    """
    loaded = LoadedVariant.of(store, study, cell.variant)
    folds, experiments = follow(loaded, cell, verify=True), loaded.experiments(cell)
    if not any(fold.runs_left for fold in folds):
        return Estimate()
    trainer, inner = experiments[0].trainer, experiments[0].inner
    started = clock.cpu()
    for import_path in classes_in(cell.learner):
        resolve(import_path)
    learner, imports = trainer.learner, clock.cpu() - started

    choices = list(Remaining(trainer, cell.search.rounds(), len(inner)).choices(folds))
    options = [option for choice in choices for option in choice.options]
    groups = {fit_of(g): g for option in options for g in (option.group, option.resumes) if g}
    once, limit = set[Part](), study.protocol.time_limit or float("inf")
    if costs := learner.estimate(trainer.data, study.device, inner[0], [*groups.values()]):
        known = dict(zip(groups, costs, strict=True))
        timings = timed_trial.Timings({p: [cost.least, cost.most] for p, cost in known.items()})
        memory, is_lower_bound = max(cost.memory for cost in costs), False
    else:
        timings, memory = timed_trial.measure(experiments, [*groups.values()]), 0
        if not any(fold.done for fold in folds):
            once = {preparation_of(trainer, group[0]) for group in groups.values()}
        steps = {step for option in options for step in option.steps}
        unknown = filter(timings.is_lower_bound, (*groups, *steps, *once))
        is_lower_bound = any(timings.cost(part).least < limit for part in unknown)

    def cost_of(part: Part) -> Cost:
        cost = timings.cost(part)
        return Cost(min(cost.least, limit), min(cost.most, limit))

    total = _sum([*map(cost_of, once), *(_choice_cost(choice, cost_of) for choice in choices)])
    return Estimate(
        trainings=sum(choice.size for choice in choices),
        cost=total._replace(memory=peak_memory() + memory),
        is_lower_bound=is_lower_bound,
        selections=sum(bool(fold.missing) for fold in folds),
        folds=sum(bool(fold.runs_left) for fold in folds),
        imports=imports,
        kernels=time.process_time() - clock.cpu(),
    )


def _choice_cost(choice: Choice, cost_of: Callable[[Part], Cost]) -> Cost:
    """Return the range from choosing the cheapest options to choosing the dearest."""
    costs = [(_option_cost(option, cost_of), len(option.group)) for option in choice.options]
    least = sorted((cost.least, points) for cost, points in costs)
    most = sorted(((cost.most, points) for cost, points in costs), reverse=True)
    return Cost(*sorted([_first(least, choice.size), _first(most, choice.size)]))


def _option_cost(option: Option, cost_of: Callable[[Part], Cost]) -> Cost:
    """Return the cost of an option's steps, and of the epochs that it has not yet run."""
    whole = cost_of(fit_of(option.group))
    done = cost_of(fit_of(option.resumes)) if option.resumes else _FREE
    further = sorted([max(whole.least - done.least, 0), max(whole.most - done.most, 0)])
    return _sum([Cost(*further), *map(cost_of, option.steps)])


def _first(options: Sequence[tuple[float, int]], points: int) -> float:
    """Return the seconds of the first options that have so many points between them."""
    total = 0.0
    for seconds, size in options:
        if points > 0:
            total, points = total + seconds, points - size
    return total


def _sum(costs: Iterable[Cost]) -> Cost:
    parts = list(costs)
    return Cost(sum(cost.least for cost in parts), sum(cost.most for cost in parts))
