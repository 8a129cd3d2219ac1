"""Models that were exported in format 2 still predict the same. The files are never made again."""

from pathlib import Path

import pandas as pd
import pytest

from fairfold.cli.export import predict

FOLDER = Path(__file__).with_name("2")


@pytest.mark.parametrize("model", sorted(FOLDER.glob("*.fairfold")), ids=lambda path: path.stem)
def test_an_exported_model_gives_the_predictions_intervals_and_similarities_that_it_did(model):
    predict(model, FOLDER / "new.csv", Path("out.csv"), {}, trust_code=True, confidence=0.8)
    found, expected = pd.read_csv("out.csv"), pd.read_csv(model.with_suffix(".csv"))
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=1e-5)
