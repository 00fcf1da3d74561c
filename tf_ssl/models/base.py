"""What every model shares: its noise, its schedule, its logs and its way into `fit`."""

import pkgutil
import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.data import batches
from tf_ssl.data.dataset import Dataset
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError
from tf_ssl.models import replicas
from tf_ssl.models.adam import Adam
from tf_ssl.noise import Noise
from tf_ssl.settings.config import Config


class Model(keras.Model):
    """Subclasses define `assemble`, `train_step`, `call` and `exports`.

    Args:
        config: Taken as it is; `create` and `train` fill in the method's defaults.
        shape: Of one row.
        classes: How many there are.
        rows: How many training rows, for methods that keep something per row.
        steps: The length of the schedule. Without it, rates and weights are constant.
        scaling: A model that maps rows as given to rows as the network takes them.
    """

    def __init__(
        self,
        config: Config,
        shape: Sequence[int],
        classes: int,
        rows: int = 0,
        steps: int | None = None,
        scaling: keras.Model | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.config, self.classes, self.rows, self.steps = config, classes, rows, steps
        self.row_shape = tuple(shape)
        given = keras.Input(self.row_shape)
        self.scaling = scaling or keras.Model(given, keras.layers.Identity()(given), name="scaling")
        self.seed = self.add_weight(
            (), keras.initializers.Constant(config.seed), "int64", trainable=False, name="seed"
        )
        # Keras seeds each initialiser from Python's generator, which is the caller's too.
        callers = random.getstate()
        random.seed(config.seed)
        try:
            terms = self.assemble(tuple(self.scaling.output_shape[1:]))
        finally:
            random.setstate(callers)
        self.means = [keras.metrics.Mean(name=name) for name in ("loss", *terms)]
        self.built = True

    def assemble(self, shape: tuple[int, ...]) -> Iterable[str]:
        """Build the layers for scaled rows of `shape`, and return the loss terms' names."""
        raise NotImplementedError

    def exports(self) -> dict[str, keras.Model]:
        """What a run stores as NAME.keras, from stock layers only. "model" is the main one."""
        raise NotImplementedError

    def adapt(self, data: Dataset) -> None:
        """Learn whatever comes straight from the training rows, before the first step."""

    def scaled(self, x: tf.Tensor) -> tf.Tensor:
        return self.scaling(tf.cast(x, tf.float32))

    def step_noise(self) -> Noise:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return Noise.at(self.seed.value, self.optimizer.iterations.value, replica)

    def progress(self) -> tf.Tensor:
        """From 0 at the schedule's first step towards 1; always 1 with no schedule."""
        if self.steps is None:
            return tf.constant(1.0)
        done = tf.cast(self.optimizer.iterations.value, tf.float32)
        return tf.minimum(done / tf.cast(self.planned(), tf.float32), 1.0)

    def planned(self) -> int | keras.Variable:
        """`steps`, as the compiled step reads it."""
        return self.steps

    def descend(
        self,
        tape: tf.GradientTape,
        loss: tf.Tensor,
        weights: list[keras.Variable],
        optimizer: keras.Optimizer,
    ) -> None:
        """One update. Replicas' gradients are summed, so each gives its share of the mean."""
        share = tf.constant(1 / self.distribute_strategy.num_replicas_in_sync)
        gradients = tape.gradient(loss, weights, share, unconnected_gradients="zero")
        optimizer.apply(gradients, weights)

    def report(self, terms: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """The epoch's running mean of each term, and of their sum as "loss"."""
        terms = {"loss": tf.add_n(list(terms.values()))} | terms
        return {mean.name: mean(terms[mean.name]) for mean in self.means}

    def _get_metrics_result_or_logs(self, logs: dict[str, Any]) -> dict[str, float]:
        # Keras would read every metric, and training and evaluation each have a "loss".
        return {name: float(value) for name, value in logs.items()}

    def new_optimizer(self) -> keras.Optimizer:
        rate = self.config.learning_rate
        if self.steps is not None:
            rate = LateDecay(rate, self.planned(), self.config.decay)
        return Adam(rate, self.config.beta_1, epsilon=1e-8)

    def compile(self, optimizer: Any = None, **kwargs: Any) -> None:
        """As in Keras, but with the settings' optimiser by default, and XLA on a CPU too."""
        kwargs.setdefault("run_eagerly", not self.config.compiled)
        kwargs.setdefault("jit_compile", not kwargs["run_eagerly"] and not self.is_replicated)
        if self.is_replicated and kwargs.get("steps_per_execution", 1) != 1:
            raise InputError("Several devices take one step at a time. Drop steps_per_execution.")
        super().compile(optimizer or self.new_optimizer(), **kwargs)
        self.optimizer.build(self.trainable_weights)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras skips this where `compile` is overridden, and would drop the optimiser's state.
        self.compile(**keras.saving.deserialize_keras_object(config))

    @property
    def is_replicated(self) -> bool:
        return self.distribute_strategy.num_replicas_in_sync > 1

    def _make_function(self, step: Callable[[Any], replicas.Logs]) -> Callable[..., replicas.Logs]:
        if self.is_replicated:
            return replicas.on_each(self.distribute_strategy, step, not self.run_eagerly)
        return super()._make_function(step)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Under a strategy, Keras would call the model on a `Batch`. It is built already."""

    def fit(self, x: Any = None, y: Any = None, **kwargs: Any) -> keras.callbacks.History:
        """Takes arrays, with -1 in `y` where unlabelled, or a tf.data.Dataset of `Batch`."""
        if not isinstance(x, tf.data.Dataset):
            self._assert_compile_called("fit")
            for name in {"sample_weight", "class_weight", "validation_split"} & kwargs.keys():
                raise InputError(f"This model's fit does not take {name}. Leave it out.")
            x, y = np.asarray(x), np.full(len(x), -1) if y is None else np.asarray(y)
            if y.shape != (len(x),) or not np.isin(y, np.arange(-1, self.classes)).all():
                raise InputError(f"y needs one class number below {self.classes}, or -1, per row.")
            if self.config.method.classifies and y.max() < 0:
                raise InputError("Every y is -1. Label at least a few rows of each class.")
            if int(self.optimizer.iterations.numpy()) == 0:
                self.adapt(Dataset(x, y, Schema(tuple(range(self.classes)), self.row_shape)))
            size = kwargs.pop("batch_size", None) or self.config.unlabelled_batch
            config = self.config.replace(unlabelled_batch=size)
            kwargs.setdefault("steps_per_epoch", batches.steps_per_epoch(len(x), config))
            step = int(self.optimizer.iterations.numpy())
            x = replicas.feed(self.distribute_strategy, x, y, config, step)
        return super().fit(x, **kwargs | {"shuffle": False})

    def get_config(self) -> dict[str, Any]:
        return {
            "config": self.config.to_dict(),
            "shape": self.row_shape,
            "classes": self.classes,
            "rows": self.rows,
            "steps": self.steps,
            "scaling": keras.layers.serialize(self.scaling),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Model:
        scaling = keras.layers.deserialize(config["scaling"])
        config = config | {"config": Config(**config["config"]), "scaling": scaling}
        return cls(**config)


@keras.saving.register_keras_serializable("tf_ssl")
class LateDecay(keras.optimizers.schedules.LearningRateSchedule):
    """Constant, then falling linearly to zero over the closing `share` of `steps` (§5.3)."""

    def __init__(self, rate: float, steps: int | keras.Variable, share: float) -> None:
        self.rate, self.steps, self.share = rate, steps, share

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        steps = tf.cast(self.steps, tf.float32)
        left = (steps - tf.cast(step, tf.float32)) / tf.maximum(self.share * steps, 1)
        return self.rate * tf.clip_by_value(left, 0, 1)

    def get_config(self) -> dict[str, Any]:
        return {"rate": self.rate, "steps": int(np.asarray(self.steps)), "share": self.share}


def create(model: str | Config, shape: Sequence[int], classes: int, **options: Any) -> Model:
    """The model of that name, such as `create("vat", (784,), 10, epsilon_0=2.0)`.

    `options` are settings, and `Model`'s `rows`, `steps` and `scaling`. Presets do not apply.
    """
    arguments = {name: options.pop(name) for name in {"rows", "steps", "scaling"} & set(options)}
    config = Config(model=model, **options) if isinstance(model, str) else model.replace(**options)
    config = config.over(config.method.defaults)
    return pkgutil.resolve_name(config.method.model)(config, shape, classes, **arguments)
