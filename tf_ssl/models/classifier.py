"""What the classifiers share: Keras's `predict` and `evaluate`, and the stored model."""

from typing import Any

import keras
import tensorflow as tf

from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.models.base import Model


class Classifier(Model):
    """Subclasses define `logits` and `freeze`. Calling it gives class probabilities."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scores = [keras.metrics.Mean(name="loss"), keras.metrics.Mean(name="error")]

    def is_pretraining(self) -> bool:
        """Whether it has yet to see a label, so that its error would mean nothing."""
        return False

    def logits(self, scaled: tf.Tensor) -> tf.Tensor:
        """In inference mode."""
        raise NotImplementedError

    def freeze(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        """`logits`, from stock Keras layers."""
        raise NotImplementedError

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.logits(self.scaled(x)))

    def test_step(self, data: tuple[tf.Tensor, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Cross-entropy and percent error, over the labelled rows only."""
        x, labels = data[0], tf.cast(data[1], tf.int32)
        log_p = tf.nn.log_softmax(self.logits(self.scaled(x)))
        loss = -tf.reduce_sum(tf.one_hot(labels, self.classes) * log_p, axis=-1)
        error = 100 * tf.cast(tf.argmax(log_p, -1, tf.int32) != labels, tf.float32)
        counted = tf.cast(labels != UNLABELLED, tf.float32)
        logs = {}
        for score, value in zip(self.scores, (loss, error), strict=True):
            score.update_state(value, counted)
            # Replicas hold different numbers of labelled rows, so a mean of means would be wrong.
            sums = tf.stack([score.total.value, score.count.value])
            total, count = tf.unstack(tf.distribute.get_replica_context().all_reduce("SUM", sums))
            logs[score.name] = tf.math.divide_no_nan(total, count)
        return logs

    def _flatten_metrics_in_order(self, logs: dict[str, float]) -> list[float]:
        # Keras would list a value for each metric named "loss".
        return [logs[score.name] for score in self.scores]

    def exports(self) -> dict[str, keras.Model]:
        """Rows as read -> "scaling" -> "network", which gives logits -> probabilities."""
        scaled = keras.Input(self.scaling.output_shape[1:])
        network = keras.Model(scaled, self.freeze(scaled), name="network")
        rows = keras.Input(self.row_shape, name="rows")
        probabilities = keras.layers.Softmax(name="probabilities")(network(self.scaling(rows)))
        return {"model": keras.Model(rows, probabilities, name="classifier")}
