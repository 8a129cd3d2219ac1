"""Any scikit-learn classifier as a base learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags

from fairfold.bundle import Array, Bundle
from fairfold.errors import unknown
from fairfold.learners.stacking.base import Base, Classifier
from fairfold.learners.stacking.relations import Matrix, one_hot


@dataclass(frozen=True)
class Linear:
    """Logistic regression as plain arrays, with a column for each class."""

    own: Array
    relational: Array
    bias: Array
    """Minus infinity for a class that it was never shown."""

    def scores(self, features: Matrix) -> Array:
        """The part that no neighbour can change."""
        scores: Array = features @ self.own
        scores += self.bias
        return scores

    def probabilities(self, features: Matrix, aggregates: Array) -> Array:
        # With the classes as rows, NumPy reduces over them several times faster.
        scores = np.ascontiguousarray(self.scores(features).T)
        if aggregates.size:
            scores += self.relational.T @ aggregates.T
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return scores.T

    def save(self) -> Bundle:
        return Bundle(vars(self))


@dataclass(frozen=True)
class _Opaque:
    estimator: Any
    classes: int

    def probabilities(self, features: Matrix, aggregates: Array) -> Array:
        estimator, extended = self.estimator, _extended(self.estimator, features, aggregates)
        result = np.zeros((len(aggregates), self.classes))
        if hasattr(estimator, "predict_proba"):
            result[:, estimator.classes_] = estimator.predict_proba(extended)
        else:
            result[:] = one_hot(estimator.predict(extended), self.classes)
        return result

    def save(self) -> Bundle:
        raise NotImplementedError("only a pickle could hold it.")


@dataclass(frozen=True)
class Estimator(Base):
    """One without `predict_proba` is certain of its predictions."""

    prototype: Any

    @classmethod
    def of(cls, estimator: Any, classes: Sequence[object]) -> "Estimator":
        """It is fitted to positions in `classes`, so its class weights are restated in those."""
        code = {str(name): code for code, name in enumerate(classes)}
        restated = {}
        for parameter, weights in estimator.get_params().items():
            if parameter.endswith("class_weight") and isinstance(weights, dict):
                if strays := [key for key in weights if str(key) not in code]:
                    raise ValueError(f"`class_weight` has an {unknown('class', strays[0], code)}")
                restated[parameter] = {code[str(key)]: weight for key, weight in weights.items()}
        return cls(clone(estimator).set_params(**restated))

    @property
    def storable(self) -> bool:
        return type(self.prototype) is LogisticRegression

    def fit(self, features: Matrix, aggregates: Array, codes: Array, classes: int) -> Classifier:
        present, own = np.unique(codes), features.shape[1]
        weights = np.zeros((own + aggregates.shape[1], classes))
        bias = np.full(classes, -np.inf)
        bias[present] = 0
        if len(present) > 1 and len(weights):
            fitted = clone(self.prototype).fit(
                _extended(self.prototype, features, aggregates), codes
            )
            if not self.storable:
                return _Opaque(fitted, classes)
            scored = present[-len(fitted.coef_) :]  # Of two classes only the second has weights.
            weights[:, scored], bias[scored] = fitted.coef_.T, fitted.intercept_
        else:  # scikit-learn refuses a single class, and instances without features.
            bias[present] = np.log(np.bincount(codes)[present])
        return Linear(weights[:own], weights[own:], bias)

    def load(self, saved: Bundle) -> Classifier:
        return Linear(**saved.arrays)


def _extended(estimator: Any, features: Matrix, aggregates: Array) -> Matrix:
    if not sparse.issparse(features):
        return np.hstack((features, aggregates))
    if not get_tags(estimator).input_tags.sparse:
        return np.hstack((features.toarray(), aggregates))
    extended = sparse.hstack((features, sparse.csr_array(aggregates)), format="csr")
    # Trees and support vector machines take only 32-bit indices.
    extended.indices, extended.indptr = (
        a.astype(np.int32) for a in (extended.indices, extended.indptr)
    )
    return extended
