"""Perturbations of scaled rows, through CleverHans."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from cleverhans.tf2.attacks.projected_gradient_descent import projected_gradient_descent
from cleverhans.tf2.utils import clip_eta, compute_gradient, optimize_linear

from tf_ssl import adversarial
from tf_ssl.robustness.kinds import Attack

Logits = Callable[[tf.Tensor], tf.Tensor]


def log_odds_against(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """log((1 − p) / p) for each row's label.

    Its gradient is the cross-entropy's divided by 1 − p: the same direction, but one that does
    not underflow on a confident row.
    """
    own = tf.one_hot(labels, logits.shape[-1], True, False)
    others = tf.reduce_logsumexp(tf.where(own, -math.inf, logits), axis=-1)
    return others - tf.gather(logits, labels, batch_dims=1)


def fast_gradient(logits: Logits, x: tf.Tensor, labels: tf.Tensor) -> dict[str, tf.Tensor]:
    """The step of size 1 in each norm: g/‖g‖₁, g/‖g‖₂ and sign(g).

    From the two halves of CleverHans's `fast_gradient_method`, so that one gradient serves all.
    """
    # Its L2 step would shrink for a faint gradient, and its L1 step moves one pixel only, unlike
    # the version that the thesis used.
    g = adversarial.unit(compute_gradient(logits, log_odds_against, x, labels, False))
    total = tf.reduce_sum(tf.abs(g), list(range(1, len(x.shape))), keepdims=True)
    return {
        "1": tf.math.divide_no_nan(g, total),
        "2": optimize_linear(g, 1.0, 2),
        "inf": optimize_linear(g, 1.0, np.inf),
    }


def projected_gradient(
    logits: Logits, x: tf.Tensor, labels: tf.Tensor, norm: str, size: float, attack: Attack
) -> tf.Tensor:
    """Madry et al. (2018): from a random start, in steps that could just cross the ball."""
    stride = size * min(1, 2.5 / attack.steps)
    bounds = {"clip_min": 0.0, "clip_max": 1.0} if attack.clip else {}
    attacked = projected_gradient_descent(
        *(logits, x, size, stride, attack.steps, float(norm), log_odds_against),
        y=labels,
        rand_init=True,
        **bounds,
    )
    return attacked - x


def universal(
    logits: Logits, draw: Callable[[], tf.Tensor], norm: str, size: float, attack: Attack
) -> tf.Tensor:
    """One perturbation, of shape (1, ...), that changes many predictions on `draw`'s batches."""
    r = tf.zeros_like(draw()[:1])
    for step in range(attack.steps):
        x = draw()
        predicted = tf.argmax(logits(x), axis=-1)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(r)
            odds = log_odds_against(predicted, logits(moved(x, r, attack)))
            gain = tf.reduce_sum(tf.minimum(odds, 0))  # a fooled row has no more to give
        stride = 0.5 * size * (1 - step / attack.steps)
        r += stride * adversarial.unit(tape.gradient(gain, r), norm)
        r = clip_eta(r, float(norm), size)
    return r


def moved(x: tf.Tensor, r: tf.Tensor, attack: Attack) -> tf.Tensor:
    return tf.clip_by_value(x + r, 0, 1) if attack.clip else x + r
