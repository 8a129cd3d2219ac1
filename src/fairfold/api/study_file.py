"""Writing the arguments of `run` to a study file, and its graphs and notebook code beside it."""

import csv
import inspect
import io
import json
import os
import re
import sys
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import yaml

from fairfold.api.notebook_code import Notebook
from fairfold.bundle import Json
from fairfold.calls import HOOKS
from fairfold.core.registry import TASK_NAMES
from fairfold.errors import FairfoldError
from fairfold.readers.files.tabular import Table
from fairfold.readers.graphs.in_memory import builder_of
from fairfold.readers.networks.in_memory import networkx_tables, one_network, pyg_npz
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store, default_root
from fairfold.store.files import write_bytes, write_text
from fairfold.store.keys import digest
from fairfold.study.load import load_study
from fairfold.workflow.paths import slug

_MARK = "# Written by fairfold.api.run, which will overwrite it.\n"


def write_study(name: str, datasets: Any, models: Any, keys: Json) -> Path:
    """Write a study file from the arguments of `run`, and return its path.

    Nothing is written until a draft of the study has passed its checks.
    """
    path = Path(f"{name}.yaml")
    if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
        raise FairfoldError(
            f"{path} exists, and fairfold.api.run did not write it. Name another study."
        )
    files: dict[str, bytes] = {}  # By their paths from the study's folder.
    keys = dict(keys)
    if (splits := keys.pop("splits", None)) is not None:
        datasets = _with_splits(datasets, splits)
    if isinstance(datasets, Mapping):
        task = keys.get("task")
        datasets = {key: _dataset(given, path, key, files, task) for key, given in datasets.items()}
    if isinstance(models, Mapping):
        models = {key: _model(value, path, files) for key, value in models.items()}
    if isinstance(keys.get("protocol"), Mapping):
        keys["protocol"] = _with_metric_paths(keys["protocol"])
    if "metric" in keys:
        raise FairfoldError('`metric` is a key of the protocol: give `protocol={"metric": ...}`.')
    content = _plain({"datasets": datasets, "models": models, **keys})
    _check(path, content, files)
    for file, data in files.items():
        write_bytes(path.parent / file, data)
    write_text(path, _as_yaml(content))
    return path


def _check(path: Path, content: Json, files: Mapping[str, bytes]) -> None:
    """Load a draft of the study with its `files` in a scratch folder, and raise its first error.

    If it would replace a study, its local data is also read and split. Its jobs reuse that work.
    """
    draft = path.with_name(f".{uuid4().hex}.yaml")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for file, data in files.items():
            write_bytes(folder / file, data)
        try:
            write_text(draft, _as_yaml(_relocated(content, files, folder)))
            study, store = load_study(str(draft)), Store(default_root())
            variants = {(c.variant.name, c.variant.features): c.variant for c in study.cells}
            for variant in variants.values() if path.exists() else ():
                # A user's task is left to the jobs, since this process may hold an older import.
                if variant.data.source.kind == "local" and variant.data.task in TASK_NAMES:
                    _ = LoadedVariant.of(store, study, variant).folds
        except FairfoldError as error:
            message = re.sub(rf"{re.escape(str(draft))}, line \d+: ", "", str(error))
            raise FairfoldError(message.replace(f"{folder}{os.sep}", "")) from None
        finally:
            draft.unlink(missing_ok=True)


def _relocated(value: Any, files: Mapping[str, bytes], folder: Path) -> Any:
    """Return a study's content with each `path` or `learner` among the `files` in `folder`."""
    if isinstance(value, dict):
        return {key: _relocated(item, files, folder) for key, item in value.items()}
    if isinstance(value, str) and (value in files or value.rpartition(":")[0] in files):
        return str(folder / value)
    return value


def _as_yaml(content: Json) -> str:
    return _MARK + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def _section(given: Any) -> Json:
    """Return the keys of a data set that is given by its keys, by its path or by its graphs."""
    if isinstance(given, str | os.PathLike):
        return {"path": given}
    return dict(given or {}) if isinstance(given, Mapping | None) else {"data": given}


def _with_splits(datasets: Any, splits: Any) -> Json:
    """Return the data sets' sections, with these `splits` for each that has none of its own."""
    if not isinstance(datasets, Mapping):
        datasets = dict.fromkeys([datasets] if isinstance(datasets, str) else datasets)
    sections = {name: _section(given) for name, given in datasets.items()}
    without = [section for section in sections.values() if "splits" not in section]
    if not without:
        raise FairfoldError("`splits` cannot take effect, since each data set has its own.")
    if without[1:] and _lists_positions(splits):
        raise FairfoldError(
            "positions fit one data set. Give each its own `splits` among its keys."
        )
    return {name: {"splits": splits} | section for name, section in sections.items()}


def _lists_positions(splits: Any) -> bool:
    """Return whether `splits` has the positions of each part, as OGB's `get_idx_split` gives."""
    return isinstance(splits, Mapping) and not {"train", "test"}.isdisjoint(splits)


