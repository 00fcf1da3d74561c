"""Training many models in a row, without their memory adding up.

TensorFlow keeps every step that XLA has compiled until the process ends: tens of megabytes for each
model, which no `clear_session` frees. So each is trained in a process of its own.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tf_ssl
from tf_ssl import terminal
from tf_ssl.errors import Diverged, InputError
from tf_ssl.settings.config import Config

if TYPE_CHECKING:
    from tf_ssl.data.dataset import Dataset
    from tf_ssl.training.run import Run


def require_one_machine(config: Config) -> None:
    """Workers meet once in a process's life, so a new process for each run cannot join them."""
    if config.strategy == "multi-worker":
        raise InputError(
            "Only `fit` trains on several machines. Leave out strategy=multi-worker; to share "
            "the work, start this command several times."
        )


def train(config: Config, data: Dataset | None, out: Path, verbose: bool = True) -> Run:
    """As `tf_ssl.train`."""
    if config.compiled:
        apart(_train_quietly, config, data, out, verbose)
    return tf_ssl.train(config, data, out, verbose=verbose)  # opens the run, if it is finished


def apart(function: Callable[..., None], *arguments: Any) -> None:
    """Calls `function` in a new process that ends with this one, and raises its failure here."""
    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(writer, function, arguments))
    process.start()
    writer.close()
    try:
        failure = reader.recv()
    except EOFError:
        process.join()
        failure = InputError(
            f"Training stopped with status {process.exitcode}. With no error above, memory "
            "probably ran out: free some, and the same command resumes."
        )
    finally:
        reader.close()
        process.kill()
        process.join()
    if failure:
        raise failure


def _serve(writer: Connection, function: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        function(*arguments)
        writer.send(None)
    except (InputError, Diverged, OSError) as failure:
        writer.send(failure)


def _end_with_parent() -> None:
    """An orphan would keep the run's folder locked against the command that resumes it."""
    wait([multiprocessing.parent_process().sentinel])  # type: ignore[union-attr]
    os._exit(1)


def _train_quietly(config: Config, data: Dataset | None, out: Path, verbose: bool) -> None:
    terminal.start_tensorflow()
    tf_ssl.train(config, data, out, verbose=verbose)
