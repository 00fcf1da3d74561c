"""Costs, each a mean over rows. Gradients flow through every argument unless stated."""

import tensorflow as tf


def cross_entropy(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Eq. 3.2."""
    return soft_cross_entropy(tf.one_hot(labels, logits.shape[-1]), logits)


def soft_cross_entropy(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_mean(tf.reduce_sum(targets * tf.nn.log_softmax(logits), axis=-1))


def squared_error(target: tf.Tensor, estimate: tf.Tensor) -> tf.Tensor:
    """One layer of Eq. 3.3: a mean over units too, so that λ does not depend on the width."""
    return tf.reduce_mean(tf.square(target - estimate))


def divergence(reference_logits: tf.Tensor, perturbed_logits: tf.Tensor) -> tf.Tensor:
    """KL(reference ‖ perturbed), with no gradient through the reference (Eq. 3.9)."""
    log_p = tf.stop_gradient(tf.nn.log_softmax(reference_logits))
    log_q = tf.nn.log_softmax(perturbed_logits)
    return tf.reduce_mean(tf.reduce_sum(tf.exp(log_p) * (log_p - log_q), axis=-1))


def entropy(logits: tf.Tensor) -> tf.Tensor:
    log_p = tf.nn.log_softmax(logits)
    return -tf.reduce_mean(tf.reduce_sum(tf.exp(log_p) * log_p, axis=-1))
