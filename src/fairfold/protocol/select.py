"""Model selection on one fold, and the final runs of its winner. Neither sees a test label."""

from collections.abc import Sequence

from fairfold.bundle import Json
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.learner import Point
from fairfold.protocol.task import Metric
from fairfold.protocol.trainer import Status, Trainer


def select(
    trainer: Trainer, outer: OuterFold, points: Sequence[Point], metric: Metric, seed: int
) -> Json:
    """Train every point once. The best validation score wins, and a tie goes to the later point.

    A diverged point never wins. If any point ran out of resources there is no winner, since the
    grid was not searched.
    """
    fold = outer.holdout()
    trials = []
    for point, training in zip(
        points, trainer.train(fold, points, outer.seed(seed, "selection")), strict=True
    ):
        score = None
        if training.status is Status.OK:
            score = metric(fold.validation.labels, training.probabilities("validation"))
        trials.append({"point": point, "validation": score, **training.summary()})

    scored = [(t["validation"], i) for i, t in enumerate(trials) if t["status"] is Status.OK]
    if any(trial["status"] is Status.OUT_OF_RESOURCES for trial in trials):
        status, winner = Status.OUT_OF_RESOURCES, None
    else:
        status, winner = (Status.OK, max(scored)[1]) if scored else (Status.DIVERGED, None)
    return {"fold": outer.index, "status": status, "winner": winner, "trials": trials}


def retrain(
    trainer: Trainer,
    outer: OuterFold,
    selection: Json,
    runs: int,
    fresh_validation: float | None,
    seed: int,
) -> Json:
    """Train the winner `runs` times from scratch, and predict the test units once after each."""
    status, chosen, results = selection["status"], None, []
    if selection["winner"] is not None:
        chosen = selection["trials"][selection["winner"]]
        for fold, run_seed in outer.final_runs(runs, fresh_validation, seed):
            [training] = trainer.train(fold, [chosen["point"]], run_seed, outer.test)
            if training.status is not Status.OK:
                status = training.status
                break
            probabilities = training.probabilities("test").tolist()
            results.append({**training.summary(), "probabilities": probabilities})
    return {
        "fold": outer.index,
        "status": status,
        "chosen": chosen,
        "classes": outer.known.labels.classes,
        "test": outer.test.tolist(),
        "runs": results,
    }
