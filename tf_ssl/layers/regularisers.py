"""Further costs that a row of the method table can name."""

from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from tf_ssl import costs
from tf_ssl.layers.encoder import Encoder, Pass
from tf_ssl.noise import Noise


@dataclass(frozen=True)
class Step:
    """What a regulariser may read. Passes that nothing reads cost nothing once compiled."""

    encoder: Encoder
    clean: Pass  # of the unlabelled batch; clean.z[0] is that batch, preprocessed
    corrupted: Pass  # of the same rows
    other_view: tf.Tensor  # the same rows, augmented independently
    rows: tf.Tensor  # their positions in the data
    noise: Noise  # for the regulariser's own draws


class Regulariser(keras.layers.Layer):
    """Subclasses define `cost`. The model weights it by `regulariser_weight` and `ramp_up`."""

    def __init__(self, rows: int, classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def cost(self, step: Step) -> tf.Tensor:
        raise NotImplementedError


class Pi(Regulariser):
    """Laine and Aila (2017): two independently corrupted passes should agree."""

    def cost(self, step: Step) -> tf.Tensor:
        other = step.encoder.run(step.other_view, step.noise)
        return costs.squared_error(
            tf.nn.softmax(other.logits), tf.nn.softmax(step.corrupted.logits)
        )


class TemporalEnsemble(Regulariser):
    """Laine and Aila (2017): a row should agree with the average of its earlier predictions."""

    MOMENTUM = 0.6

    def __init__(self, rows: int, classes: int, **kwargs: Any) -> None:
        if rows == 0:
            raise ValueError("Temporal ensembling keeps a prediction per row, so pass `rows`.")
        super().__init__(rows, classes, **kwargs)
        # Replicas see different rows, so their changes add up.
        self.ensemble = self.add_weight(
            (rows, classes), "zeros", trainable=False, aggregation="sum"
        )

    def cost(self, step: Step) -> tf.Tensor:
        p = tf.nn.softmax(step.corrupted.logits)
        earlier = tf.gather(self.ensemble.value, step.rows)
        mass = tf.reduce_sum(earlier, axis=-1, keepdims=True)  # 1 − momentum^visits
        target = tf.where(mass > 0, earlier / tf.maximum(mass, 1e-6), p)
        change = (1 - self.MOMENTUM) * (tf.stop_gradient(p) - earlier)
        self.ensemble.value.scatter_add(tf.IndexedSlices(change, step.rows))
        return costs.squared_error(tf.stop_gradient(target), p)
