"""Keras models: `create` one by name, then `compile` and `fit` it."""

from tf_ssl.models.base import Model, create
from tf_ssl.models.ladder import LadderNetwork

__all__ = ["LadderNetwork", "Model", "create"]
