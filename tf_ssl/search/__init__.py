"""Searching for settings with KerasTuner, on validation rows."""

from tf_ssl.search.hypermodel import OBJECTIVE, HyperModel
from tf_ssl.search.space import Range

__all__ = ["OBJECTIVE", "HyperModel", "Range"]
