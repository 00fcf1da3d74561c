"""The generative models' costs: sums over a row's values, and means over rows unless stated."""

import math

import tensorflow as tf


def flat(x: tf.Tensor) -> tf.Tensor:
    """(rows, values)."""
    return tf.reshape(x, (-1, math.prod(x.shape[1:])))


def discriminator(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    """−log D(x) − log(1 − D(G(z))), from the logits of "real"."""
    return tf.reduce_mean(tf.nn.softplus(-real)) + tf.reduce_mean(tf.nn.softplus(fake))


def generator(fake: tf.Tensor, form: str) -> tf.Tensor:
    """log(1 − D(G(z))) for "minimax", else −log D(G(z)), which does not saturate."""
    return tf.reduce_mean(-tf.nn.softplus(fake) if form == "minimax" else tf.nn.softplus(-fake))


def realness(logits: tf.Tensor) -> tf.Tensor:
    """Per row, the logit of "real" in a softmax over the K classes and a zero for "generated"."""
    return tf.reduce_logsumexp(logits, axis=-1)


def feature_matching(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    """The squared distance between two batches' mean features, as a mean over units."""
    return tf.reduce_mean(tf.square(tf.reduce_mean(real, 0) - tf.reduce_mean(fake, 0)))


def prior(mean: tf.Tensor, log_variance: tf.Tensor) -> tf.Tensor:
    """KL(Normal(μ, σ²) ‖ Normal(0, I))."""
    return tf.reduce_mean(_by_row(mean**2 + tf.exp(log_variance) - 1 - log_variance)) / 2


def surprise(x: tf.Tensor, output: tf.Tensor, likelihood: str, bounded: bool) -> tf.Tensor:
    """Per row, −log p(x | a decoder's output before any sigmoid), less the Gaussian's constant."""
    x, output = flat(x), flat(output)  # XLA does not vectorise over a last axis of one channel
    if bounded and likelihood == "bernoulli":
        return _by_row(tf.nn.softplus(output) - x * output)
    return _by_row(tf.square(x - (tf.sigmoid(output) if bounded else output))) / 2


def similarity(real: tf.Tensor, reconstructed: tf.Tensor) -> tf.Tensor:
    """½ Σ (Dis_l(x) − Dis_l(x̃))² / σ², where σ² is the real features' mean variance.

    With σ = 1, the balance with the prior would hang on the features' arbitrary scale.
    """
    variance = tf.stop_gradient(tf.reduce_mean(tf.math.reduce_variance(real, axis=0)))
    return tf.reduce_mean(_by_row(tf.square(real - reconstructed))) / (2 * (variance + 1e-6))


def _by_row(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(flat(values), axis=1)
