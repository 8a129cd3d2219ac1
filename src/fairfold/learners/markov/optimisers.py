"""The optimisers of the conditional likelihood. Each yields once an iteration, until it converges.

The likelihood itself is never known, only its gradient, so none has a line search.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array
from fairfold.learners.markov.expectation import Estimate, Likelihood
from fairfold.learners.markov.settings import Settings

_DAMPING = 1e-12, 1e30
_TRIES = 10


class Iterate(NamedTuple):
    weights: Array
    """Those to return, if this is the last."""
    estimate: Estimate
    """The latest that was kept."""
    damping: float | None = None


def descend(likelihood: Likelihood, settings: Settings) -> Iterator[Iterate]:
    """Voted perceptron and contrastive divergence: a fixed rate, and the mean of all steps."""
    prior, estimate = likelihood.prior, None
    weights, total = prior.mean, np.zeros(len(prior.mean))
    for iteration in count(1):
        estimate = likelihood.at(weights, _resumed(estimate, iteration, settings))
        per_weight = settings.method.endswith("-pw")
        rate = settings.rate / (np.maximum(1, abs(estimate.observed)) if per_weight else 1)
        # The prior's part of the step is implicit, so that no rate makes it diverge.
        weights = weights - estimate.gradient * rate / (1 + rate * prior.precision)
        total += weights
        yield Iterate(total / iteration, estimate)


def trust_region(likelihood: Likelihood, settings: Settings) -> Iterator[Iterate]:
    """Diagonal Newton and scaled conjugate gradient, which differ only in the direction.

    As in Alchemy, a step that is undone is not an iteration: the iteration tries again.
    """
    here, damping = likelihood.at(likelihood.prior.mean), settings.damping
    direction = -_scaled(here, settings)
    # Without convexity the bound below is a mere estimate, so λ falls more slowly.
    relief = 2**0.5 if likelihood.has_missing_data else 2
    for iteration in count(1):
        for _ in range(_TRIES):
            slope, curvature = here.gradient @ direction, here.hessian_times(direction) @ direction
            if slope == 0:
                return
            size = -slope / (curvature + damping * (direction @ direction))
            step = size * direction
            there = likelihood.at(here.weights + step, _resumed(here, iteration, settings))

            # The objective is convex, so it changed by at most the new gradient times the step.
            ratio = (there.gradient @ direction) / (slope + size * curvature / 2)
            factor = 1 / relief if ratio > 0.75 else 4 if ratio < settings.shrink_below else 1
            damping = float(np.clip(damping * factor, *_DAMPING))
            if ratio >= 0:
                direction, here = _next_direction(direction, here, there, settings), there
                break
            here += likelihood.at(here.weights, here)
            direction = -_scaled(here, settings)
        yield Iterate(here.weights, here, damping)
        # A step that is small only because λ is large says nothing of convergence.
        if ratio >= 0 and slope**2 / curvature < settings.tolerance:
            return


def _next_direction(last: Array, old: Estimate, new: Estimate, settings: Settings) -> Array:
    """Polak and Ribière's, if it leads downhill."""
    steepest = -_scaled(new, settings)
    if settings.method == "dn":
        return steepest
    beta = steepest @ (old.gradient - new.gradient) / (_scaled(old, settings) @ old.gradient)
    conjugate: Array = steepest + max(beta, 0) * last
    return conjugate if conjugate @ new.gradient < 0 else steepest


def _scaled(estimate: Estimate, settings: Settings) -> Array:
    return estimate.gradient if settings.method == "scg" else estimate.gradient / estimate.diagonal


def _resumed(estimate: Estimate | None, iteration: int, settings: Settings) -> Estimate | None:
    restarts = settings.restart_every and iteration % settings.restart_every == 0
    return None if restarts else estimate
