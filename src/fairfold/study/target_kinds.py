"""Refusing, before any job starts, a model that cannot learn a data set's kind of target."""

import ast

from fairfold.code_digest.sources import own_sources, parse
from fairfold.core.registry import possible_adapters
from fairfold.data.labels import TargetKind
from fairfold.import_path import ImportPath
from fairfold.study.cells import DatasetConfig
from fairfold.study.model_definitions import ModelDefinition, shipped_models


def check_target_kind(definition: ModelDefinition, data: DatasetConfig) -> None:
    """Raise a ValueError if a model cannot learn the labels of a data set.

    A user's full learner is judged by its source. Its training checks once more.
    """
    learner, kind = definition.learner, data.target_kind
    if ImportPath.parse(learner).is_shipped:
        if kind not in definition.target_kinds:
            able = [name for name, other in shipped_models().items() if kind in other.target_kinds]
            raise ValueError(
                f"it cannot learn the {kind} of {data.name}. These can: {', '.join(able)}."
            )
    elif kind is not TargetKind.CLASSIFICATION and not possible_adapters(learner):
        nodes = [node for file in own_sources(learner).values() for node in ast.walk(parse(file))]
        if nodes and not any(getattr(node, "id", None) == "target_kinds" for node in nodes):
            raise ValueError(
                f"a learner takes only classes, and not the {kind} of {data.name}, unless its "
                f'class says `target_kinds = ("{kind}",)`.'
            )
