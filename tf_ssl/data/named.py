"""Labelled picture sets by their TensorFlow Datasets name."""

import contextlib
import io
import os
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from tf_ssl.data.dataset import Dataset, Rows
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError, refusing
from tf_ssl.files import written_whole

BUNDLED = Path(__file__).parent / "mnist"  # TFDS takes these in place of a download
MAX_BYTES = 4 * 2**30


def data_dir() -> Path:
    return Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()


def read(name: str) -> Dataset:
    """The train and test splits. Decoded arrays are kept, since TFDS takes seconds to load."""
    path = data_dir() / "tf_ssl" / f"{name.replace('/', '-').replace(':', '-')}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / "lock"):
            if not path.exists():
                decoded = _decode(_prepared(name))
                with written_whole(path) as partial:
                    np.savez(partial, **decoded)
    with (
        refusing(f"{path} is damaged", "Delete it to have it rebuilt"),
        path.open("rb") as file,
        np.load(file) as archive,
    ):
        arrays = dict(archive)
    x, names = arrays["train_x"], arrays["classes"].tolist()
    classes = [int(n) for n in names] if all(n.isdecimal() for n in names) else names
    test = Rows(arrays["test_x"], arrays["test_y"]) if "test_x" in arrays else None
    return Dataset(x, arrays["train_y"], Schema(tuple(classes), x.shape[1:]), test, name=name)


def _manual_dir() -> Path:
    return data_dir() / "downloads" / "manual"


def _not_downloaded(what: str, error: Exception) -> InputError:
    return InputError(
        f"Cannot download {what} ({' '.join(str(error).split())[:300]}). Connect to the internet, "
        f"or put its files in {_manual_dir()}, or give the path of your own copy."
    )


def _prepared(name: str) -> Any:
    import requests
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError

    # Otherwise it asks Google's storage about every set, and waits minutes when offline.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    try:
        builder = tfds.builder(name, data_dir=data_dir())
    except tfds.core.registered.DatasetNotFoundError, ValueError, AssertionError:
        raise InputError(
            f"{name!r} is neither a path nor a TensorFlow Datasets name. "
            "Check the spelling, or see tensorflow.org/datasets/catalog."
        ) from None
    _require_pictures(builder, tfds)
    if not builder.is_prepared():
        if builder.name != "mnist":
            _require_network(builder)
        manual = BUNDLED if builder.name == "mnist" else _manual_dir()
        options = tfds.download.DownloadConfig(manual_dir=manual, try_download_gcs=False)
        tfds.disable_progress_bar()
        failures = (
            tfds.download.DownloadError,
            requests.RequestException,
            NonMatchingChecksumError,
        )
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                builder.download_and_prepare(download_config=options)
        except failures as error:
            raise _not_downloaded(builder.name, error) from None
    return builder


def _require_pictures(builder: Any, tfds: Any) -> None:
    features, keys = builder.info.features, list(builder.info.supervised_keys or ())
    kinds = [type(features[key]) for key in keys if isinstance(key, str)]
    if kinds != [tfds.features.Image, tfds.features.ClassLabel] or None in features[keys[0]].shape:
        raise InputError(
            f"{builder.name} is not a set of labelled pictures of one size. "
            "Save it as a table or a folder of pictures, and give that path."
        )


def _require_network(builder: Any) -> None:
    """Fail in seconds where TFDS would retry for minutes."""
    for url, file in (builder.url_infos or {}).items():
        if (_manual_dir() / (file.filename or Path(url).name)).exists():
            continue
        try:
            urllib.request.urlopen(url, timeout=5).close()
        except OSError as error:
            raise _not_downloaded(f"{builder.name} from {url}", error) from None
        return


def _decode(builder: Any) -> dict[str, Any]:
    picture, label = (builder.info.features[key] for key in builder.info.supervised_keys)
    splits = [split for split in ("train", "test") if split in builder.info.splits]
    size = np.prod(picture.shape) * sum(builder.info.splits[s].num_examples for s in splits)
    if "train" not in splits or size > MAX_BYTES:
        raise InputError(f"{builder.name} needs a train split of at most 4 GiB. Use a smaller set.")
    arrays = {"classes": np.array(label.names)}
    for split in splits:
        chunks = builder.as_dataset(split=split, as_supervised=True).batch(10_000)
        x, y = (np.concatenate(part) for part in zip(*chunks.as_numpy_iterator(), strict=True))
        arrays |= {f"{split}_x": x, f"{split}_y": y.astype(np.int32)}
    return arrays
