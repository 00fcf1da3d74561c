"""A classifier as SavedModel, LiteRT or ONNX: float32 "rows" in, "probabilities" out."""

import errno
import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError, unknown
from tf_ssl.files import write_text, written_whole
from tf_ssl.training.folder import require_empty
from tf_ssl.training.run import Run

ABOUT = "about.json"
TOLERANCE = 1e-4
_HOW_TO_ENCODE = {
    "number": "the number, with 12% as 0.12",
    "boolean": "1 for yes, 0 for no",
    "category": "the position in categories of the trimmed, lower-case text; -1 if not there",
    "days": "days since 1970-01-01 UTC, with their fraction",
    "month": "1 to 12, in UTC",
    "day_of_week": "0 for Monday to 6, in UTC",
    "hour": "0 to 23, in UTC",
}


def export(run: Run, form: str, folder: str | Path) -> tuple[Path, float]:
    """Writes the model and about.json, once the format's own runtime agrees with Keras.

    Returns the path to load, and the largest difference in a probability.
    """
    run.require_classifier()
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    file, needs, write, read = FORMATS[form]
    if missing := [package for package in needs if not find_spec(package)]:
        raise InputError(f"{form} needs more packages. Run: pip install {' '.join(missing)}")
    folder = Path(folder)
    if not (folder / ABOUT).exists():
        require_empty(folder)

    about = json.dumps(describe(run.schema), indent=1) + "\n"
    rows = trial_rows(run.schema)
    with tempfile.TemporaryDirectory() as scratch:
        write(run.model, about, Path(scratch, file))
        theirs = read(Path(scratch, file), rows)
        gap = float(np.abs(theirs - run.probabilities(rows)).max())
        if not gap <= TOLERANCE:
            raise InputError(
                f"The {form} model differs from the Keras model by {gap:.2g}, so it was not "
                "saved. Use another format."
            )
        _require_same_about(folder, about, replaced=Path(scratch))
        folder.mkdir(parents=True, exist_ok=True)
        write_text(folder / ABOUT, about)  # first, so that a killed export can be run again
        _copy_files(Path(scratch), folder)
    return folder / file, gap


def describe(schema: Schema) -> dict[str, Any]:
    """All that a caller needs to feed the model and to read its answer."""
    about: dict[str, Any] = {
        "input": "rows: float32, one row per example. Scaling happens inside the model.",
        "output": "probabilities: float32, one column per class.",
        "classes": schema.classes,
        "shape": schema.shape,
    }
    if schema.is_picture:
        black, white = schema.pixel_range
        encoding = (
            f"(height, width, channels), grey or RGB, from black {black:g} to {white:g}. Turn a "
            "picture upright, make transparency white, and resize all of it, without cropping, "
            "as Pillow's convert('L' or 'RGB').resize((width, height)) does."
        )
        return about | {"encoding": encoding}
    columns = [
        {"name": column.name, "kind": column.kind, "value": _HOW_TO_ENCODE[column.kind]}
        | ({"categories": column.categories} if column.kind == "category" else {})
        for column in schema.columns
    ]
    return about | {
        "encoding": "Each column's value minus its offset, in this order. NaN where missing.",
        "columns": columns,
        "offsets": schema.offsets or (0,) * schema.shape[0],
    }


def trial_rows(schema: Schema, count: int = 64) -> np.ndarray:
    """Made-up rows that reach every branch of the preprocessing."""
    random = np.random.default_rng(0)
    shape = (count, *schema.shape)
    if schema.is_picture:
        black, white = schema.pixel_range
        brightness = random.random((count, 1, 1, 1))
        return (black + (white - black) * brightness * random.random(shape)).astype("float32")
    rows = random.normal(size=shape) * 10 ** random.uniform(-2, 3, shape)
    for place, column in enumerate(schema.columns):
        if column.kind == "category":
            rows[:, place] = random.integers(-1, len(column.categories), count)
    # A missing number stands for the mean, so the gappier rows lie among the real ones.
    rows[random.random(shape) < np.linspace(0, 1, count)[:, None]] = np.nan
    return rows.astype("float32")


def _require_same_about(folder: Path, about: str, replaced: Path) -> None:
    """Another model that stays in the folder must not be left with the wrong class names."""
    names = {path.name for path in folder.glob("[!.]*")} - {ABOUT}
    staying = sorted(name for name in names if not (replaced / name).exists())
    if staying and (folder / ABOUT).read_bytes().split() != about.encode().split():
        raise InputError(
            f"{folder} holds {staying[0]}, and its {ABOUT} describes other inputs or classes. "
            "Choose a new or empty folder."
        )


def _copy_files(source: Path, folder: Path) -> None:
    for path in sorted(source.rglob("*")):
        target = folder / path.relative_to(source)
        if path.is_dir():
            target.mkdir(exist_ok=True)
            continue
        with written_whole(target) as partial:
            shutil.copyfile(path, partial)


def _serving(model: keras.Model) -> Any:
    spec = tf.TensorSpec(model.input_shape, tf.float32, name="rows")
    return tf.function(lambda rows: {"probabilities": model(rows)}, [spec], autograph=False)


def _write_saved_model(model: keras.Model, about: str, path: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(model)
    serve = _serving(model)
    archive.add_endpoint("serve", serve, serve.input_signature)
    try:
        archive.write_out(str(path), verbose=False)
    except (tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError) as error:
        raise OSError(errno.ENOSPC, f"No room for the model in {path.parent}") from error


def _read_saved_model(path: Path, rows: np.ndarray) -> np.ndarray:
    loaded = tf.saved_model.load(path)  # its functions hold its weights only weakly
    return loaded.serve(rows)["probabilities"].numpy()


def _write_litert(model: keras.Model, about: str, path: Path) -> None:
    # Keras's own export would allow TensorFlow operations, which LiteRT alone cannot run.
    with tempfile.TemporaryDirectory() as saved:
        _write_saved_model(model, about, Path(saved))
        converter = tf.lite.TFLiteConverter.from_saved_model(saved, ["serving_default"])
        path.write_bytes(converter.convert())
    with zipfile.ZipFile(path, "a") as packed:  # how LiteRT models carry their associated files
        packed.writestr(ABOUT, about)


def _read_litert(path: Path, rows: np.ndarray) -> np.ndarray:
    from ai_edge_litert.interpreter import Interpreter

    return Interpreter(str(path)).get_signature_runner()(rows=rows)["probabilities"]


def _write_onnx(model: keras.Model, about: str, path: Path) -> None:
    import tf2onnx

    serve = _serving(model)
    converted, _ = tf2onnx.convert.from_function(serve, serve.input_signature, opset=17)
    converted.metadata_props.add(key=ABOUT, value=about)
    path.write_bytes(converted.SerializeToString())


def _read_onnx(path: Path, rows: np.ndarray) -> np.ndarray:
    from onnxruntime import InferenceSession

    return InferenceSession(path).run(["probabilities"], {"rows": rows})[0]


class Format(NamedTuple):
    file: str  # within the export's folder; a SavedModel is that folder itself
    needs: tuple[str, ...]
    write: Callable[[keras.Model, str, Path], None]
    read: Callable[[Path, np.ndarray], np.ndarray]


FORMATS = {
    "savedmodel": Format("", (), _write_saved_model, _read_saved_model),
    "litert": Format("model.tflite", ("ai_edge_litert",), _write_litert, _read_litert),
    "onnx": Format("model.onnx", ("tf2onnx", "onnxruntime"), _write_onnx, _read_onnx),
}
