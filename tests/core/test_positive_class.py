"""Which of two classes the metrics take for the positive one."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from fairfold.core.own_metrics import load_own_metric
from fairfold.core.scoring import METRICS
from fairfold.data.binary_classes import threshold_classes
from fairfold.data.labels import Labels
from fairfold.protocol.bootstrap import resampled_scores


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("0", "1"),
        ("-1", "1"),
        ("a", "b"),
        ("no", "yes"),
        ("False", "True"),
        ("Inactive", "Active"),
        ("decoy", "active"),
        ("inactive", "weak"),
        ("non-inhibitor", "inhibitor"),
        ("nontoxic", "toxic"),
        ("BBB-", "BBB+"),
        threshold_classes(6),
    ],
)
def test_precision_is_that_of_the_class_whose_name_is_positive(negative, positive):
    rng = np.random.default_rng(0)
    is_positive, chances = rng.random(100) < 0.1, rng.random(100)
    truth = Labels.of([[positive if is_one else negative] for is_one in is_positive])
    columns = {positive: chances, negative: 1 - chances}
    predicted = np.column_stack([columns[name] for name in truth.classes])
    expected = pytest.approx(average_precision_score(is_positive, chances))
    metric, each_once = METRICS["average_precision"], np.ones((1, 100), np.int32)
    assert metric(truth, predicted) == expected
    assert resampled_scores(metric, truth, [predicted], each_once)[0] == expected
    assert load_own_metric("sklearn.metrics:average_precision_score")(truth, predicted) == expected
