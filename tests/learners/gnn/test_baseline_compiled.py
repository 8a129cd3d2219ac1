"""The compiled epochs of the fingerprint baseline, against autograd and torch's Adam."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fairfold.learners.gnn.baseline_compiled import FingerprintTrainingLoop
from neural import Setting
from resuming import assert_resumable


@pytest.fixture
def _float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.usefixtures("_float64")
@pytest.mark.parametrize("weights", [None, (0.3, 1.7)])
@pytest.mark.parametrize(("hidden", "batch_size"), [(1, 1), (21, 7), (64, 1000)])
def test_compiled_epochs_equal_those_of_plain_torch(weights, hidden, batch_size):
    setting = Setting("baseline", architecture="fingerprint", hidden=hidden, batch_size=batch_size)
    learner, fold, point = setting.learner, replace(setting.fold, weights=weights), setting.point
    model = learner.untrained(setting.inputs.data, fold, point)
    compiled, plain = (
        learner.training_loop(model, replace(setting.inputs, device=device), fold, point, seed=3)
        for device in ("cpu", "cpu:0")
    )
    assert isinstance(compiled, FingerprintTrainingLoop)
    assert not isinstance(plain, FingerprintTrainingLoop)
    for number, rate in enumerate([0.01, 0.1, 0.001]):
        assert compiled.epoch(number, rate) == pytest.approx(plain.epoch(number, rate), rel=1e-9)
        assert compiled.training_loss == pytest.approx(plain.training_loss, rel=1e-9)
    for name, expected in plain.weights().items():
        np.testing.assert_allclose(compiled.weights()[name], expected, atol=1e-9)


def test_the_compiled_loop_resumes():
    setting = Setting("baseline", architecture="fingerprint")
    assert_resumable(setting.learner, setting.inputs, setting.fold, [setting.point])
