"""The generator, encoder and discriminator that the GANs and VAEs share, from stock layers.

With `classes` above zero, each takes [its input, a one-hot class].
"""

import math
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from tf_ssl.layers.noisy import Shape
from tf_ssl.noise import Noise
from tf_ssl.settings.config import Config

KERNEL = 4  # a multiple of the stride, so that a transposed convolution covers pixels evenly
MOMENTUM = 0.9  # of batch norm's running moments, which must keep up with a GAN's generator


def generator(config: Config, shape: Shape, classes: int) -> keras.Model:
    """z -> a scaled row before any sigmoid: the encoder's mirror, with batch norm."""
    z, y = keras.Input((config.latents,), name="latents"), _class_input(classes)
    dtype, stride = products(config), 2 ** len(config.filters)
    hidden = {"use_bias": False, "dtype": dtype}

    def activate(a: keras.KerasTensor) -> keras.KerasTensor:
        return layers.ReLU()(layers.BatchNormalization(momentum=MOMENTUM)(a))

    h = z
    for width in reversed(config.widths):
        h = activate(layers.Dense(width, **hidden)(_joined(h, y)))
    if config.filters:
        coarse = (math.ceil(shape[0] / stride), math.ceil(shape[1] / stride), config.filters[-1])
        h = activate(layers.Reshape(coarse)(layers.Dense(math.prod(coarse), **hidden)(h)))
        for filters in reversed(config.filters[:-1]):
            h = activate(layers.Conv2DTranspose(filters, KERNEL, 2, "same", **hidden)(h))
        h = layers.Conv2DTranspose(shape[2], KERNEL, 2, "same", dtype=dtype, name="top")(h)
        h = layers.Cropping2D(((0, -shape[0] % stride), (0, -shape[1] % stride)))(h)
    else:
        h = layers.Reshape(shape)(layers.Dense(math.prod(shape), dtype=dtype, name="top")(h))
    return keras.Model(given(z, y), h, name="decoder")


def centre(config: Config, bias: keras.Variable, x: tf.Tensor) -> None:
    """Start a generator's last layer at the mean of the scaled rows x, by value or by channel.

    Otherwise it starts grey, and values that its cost hardly sees stay so.
    """
    if bias.numpy().any():  # it has learned already, under an earlier optimiser
        return
    mean = tf.reduce_mean(tf.reshape(x, (-1, *bias.shape)), axis=0)
    if config.bounded:
        mean = tf.clip_by_value(mean, 0.01, 0.99)
        mean = tf.math.log(mean / (1 - mean))
    bias.assign(mean)


def encoder(config: Config, shape: Shape, classes: int) -> keras.Model:
    """A scaled row -> [μ, log σ²] of q(z | x)."""
    inputs, h, _ = _trunk(config, shape, classes)
    return keras.Model(inputs, [layers.Dense(config.latents)(h) for _ in "μσ"], name="posterior")


def discriminator(config: Config, shape: Shape, classes: int) -> keras.Model:
    """A scaled row -> [the logit of "real", the features Dis_l].

    It has no batch norm, so real and generated rows may pass through it separately.
    """
    inputs, h, features = _trunk(config, shape, classes)
    return keras.Model(inputs, [layers.Dense(1)(h), layers.Flatten()(features)], name="critic")


def _trunk(config: Config, shape: Shape, classes: int) -> tuple[Any, Any, Any]:
    """The inputs, the top hidden layer, and the last convolution or else that layer before φ."""
    x, y = keras.Input(shape, name="scaled"), _class_input(classes)
    h, convolved = x, None
    for filters in config.filters:
        convolved = layers.Conv2D(filters, KERNEL, 2, "same", dtype=products(config))(h)
        h = layers.LeakyReLU(0.2)(convolved)
    h = layers.Flatten()(h)
    for width in config.widths:
        top = layers.Dense(width, dtype=products(config))(_joined(h, y))
        h = layers.LeakyReLU(0.2)(top)
    return given(x, y), h, convolved if config.filters else top


def _class_input(classes: int) -> keras.KerasTensor | None:
    return keras.Input((classes,), name="classes") if classes else None


def _joined(h: keras.KerasTensor, y: keras.KerasTensor | None) -> keras.KerasTensor:
    """Every dense hidden layer gets the class, scaled so that the other inputs do not drown it."""
    if y is None:
        return h
    return layers.Concatenate()([h, layers.Rescaling(math.sqrt(h.shape[-1]) / 2)(y)])


def given(x: Any, y: Any) -> Any:
    """A network's inputs, where y is None unless it is conditional."""
    return x if y is None else [x, y]


def products(config: Config) -> str:
    """The dtype policy of the layers that hold the large matrix products."""
    return "mixed_bfloat16" if config.precision == "bfloat16" else "float32"


def draw_latents(config: Config, rows: Any, noise: Noise) -> tf.Tensor:
    """z ~ p(z)."""
    shape = (rows, config.latents)
    return noise.uniform(shape) if config.prior == "uniform" else noise.normal(shape)


def stored(network: keras.Model) -> keras.Model:
    """A copy that computes in float32."""

    def copied(layer: keras.layers.Layer) -> keras.layers.Layer:
        return type(layer).from_config(layer.get_config() | {"dtype": "float32"})

    copy = keras.models.clone_model(network, clone_function=copied)
    copy.set_weights(network.get_weights())
    return copy
