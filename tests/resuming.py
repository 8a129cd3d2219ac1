"""Holds a learner's checkpoints to a training that was never interrupted."""

import json

import numpy as np

from fairfold.bundle import Bundle
from fairfold.custom import Checkpoint


class Log(Checkpoint):
    """It keeps every state that is offered, as the store would."""

    def __init__(self, saved=None):
        self.saved, self.states = saved, []

    def load(self):
        return self.saved

    def offer(self, state):
        if bundle := state():
            arrays = {name: array.copy() for name, array in bundle.arrays.items()}
            bundle = Bundle(arrays, json.loads(json.dumps(bundle.meta)))
        self.states.append(bundle)


def assert_resumable(learner, inputs, fold, points, **tolerance):
    """From each state, for the points that were unfinished then."""
    log, whole = Log(), []
    for fit in learner.fit_resumably(inputs, fold, points, 5, log):
        whole.append((len(log.states), fit))
    assert len(log.states) >= 3
    for number, state in enumerate(log.states):
        expected, again = [fit for offers, fit in whole if offers > number], Log(state)
        fits = learner.fit_resumably(inputs, fold, [fit.point for fit in expected], 5, again)
        for fit, other in zip(fits, expected, strict=True):
            assert (fit.point, fit.report.meta) == (other.point, other.report.meta)
            ours, theirs = ({**f.report.arrays, **f.model.weights} for f in (fit, other))
            for name, array in theirs.items():
                np.testing.assert_allclose(ours[name], array, **tolerance or {"rtol": 0})
        assert len(again.states) == len(log.states) - number
