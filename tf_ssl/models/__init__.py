"""Keras models: `create` one by name, then `compile` and `fit` it."""

from tf_ssl.models.auto import Auto
from tf_ssl.models.base import Model, create
from tf_ssl.models.gan import Gan
from tf_ssl.models.ladder import LadderNetwork
from tf_ssl.models.sdae import StackedAutoencoder
from tf_ssl.models.ssgan import SemiSupervisedGan
from tf_ssl.models.vae import Vae, VaeDisl, VaeGan

__all__ = [
    "Auto",
    "Gan",
    "LadderNetwork",
    "Model",
    "SemiSupervisedGan",
    "StackedAutoencoder",
    "Vae",
    "VaeDisl",
    "VaeGan",
    "create",
]