def _dataset(given: Any, study: Path, name: str, files: dict[str, bytes], task: str | None) -> Json:
    """Return a data set's section of the study.

    Graphs in memory and the positions of a split are added to the `files`. A single graph is a
    network for `task: nodes`, unless the section or the study has a `task`.
    """
    section = _with_metric_paths(_section(given))
    if _lists_positions(positions := section.get("splits")):
        section["splits"] = f"{study.stem}-data/{slug(name)}-split.json"
        files[section["splits"]] = json.dumps(_plain(positions)).encode()
    network, task = one_network(section.get("data")), section.get("task", task)
    if "data" in section and (task == "nodes" or (task is None and network is not None)):
        suffix, content = _network_file(name, network, section)
        section = {key: value for key, value in section.items() if key not in ("data", "labels")}
        section |= {"task": "nodes", "path": f"{study.stem}-data/{slug(name)}.{suffix}"}
        files[section["path"]] = content
    elif "data" in section:
        if not isinstance(section["data"], Iterable) and not hasattr(section["data"], "__len__"):
            raise FairfoldError(f"{name}: expected graphs, found {section['data']!r:.60}.")
        section["path"] = f"{study.stem}-data/{slug(name)}.zip"
        graphs, labels = section.pop("data"), section.pop("labels", None)
        builder = builder_of(graphs, labels, section.get("node_fields"))
        if builder.node_fields:
            section.setdefault("node_fields", builder.node_fields)
        files[section["path"]] = _archive(builder.tables("the graphs")._asdict())
        if (headings := builder.label_headings) not in ([], ["label"]):
            section.setdefault("label", headings if headings[1:] else headings[0])
    elif isinstance(section.get("path"), str | os.PathLike):
        section["path"] = os.path.relpath(Path(section["path"]).expanduser(), study.parent)
    return section


def _network_file(name: str, network: Any, section: Json) -> tuple[str, bytes]:
    """Return the suffix and the content of a file that holds a network with its `labels`."""
    if network is None:
        raise FairfoldError(f"{name}: `task: nodes` takes one networkx graph or one PyG `Data`.")
    if hasattr(network, "is_multigraph"):
        nodes, edges = networkx_tables(network, name, section.get("labels"))
        return "zip", _archive({"nodes": nodes, "edges": edges})
    if "train_mask" in network and "splits" not in section:
        warnings.warn(f"The masks of {name} are used only with `splits: published`.", stacklevel=2)
    return "npz", pyg_npz(network, section.get("labels"))


def _archive(tables: Mapping[str, Table]) -> bytes:
    """Return the tables as a zip archive of CSV files. Equal tables give equal bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for role, table in tables.items():
            with io.TextIOWrapper(archive.open(f"{role}.csv", "w"), "utf-8", newline="") as file:
                csv.writer(file).writerows([table.header, *(row.cells for row in table.rows)])
    return content.getvalue()


def _model(given: Any, study: Path, files: dict[str, bytes]) -> Json:
    """Return a model's section of the study, with a class replaced by its import path.

    The code of a notebook's class is added to the `files`.
    """
    section = dict(given or {}) if isinstance(given, Mapping | None) else {"learner": given}
    learner = section.get("learner")
    if isinstance(learner, str | None):
        return section
    if not (inspect.isclass(learner) or inspect.isfunction(learner)):
        raise FairfoldError("give a model's class and its arguments, and not an instance of it.")
    name, module = learner.__name__, sys.modules.get(learner.__module__)
    if notebook := Notebook.of(module):
        code = notebook.module_for(learner, _called(_plain(section | {"learner": None})))
        # Keys have the module's name but not its folder. A folder for each version overwrites none.
        where = f"{study.stem}-code/{digest(code)[:12]}/notebook_{name}.py"
        files[where] = code.encode()
        return section | {"learner": f"{where}:{name}"}
    if (import_path := _import_path(learner)) is None:
        raise FairfoldError(
            f"jobs must import {name}. Define it at the top level of a .py file, or of a "
            "notebook's cell."
        )
    return section | {"learner": import_path}


def _with_metric_paths(section: Mapping[str, Any]) -> Json:
    """Return a section of the study with each function in its `metric` as an import path."""

    def reference(metric: Any) -> Any:
        if not callable(metric):
            return metric
        if (import_path := _import_path(metric)) is None:
            raise FairfoldError(
                f"jobs must import the metric {getattr(metric, '__name__', metric)}. Define it at "
                "the top level of a .py file, and give that function or `file.py:function`."
            )
        return import_path

    if isinstance(given := section.get("metric"), list | tuple):
        return {**section, "metric": [*map(reference, given)]}
    return {**section, "metric": reference(given)} if callable(given) else dict(section)


def _import_path(code: Any) -> str | None:
    """Return the path by which jobs import a class or a function, or None if no file has it."""
    module = sys.modules.get(getattr(code, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    if not (getattr(code, "__qualname__", "").isidentifier() and file.is_file()):
        return None
    where = _public_module(code) if "site-packages" in file.parts else str(file.resolve())
    return f"{where}:{code.__name__}"


def _called(value: Any, is_call: bool = False) -> set[str]:
    """Return the names that a model's settings call, such as `Scale` in `transforms: Scale(2)`."""
    if isinstance(value, dict):
        return {
            name
            for key, item in value.items()
            for name in _called(item, any(call in key for call in HOOKS))
        }
    if isinstance(value, list):
        return {name for item in value for name in _called(item, is_call)}
    return {value.partition("(")[0].strip()} if is_call and isinstance(value, str) else set()


def _public_module(learner: Any) -> str:
    """Return the outermost module that exports a class.

    That is `sklearn.tree` for a class of `sklearn.tree._classes`, which may be renamed.
    """
    names = accumulate(learner.__module__.split("."), "{}.{}".format)
    holders = (n for n in names if vars(sys.modules[n]).get(learner.__name__) is learner)
    return next(holders, str(learner.__module__))


def _plain(value: Any) -> Any:
    """Convert a value to the types that YAML can hold."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, str | int | float | None):
        raise FairfoldError(f"a study holds only numbers, text and lists, and not {value!r:.60}.")
    return value
