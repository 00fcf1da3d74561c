"""Keras layers, each serialisable and usable on its own."""

from tf_ssl.layers.combinators import MlpCombinator, VanillaCombinator
from tf_ssl.layers.convolution import NoisyConv2D, NoisyGlobalPool, NoisyMaxPool
from tf_ssl.layers.decoder import Decoder
from tf_ssl.layers.encoder import Encoder, Pass
from tf_ssl.layers.noisy import NoisyDense, NoisyLayer
from tf_ssl.layers.regularisers import Regulariser, Step

__all__ = [
    "Decoder",
    "Encoder",
    "MlpCombinator",
    "NoisyConv2D",
    "NoisyDense",
    "NoisyGlobalPool",
    "NoisyLayer",
    "NoisyMaxPool",
    "Pass",
    "Regulariser",
    "Step",
    "VanillaCombinator",
]
