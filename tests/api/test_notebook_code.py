"""A notebook's class as a module: it computes the same, and its key has only what it uses."""

import sys
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from fairfold.api import FairfoldError
from fairfold.api.study_file import write_study
from fairfold.code_digest.digests import code_digest
from fairfold.core.importing import isolated, resolve
from fairfold.study.load import load_study

CELLS = [
    "import math, xml.dom.minidom\nimport numpy as np\nfrom os.path import join as glue",
    "from dataclasses import dataclass\nfrom functools import cache\nfrom string import Template",
    "WIDTH = 2\nTABLE = np.ones(3)\nRATE = np.float32(0.5)\nEDGE = math.inf",
    "@cache\ndef double(x):\n    return x * WIDTH",
    "@dataclass\nclass Options:\n    depth: int = 3",
    "STEPS = {'twice': double, 'root': math.sqrt}\nText = Template",
    "class Zeta:\n    WIDTH = WIDTH\n    def base(self, by=WIDTH):\n        return by + self.WIDTH",
    """class Net(Zeta):
    def answer(self, TABLE=1):
        tag = xml.dom.minidom.parseString("<a/>").firstChild.tagName
        steps = [step(16) for step in STEPS.values()]
        return self.base(), steps, Options().depth, RATE, -EDGE, glue(tag, Text("b").template)
""",
]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))
    execute(shell, *CELLS)
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


def execute(shell, *cells):
    for cell in cells:
        shell.run_cell(cell, store_history=True).raise_error()


def import_path(shell, name="Net", **settings):
    models = {"net": {"learner": shell.user_ns[name], **settings}}
    return load_study(str(write_study("s", ["MUTAG"], models, {}))).cells[0].learner


def test_the_module_computes_what_the_notebook_does(shell):
    with isolated(path := import_path(shell)):
        found = resolve(path)().answer()
    assert found == shell.user_ns["Net"]().answer() == (4, [32, 4], 3, 0.5, -float("inf"), "a/b")


def test_only_an_edit_to_what_it_uses_changes_its_key(shell):
    keys = [code_digest(import_path(shell))]
    unrelated = "import json\nTABLE = np.zeros(9)\ndef other(): pass"
    execute(shell, unrelated, CELLS[4], f"# A comment.\nUNUSED = 1\n{CELLS[-1]}")
    assert code_digest(import_path(shell)) == keys[0]
    for edit in (
        "RATE = 0.25",
        "STEPS['root'] = math.log",
        CELLS[4].replace("3", "4"),
        "from os.path import relpath as glue",
        CELLS[3].replace("*", "+") + "\nSTEPS['twice'] = double",
        CELLS[-1].replace("16", "9"),
    ):
        execute(shell, edit)
        key = code_digest(import_path(shell))
        assert key not in keys, edit
        keys.append(key)


def test_a_cell_that_failed_does_not_replace_the_class(shell):
    key = code_digest(import_path(shell))
    assert not shell.run_cell("1 / 0\n" + CELLS[-1].replace("16", "9"), store_history=True).success
    assert code_digest(import_path(shell)) == key


def test_a_function_comes_with_the_transform_that_its_settings_name(shell):
    execute(shell, "def make(): return 1", "def scale(by): return by * WIDTH")
    with isolated(path := import_path(shell, "make", transforms=["scale(3)"])):
        assert resolve(path).__globals__["scale"](3) == 6


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("RATE = np.ones(2)", "Net uses the notebook's variable `RATE`, of type ndarray"),
        ("glue = lambda *parts: 1", "Define it by `def` or `class`"),
        (CELLS[6], "Zeta has been defined again, and Net still uses the earlier one"),
        ("WIDTH = 5", r"in Zeta, `by = WIDTH` would no longer give 2"),
        ("Zeta.WIDTH = 7", r"`WIDTH = WIDTH` would no longer give 7"),
        ("Net.depth = 7", "Net.depth was set after the class was defined"),
        ("Zeta.base = double", "Zeta.base was set after|source of Zeta"),
        ("def make():\n    class Net: pass\n    return Net\nNet = make()", "top level of a cell"),
    ],
)
def test_what_a_job_could_not_repeat_is_refused(shell, cell, message):
    execute(shell, cell)
    with pytest.raises(FairfoldError, match=message):
        import_path(shell)
    assert not [*Path().glob("s*")]


@pytest.mark.parametrize(
    ("definition", "change"),
    [
        ("class Net:\n    act = math.sqrt", "Net.act = math.log"),
        ("class Net(Zeta): pass", "Net.act = math.log"),
        ("class Net(Zeta): pass", "Net.act = None"),
        ("class Net(Zeta):\n    def f(self): depth = self.depth", "Net.depth = 5"),
        ("class Net:\n    depth = 2\n    width = depth * 2", "Net.width = 9"),
        ("ACT = math.sqrt\nclass Net:\n    def f(self, act=ACT): pass", "ACT = math.log"),
        ("class Net(Text): pass", "Text = dict"),
        ("def h(): pass\nclass Net:\n    def f(self): h()", "h = cache(h)"),
    ],
)
def test_a_definition_is_taken_until_a_later_cell_changes_it(shell, definition, change):
    execute(shell, definition)
    import_path(shell)
    execute(shell, change)
    with pytest.raises(FairfoldError, match=r"cells? (that use it )?again"):
        import_path(shell)
