import numpy as np
import pytest

from fairfold.data.labels import Labels, classify
from fairfold.errors import FairfoldError


@pytest.mark.parametrize(
    ("cells", "classes", "codes"),
    [
        (["1", "-1", "1"], ("-1", "1"), [1, 0, 1]),
        (["10", "2", "6"], ("2", "6", "10"), [2, 0, 1]),
        (["1.0", "1", "0"], ("0", "1"), [1, 1, 0]),
        (["NA", "007", "7"], ("007", "7", "NA"), [2, 0, 1]),
        (["0.5", "1.5", "0.5"], ("0.5", "1.5"), [0, 1, 0]),
    ],
)
def test_classes_are_contiguous_inside_and_keep_their_names(cells, classes, codes):
    labels = classify(cells, None, "file")
    assert (labels.classes, labels.codes.tolist()) == (classes, codes)


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(4, 9, 200).round(2),
        np.repeat(np.arange(40) / 10, 5),
        np.arange(300),
        [5.1, 6.2, 7.3],
    ],
)
def test_measurements_are_refused_with_the_offer_of_a_threshold(values):
    with pytest.raises(FairfoldError, match=r"file: .* measurements.*`threshold: "):
        classify([str(value) for value in values], None, "file")


def test_many_real_classes_are_accepted():
    assert len(classify([str(n % 100) for n in range(900)], None, "file").classes) == 100


def test_a_threshold_cuts_in_two():
    labels = classify(["6.9", "7", "7,5"], 7, "file")
    assert [labels.classes[code] for code in labels.codes] == [
        "below 7",
        "at least 7",
        "at least 7",
    ]
    with pytest.raises(FairfoldError, match="one label is '>10'"):
        classify(["6.9", ">10"], 7, "file")


def test_units_with_any_number_of_targets():
    labels = Labels.of([["b"], [], ["c", "a"], ["c"]])
    assert labels.strata().tolist() == [1, -1, -1, 2]
    part = labels.take(np.array([3, 1, 2])).compact()
    assert part.classes == ("a", "c")
    assert (part.codes.tolist(), part.offsets.tolist()) == ([1, 1, 0], [0, 1, 1, 3])
