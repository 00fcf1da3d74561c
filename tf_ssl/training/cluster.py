"""The workers in TF_CONFIG: joining them, and keeping them to the chief's run.

They need share no disk. With any other strategy, this process is the chief of a cluster of one.
"""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.settings.config import Config
from tf_ssl.training import folder

type Strategy = tf.distribute.Strategy
EXAMPLE = (
    '{"cluster": {"worker": ["HOST:PORT", "HOST:PORT"]}, "task": {"type": "worker", "index": 0}}'
)
# What `train` reads in a run folder.
_READ = (folder.CONFIG, folder.CHECKPOINT, folder.METRICS, folder.SCHEMA, folder.HISTORY, "*.keras")


def place() -> str:
    """Which worker this is, from a TF_CONFIG that TensorFlow will accept."""
    try:
        settings = json.loads(os.environ["TF_CONFIG"])
        jobs, kind, index = settings["cluster"], settings["task"]["type"], settings["task"]["index"]
        addresses = [*jobs.get("chief", []), *jobs.get("worker", [])]
        number = addresses.index(jobs[kind][int(index)])
        ports = [int(address.rpartition(":")[2]) for address in set(addresses)]
        valid = int(index) >= 0 and len(ports) == len(addresses) and len(jobs.get("chief", "")) < 2
    except LookupError, ValueError, TypeError, AttributeError:
        valid = False
    if not valid or not all(0 < port < 2**16 for port in ports):
        raise InputError(
            "strategy=multi-worker needs TF_CONFIG to list every worker once, and to say which "
            f"this is. Set it like {EXAMPLE}, or use strategy=single."
        )
    return f"worker {number} of {len(addresses)}" + ("" if number else " (the chief)")


@cache
def join() -> Strategy:
    """Waits for every worker."""
    place()
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError:
        raise InputError(
            "Workers must meet before TensorFlow computes anything. Start a new process, and call "
            "tf_ssl.training.devices.strategy(config) first."
        ) from None
    except tf.errors.OpError as error:
        raise InputError(
            f"Cannot join the workers in TF_CONFIG ({error.message.splitlines()[0]}). "
            "Check that each port is free, then start every worker again."
        ) from None


def is_chief(strategy: Strategy) -> bool:
    return not _is_cluster(strategy) or strategy.extended.should_checkpoint


def from_chief(strategy: Strategy, value: Any) -> Any:
    """The chief's number or array. Every worker must call this, with one of the same shape."""
    if not _is_cluster(strategy):
        return value
    with strategy.scope():  # a new variable starts from the chief's value
        return tf.Variable(value, trainable=False).numpy()


@contextmanager
def run_folder(strategy: Strategy, out: Path | None) -> Iterator[Path | None]:
    """For the chief, its `out`, locked. The others give None, and get a passing copy to read."""
    with ExitStack() as stack:
        if _is_cluster(strategy):
            stack.enter_context(_lost_worker())
        refusal = b""
        try:
            if out:
                stack.enter_context(folder.locked(out))
        except InputError as error:
            refusal = os.fsencode(str(error))
        if refusal := _bytes_from_chief(strategy, refusal):
            raise InputError(os.fsdecode(refusal))
        if _is_cluster(strategy):
            packed = _bytes_from_chief(strategy, _packed(out) if out else b"")
            if packed and not out:
                out = Path(stack.enter_context(TemporaryDirectory()))
                zipfile.ZipFile(io.BytesIO(packed)).extractall(out)
        yield out


def require_same_run(strategy: Strategy, config: Config, data: Dataset) -> None:
    """Workers that differ would wait for each other for ever, or average unrelated gradients."""
    if not _is_cluster(strategy):
        return
    settings = config.given() | {"data": data.fingerprint(), "test": None}
    own = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).digest()
    differs = tf.constant(float(_bytes_from_chief(strategy, own) != own))
    if strategy.reduce("SUM", differs, None):
        raise InputError("The workers' settings or data differ. Give each the same command.")


class StartAlike(keras.callbacks.Callback):
    """What each worker learned from the data by itself may differ with its processor."""

    def on_train_begin(self, logs: Any = None) -> None:
        strategy = self.model.distribute_strategy
        for weight in self.model.weights if _is_cluster(strategy) else ():
            weight.assign(from_chief(strategy, weight.numpy()))


def _is_cluster(strategy: Strategy) -> bool:
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)


def _packed(out: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in (path for pattern in _READ for path in out.glob(pattern)):
            archive.writestr(path.name, path.read_bytes())
    return buffer.getvalue()


def _bytes_from_chief(strategy: Strategy, content: bytes) -> bytes:
    size = int(from_chief(strategy, np.int64(len(content))))
    words = np.frombuffer(content[:size].ljust(size + 8 - size % 8), np.int64)
    return from_chief(strategy, words).tobytes()[:size]


@contextmanager
def _lost_worker() -> Iterator[None]:
    try:
        yield
    except tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError:
        raise InputError(
            "A worker stopped or cannot be reached. Start every worker again with the same "
            "command, and the run resumes from the chief's checkpoint."
        ) from None
