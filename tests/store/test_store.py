import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fairfold.bundle import Bundle
from fairfold.errors import FairfoldError
from fairfold.store.entries import Store
from fairfold.store.keys import Recipe

STORE = Store(Path("store"))
RECIPE = Recipe("things", {"train": "a", "test": "b"}, {"model": "1", "engine": "1"})
BUNDLE = Bundle({"x": np.arange(4.0), "none": np.empty((3, 0))}, {"name": "é"})


def test_a_round_trip():
    STORE.put(RECIPE, BUNDLE)
    loaded = STORE.memo(RECIPE, lambda: pytest.fail("recomputed")).load()
    assert loaded.meta == BUNDLE.meta
    assert loaded.arrays["none"].shape == (3, 0)
    loaded.arrays["x"][0] = 99
    assert STORE.get(RECIPE).load().arrays["x"].tolist() == [0, 1, 2, 3]


def test_inputs_count_by_role_and_not_by_order():
    assert replace(RECIPE, inputs={"test": "b", "train": "a"}).address == RECIPE.address
    assert replace(RECIPE, inputs={"test": "a", "train": "b"}).address != RECIPE.address


def test_new_code_says_what_changed_and_leaves_the_old_result(caplog):
    old = STORE.put(RECIPE, BUNDLE)

    def make():
        assert caplog.messages == ["Recomputing things, because model changed."]
        return BUNDLE

    new = STORE.memo(replace(RECIPE, code={"model": "2", "engine": "1"}), make)
    assert new.address != old.address
    assert new.pointer["digest"] == old.pointer["digest"]
    assert STORE.get(RECIPE) == old


def test_of_two_writers_the_first_wins():
    first = STORE.put(RECIPE, BUNDLE)
    assert STORE.put(RECIPE, Bundle(meta={"name": "late"})) == first


def test_a_failed_write_leaves_nothing_and_objects_are_never_pickled():
    with pytest.raises(ValueError, match="allow_pickle"):
        STORE.put(RECIPE, Bundle({"x": np.arange(3), "y": np.array([object()])}))
    assert not [path for path in STORE.root.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("x.npy", lambda content: content[:-1] + b"\1"),
        ("record.json", lambda content: content[:50]),
        ("record.json", lambda content: content.replace(b'"name"', b'"nome"')),
        ("record.json", lambda _: b"[]"),
    ],
)
def test_a_damaged_entry_is_made_again(name, damage, caplog):
    entry = STORE.put(RECIPE, BUNDLE)
    path = entry.folder / name
    path.write_bytes(damage(path.read_bytes()))
    assert STORE.memo(RECIPE, lambda: BUNDLE).pointer == entry.pointer
    assert "damaged" in caplog.text


def test_a_newer_format_is_refused_and_left_alone():
    path = STORE.put(RECIPE, BUNDLE).folder / "record.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(FairfoldError, match="Upgrade"):
        STORE.get(RECIPE)
    assert path.exists()
