"""Directions in which a classifier's output changes fastest. None carries a gradient."""

from collections.abc import Callable

import tensorflow as tf

from tf_ssl import costs
from tf_ssl.errors import InputError

Perturbed = Callable[[tf.Tensor], tf.Tensor]  # a perturbation r -> the logits with r added


def unit(d: tf.Tensor, norm: str = "2") -> tf.Tensor:
    """Each row as the step of size 1 that goes furthest along it. Zero stays zero."""
    if norm == "inf":
        return tf.sign(d)
    axes = list(range(1, len(d.shape)))
    # A confident model's gradients are so small that their squares would underflow.
    d = d / tf.maximum(tf.reduce_max(tf.abs(d), axes, keepdims=True), 1e-37)
    return d * tf.math.rsqrt(tf.reduce_sum(tf.square(d), axes, keepdims=True) + 1e-30)


def steepest(cost: Callable[[tf.Tensor], tf.Tensor], like: tf.Tensor) -> tf.Tensor:
    """∇ cost(r) at r = 0 (Eq. 3.7, 3.8)."""
    r = tf.zeros_like(like)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(r)
        value = cost(r)
    return tf.stop_gradient(tape.gradient(value, r))


def power_iteration(logits_at: Perturbed, start: tf.Tensor, iterations: int) -> tf.Tensor:
    """Towards each row's top eigenvector of H = ∇² KL(p ‖ softmax(logits_at(r))) at r = 0.

    Algorithm 3.2 takes Hd from a finite difference, which float32 rounds away. This is the exact
    Hd = Jᵀ (diag p − ppᵀ) J d, for the same two passes. The result is not normalised.

    The algorithm leaves the sign to chance. Here d is first turned to make the likeliest class
    less likely, since a step deeper into that class costs nothing and teaches nothing.
    """
    r = tf.zeros_like(start)
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(r)
        logits = logits_at(r)  # (rows, classes)
    p = tf.nn.softmax(logits)

    # Jᵀv is linear in v, so its own gradient gives J d.
    v = tf.zeros_like(logits)
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as transposed:
        transposed.watch(v)
        pulled_back = tape.gradient(logits, r, output_gradients=v)

    d = start
    for _ in range(iterations):
        change = transposed.gradient(pulled_back, v, output_gradients=unit(d))  # J d
        if change is None:
            raise InputError(
                "Virtual adversarial training differentiates the encoder twice, which a layer such "
                "as Resizing does not allow. Take it out, and resize the pictures beforehand."
            )
        # Measured from the likeliest class, since 1 − p rounds to zero on a confident row.
        likeliest = tf.one_hot(tf.argmax(p, axis=-1), p.shape[-1])
        change -= tf.reduce_sum(likeliest * change, axis=-1, keepdims=True)
        curved = p * (change - tf.reduce_sum(p * change, axis=-1, keepdims=True))
        gain = tf.reduce_sum(likeliest * curved, axis=-1, keepdims=True)  # in that class's p
        d = tape.gradient(logits, r, output_gradients=unit(tf.where(gain > 0, -curved, curved)))
    return tf.stop_gradient(d)


def away_from(reference_logits: tf.Tensor, logits_at: Perturbed, like: tf.Tensor) -> tf.Tensor:
    """What the power iteration becomes when its probe draws new noise, as in the author's code.

    The gradient of the divergence then no longer vanishes at r = 0, and swamps Hd.
    """
    return steepest(lambda r: costs.divergence(reference_logits, logits_at(r)), like)
