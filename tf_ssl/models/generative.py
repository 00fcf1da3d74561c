"""What the GAN and the VAEs share: their rows, their generator and the models that they store."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.data.batches import Batch
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.layers import networks
from tf_ssl.layers.networks import given
from tf_ssl.models.parts import InParts

NEEDS_LABELS = "A conditional model needs labels. Label some rows, or leave conditional out."


class Generative(InParts):
    """Calling it maps z, or [z, one-hot classes] if it is conditional, to scaled rows.

    Throughout, y is None unless the model is conditional.
    """

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        config = self.config
        if config.filters and len(shape) != 3:
            raise InputError("filters are for pictures, and these rows are flat. Leave them out.")
        if config.conditional and not self.classes:
            raise InputError(NEEDS_LABELS)
        self.conditions = self.classes if config.conditional else 0
        self.generator = networks.generator(config, shape, self.conditions)
        return []

    def adapt(self, data: Dataset) -> None:
        networks.centre(
            self.config, self.generator.get_layer("top").bias, self.scaled(data.sample(500))
        )

    def examples(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor | None]:
        """A step's scaled rows x, and their y: one-hot, or zeros where the class is not given."""
        if not self.conditions:
            return self.scaled(batch.unlabelled), None
        x, labels = batch.labelled, batch.labels
        if self.config.use_unlabelled:
            x = tf.concat([x, batch.unlabelled], axis=0)
            labels = tf.concat([labels, tf.fill(tf.shape(batch.rows), -1)], axis=0)
        return self.scaled(x), tf.one_hot(labels, self.conditions)

    def draw(self, generator: keras.Model, z: tf.Tensor, y: tf.Tensor | None) -> tf.Tensor:
        """Scaled rows, in training mode: each call moves batch norm's running moments."""
        return self.squashed(generator(given(z, y), training=True))

    def squashed(self, output: Any) -> Any:
        return keras.ops.sigmoid(output) if self.config.bounded else output

    def call(self, inputs: Any) -> tf.Tensor:
        return self.squashed(self.generator(inputs, training=False))

    def fit(self, x: Any = None, y: Any = None, **kwargs: Any) -> keras.callbacks.History:
        if self.conditions and not isinstance(x, tf.data.Dataset) and (y is None or np.max(y) < 0):
            raise InputError(NEEDS_LABELS)
        return super().fit(x, y, **kwargs)

    def exports(self) -> dict[str, keras.Model]:
        """ "model" is the generator. "encoder" gives μ, and "discriminator" the logit of "real".

        Those two take rows as read, and hold the layers "scaling" and "posterior" or "critic".
        """
        z = keras.Input((self.config.latents,), name="latents")
        rows = keras.Input(self.row_shape, name="rows")
        y = keras.Input((self.conditions,), name="classes") if self.conditions else None
        drawn = self.squashed(networks.stored(self.generator)(given(z, y)))
        models = {"model": keras.Model(given(z, y), drawn, name="generator")}
        for name in ("encoder", "discriminator"):
            if hasattr(self, name):
                first, _ = networks.stored(getattr(self, name))(given(self.scaling(rows), y))
                models[name] = keras.Model(given(rows, y), first, name=name)
        return models
