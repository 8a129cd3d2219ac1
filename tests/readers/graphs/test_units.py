"""The `unit` of measurements, against the one in their heading."""

import pytest

from fairfold.errors import FairfoldError
from fairfold.readers.graphs.detect import read_graphs


def read(tmp_path, heading):
    (path := tmp_path / "m.csv").write_text(
        f"smiles,Ki (nM),{heading}\nCC,1,10\nCCO,2,100\n", "utf-8"
    )
    options = {"task_type": "regression", "scale": "p", "unit": "nM"}
    return read_graphs(path, label=["Ki (nM)", heading], **options).labels.values[:, 1].tolist()


@pytest.mark.parametrize("heading", ["IC50 (µM)", "IC50_uM", "IC50 uM"])
def test_a_heading_with_another_unit_is_refused(tmp_path, heading):
    with pytest.raises(FairfoldError, match="is in uM, but `unit` is nM"):
        read(tmp_path, heading)


@pytest.mark.parametrize("heading", ["IC50", "IC50 nM", "IC50 at 10 uM ATP", "IC50_0.5uM_ATP"])
def test_a_dose_in_a_heading_is_not_its_unit(tmp_path, heading):
    assert read(tmp_path, heading) == [8, 7]
