"""The classifiers behind scikit-learn's interface."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

import tf_ssl
from tf_ssl.data import labels, memory
from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.errors import InputError
from tf_ssl.settings.config import Config
from tf_ssl.settings.methods import DEFAULT, require_classifier
from tf_ssl.terminal import start_tensorflow


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):
    """Learns from rows of which only some have labels.

    Args:
        model: Any classifier that `tf-ssl fit --model` takes.
        random_state: The seed, or a RandomState or None to draw one.
        **settings: Any others, such as `epochs=20`. Those left out follow from the data.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        run_: The `tf_ssl.Run`, with the resolved settings, the history and the Keras model.
    """

    def __init__(self, model: str = DEFAULT, random_state: Any = 0, **settings: Any) -> None:
        self.model = model
        self.random_state = random_state
        self._settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """X is an array, a data frame or pictures, and y is -1 or missing where unlabelled.

        A tf.data.Dataset of (x, y) pairs takes the place of both.
        """
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        config = Config(**{"model": self.model, "seed": int(seed)} | self._settings)
        require_classifier(config.model)
        if not memory.is_stream(X):
            X = _checked(X)
            validate_data(self, X, y, skip_check_array=True)
            y = _column(y)
        start_tensorflow()
        self.run_ = tf_ssl.train(config, (X, y), verbose=False)
        self.classes_ = np.array(self.run_.schema.classes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes). A data frame's columns are matched by name, in any order."""
        check_is_fitted(self, "run_")

        X, schema = _checked(X), self.run_.schema
        if isinstance(X, np.ndarray) and X.ndim == 2 and not schema.is_picture:
            expected = len(schema.header) or schema.shape[0]
            if X.shape[1] != expected:
                raise InputError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{expected} features as input. Give the columns that it was trained on."
                )
        return self.run_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the labelled rows. A class that training never saw counts as wrong."""
        best = self.predict_proba(X).argmax(axis=1)
        rows, names = pd.factorize(_column(y), use_na_sentinel=False)
        truth = np.array([self._index(name) for name in names])[rows]
        check_consistent_length(best, truth, sample_weight)
        known = truth != UNLABELLED
        if not known.any():
            raise InputError("None of these rows has a label. Score on some that do.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average((best == truth)[known], weights=weights))

    def _index(self, name: Any) -> int:
        try:
            return labels.encode([name], self.run_.schema.classes)[0]
        except InputError:
            return len(self.classes_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._settings

    def set_params(self, **params: Any) -> Self:
        """Takes any setting, so that a search can vary one that was left to the data."""
        own = {name: params.pop(name) for name in ("model", "random_state") if name in params}
        self._settings = self._settings | params
        return super().set_params(**own)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # A copy of the run leaves its traced graph behind.
        return state | ({"run_": replace(self.run_)} if "run_" in state else {})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags


def _checked(X: Any) -> Any:
    """Arrays get scikit-learn's own errors. Frames keep their columns' names and types."""
    if hasattr(X, "columns") or memory.is_stream(X):
        return X
    X = X.numpy() if hasattr(X, "numpy") else X
    X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, allow_nd=True)
    if X.dtype == object and not all(map(pd.api.types.is_scalar, X.flat)):
        raise TypeError("Each cell of the X argument must be a string, a date or a number.")
    return X


def _column(y: Any) -> np.ndarray:
    """As objects, since NumPy would turn a -1 or a NaN among text into text."""
    y = y.numpy() if hasattr(y, "numpy") else y
    return column_or_1d(np.asarray(y, dtype=object), warn=True)
