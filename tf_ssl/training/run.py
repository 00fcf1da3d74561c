"""A finished run, in memory or in its folder."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.data import sources
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError
from tf_ssl.files import write_text, written_whole
from tf_ssl.settings.config import Config
from tf_ssl.settings.methods import require_classifier
from tf_ssl.training import folder as run_folder

Names = Sequence[int | str]
BATCH_VALUES = 2**19  # input values in one batch of predictions


@dataclass
class Run:
    config: Config  # every setting, resolved
    schema: Schema
    models: dict[str, keras.Model]  # by file name; see Model.exports
    metrics: dict[str, Any]
    history: list[dict[str, float]]  # one row per epoch
    folder: Path | None = None

    @property
    def model(self) -> keras.Model:
        """For a classifier: rows as read -> class probabilities."""
        return self.models["model"]

    def predict_proba(self, x: Any) -> np.ndarray:
        """(rows, classes), in the order of `schema.classes`, for rows or a file of them."""
        self.require_classifier()
        return self.probabilities(sources.encode(x, self.schema))

    def predict(self, x: Any) -> np.ndarray:
        return np.array(self.schema.classes)[self.predict_proba(x).argmax(axis=1)]

    def probabilities(self, x: np.ndarray, names: Names | None = None) -> np.ndarray:
        """`predict_proba` for rows that are already encoded, as a Dataset's are."""
        self.require_classifier()

        def classify(rows: np.ndarray) -> tf.Tensor:
            # Kernels round a vector's leftover elements differently, so padding leaves none over.
            padding = [(0, -len(rows) % 16)] + [(0, 0)] * (rows.ndim - 1)
            return self.model(np.pad(rows, padding))[: len(rows)]

        return finite(in_batches(classify, x), names)

    def require_classifier(self) -> None:
        require_classifier(self.config.model)

    def save(self, folder: Path) -> None:
        """Everything but config.yaml. metrics.json comes last, and marks the run as finished."""
        for name, model in self.models.items():
            with written_whole(folder / f"{name}.keras") as partial:
                model.save(partial)
        write_text(folder / run_folder.SCHEMA, json.dumps(self.schema.to_dict(), indent=1))
        write_history(folder, self.history)
        write_text(folder / run_folder.METRICS, json.dumps(self.metrics, indent=1) + "\n")

    @classmethod
    def open(cls, folder: str | Path) -> Run:
        """Reads a finished run. Keras's safe mode keeps a stranger's run from executing code."""
        folder = Path(folder).expanduser()
        config, _ = run_folder.read_config(folder)
        schema = run_folder.read_schema(folder)
        with run_folder.reading(folder):
            metrics = dict(json.loads((folder / run_folder.METRICS).read_bytes()))
            rows = csv.DictReader((folder / run_folder.HISTORY).read_text().splitlines())
            history = [{name: json.loads(v) for name, v in row.items() if v} for row in rows]
            names = {"model", *(path.stem for path in folder.glob("[!.]*.keras"))}
            models = {n: keras.saving.load_model(folder / f"{n}.keras") for n in sorted(names)}
            ends = [(None, *schema.shape), (None, len(schema.classes))]
            model = models["model"]
            if config.method.classifies and [model.input_shape, model.output_shape] != ends:
                raise ValueError(f"its model does not fit its {run_folder.SCHEMA}")
        return cls(config, schema, models, metrics, history, folder)


def write_history(folder: Path, history: list[dict[str, float]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(name for row in history for name in row))
    writer.writeheader()
    writer.writerows(history)
    write_text(folder / run_folder.HISTORY, text.getvalue().replace("\r", ""))


def finite(p: np.ndarray, names: Names | None = None) -> np.ndarray:
    """Refuses NaN, which argmax would turn into the first class."""
    broken = np.flatnonzero(~np.isfinite(p).all(axis=1))
    if len(broken):
        raise InputError(
            f"The model's output for row {names[broken[0]] if names else broken[0]} is not a "
            "number. Check that row's values; if every row fails, train again."
        )
    return p


def traced(model: keras.Model, shape: tuple[int, ...] | None = None) -> Callable[..., tf.Tensor]:
    """One graph for any number of rows; XLA would compile again for each."""
    spec = tf.TensorSpec((None, *(shape or model.input_shape[1:])), tf.float32)
    graph = tf.function(lambda x: model(x), autograph=False).get_concrete_function(spec)
    return lambda x: graph(tf.convert_to_tensor(x))


def in_batches(function: Callable[[np.ndarray], tf.Tensor], x: np.ndarray) -> np.ndarray:
    size = int(np.clip(BATCH_VALUES // np.prod(x.shape[1:]), 1, 8192))
    starts = range(0, max(len(x), 1), size)
    return np.concatenate([function(x[i : i + size].astype("float32")).numpy() for i in starts])
