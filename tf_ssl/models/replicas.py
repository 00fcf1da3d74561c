"""One step, and the batches for it, on every replica of a tf.distribute strategy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ssl.data.batches import batches
from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.errors import InputError
from tf_ssl.settings.config import Config

Logs = dict[str, tf.Tensor]


def on_each(
    strategy: tf.distribute.Strategy, step: Callable[[Any], Logs], compiled: bool
) -> Callable[[Iterator[Any]], Logs]:
    """A function that takes the next step on every replica, and averages their logs.

    Keras's own fails across machines. This is a plain graph: XLA cannot compile the exchanges, and
    compiling the stretches between them was no faster on a CPU.
    """

    def one_step(batch: Any) -> Logs:
        logs = strategy.run(step, args=(batch,))
        stacked = strategy.run(tf.stack, args=(list(logs.values()),))  # one exchange for them all
        return dict(zip(logs, tf.unstack(strategy.reduce("MEAN", stacked, None)), strict=True))

    function = tf.function(one_step, autograph=False) if compiled else one_step
    return lambda stream: function(next(stream))


def feed(
    strategy: tf.distribute.Strategy, x: np.ndarray, y: np.ndarray, config: Config, first_step: int
) -> Any:
    """`batches`, split between the replicas and sent to each one's device ahead of its step."""
    count = strategy.num_replicas_in_sync
    if count == 1:
        gpus = tf.config.list_logical_devices("GPU")
        if not gpus:
            return batches(x, y, config, first_step)
        strategy = tf.distribute.OneDeviceStrategy(gpus[0].name)
    else:
        _require_two_rows_each("rows", min(config.unlabelled_batch, len(x)), count)
        if config.method.classifies or config.conditional:
            labels = int(np.count_nonzero(y != UNLABELLED))
            _require_two_rows_each("labelled rows", min(config.labelled_batch, labels), count)

    def for_machine(context: tf.distribute.InputContext) -> tf.data.Dataset:
        local = count // context.num_input_pipelines
        here = slice(context.input_pipeline_id * local, (context.input_pipeline_id + 1) * local)
        # Known to be endless, the stream keeps its shapes, and no step asks the others if it ended.
        return batches(x, y, config, first_step, count, here).repeat()

    return strategy.distribute_datasets_from_function(for_machine)


def _require_two_rows_each(kind: str, size: int, count: int) -> None:
    """One row alone has no batch moments."""
    if size < 2 * count:
        raise InputError(
            f"A batch of {size} {kind} is too small to split between {count} devices, "
            "which need at least two each. Use a larger batch or fewer devices."
        )
