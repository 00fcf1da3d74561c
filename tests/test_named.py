"""Named sets through TensorFlow Datasets, from small files in each set's own format."""

import io
import socket
import tarfile
import urllib.error
import urllib.request

import numpy as np
import pytest
import scipy.io
import tensorflow_datasets as tfds
import tiny
from tensorflow_datasets.core.download import checksums

from tf_ssl import InputError, Run, fit
from tf_ssl.data import named

X, _ = tiny.pictures(20, (32, 32, 3))
Y = np.arange(20) % 10


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise urllib.error.URLError("no network")

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(urllib.request, "urlopen", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))


def cifar(path, folder, names, parts, label_bytes):
    records = np.hstack([*[Y[:, None]] * label_bytes, X.transpose(0, 3, 1, 2).reshape(20, -1)])
    records = records.astype(np.uint8)
    files = {name: "\n".join(f"class {n}" for n in range(count)).encode() for name, count in names}
    for name, part in zip(parts, [*np.split(records, len(parts) - 1), records[:4]], strict=True):
        files[name] = part.tobytes()
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def write(path):
    if path.name == "cifar-10-binary.tar.gz":
        parts = [*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin"]
        cifar(path, "cifar-10-batches-bin", [("batches.meta.txt", 10)], parts, 1)
    elif path.name == "cifar-100-binary.tar.gz":
        names = [("coarse_label_names.txt", 20), ("fine_label_names.txt", 100)]
        cifar(path, "cifar-100-binary", names, ["train.bin", "test.bin"], 2)
    else:  # SVHN, which calls the digit 0 class 10
        rows = 20 if "train" in path.name else 4
        labels = np.where(Y, Y, 10)[:rows, None]
        scipy.io.savemat(path, {"X": X[:rows].transpose(1, 2, 3, 0), "y": labels})


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    """Puts small files where the error message says to, and has TFDS expect their checksums."""

    def place(name, accepted=True):
        manual, builder, infos = tmp_path / "downloads/manual", tfds.builder_cls(name), {}
        manual.mkdir(parents=True)
        for url, info in builder.url_infos.items():
            write(manual / info.filename)
            infos[url] = checksums.compute_url_info(manual / info.filename)
        if accepted:
            monkeypatch.setattr(builder, "url_infos", infos)

    return place


@pytest.mark.parametrize(
    ("name", "classes"), [("cifar10", 10), ("cifar100", 100), ("svhn_cropped", 10)]
)
def test_a_set_is_read_with_each_picture_beside_its_label(name, classes, downloaded):
    downloaded(name)
    data = named.read(name)
    assert (data.name, len(data.schema.classes), len(data.test.x)) == (name, classes, 4)
    found = {x.tobytes(): y for x, y in zip(data.x, data.y, strict=True)}
    assert found == {x.tobytes(): y for x, y in zip(X, Y, strict=True)}
    assert named.read(name).fingerprint() == data.fingerprint()


@pytest.mark.parametrize(("name", "model"), [("cifar10", "gamma"), ("svhn_cropped", "vat")])
def test_a_set_trains_with_its_preset(name, model, downloaded, tmp_path):
    downloaded(name)
    argv = f"--data {name} --model {model} --labels 10 --epochs 1 --out {tmp_path / 'run'}".split()
    argv.append("--no-report")
    # Whitening 3,072 values and the large encoder are slow, and have their own tests.
    assert fit.main([*argv, "--set", "compiled=false", "encoder=dense", "widths=8", "zca=no"]) == 0
    run = Run.open(tmp_path / "run")
    assert (run.config.lambda_top == 4) if model == "gamma" else (run.config.epsilon_0 == 3.5)
    assert run.metrics["labels"] == 10 and "test_error" in run.metrics


def test_a_set_that_cannot_be_downloaded_says_what_to_do(tmp_path, capsys):
    assert fit.main(["--data", "cifar10"]) == 2
    message = capsys.readouterr().err
    assert "Cannot download cifar10" in message and str(tmp_path / "downloads/manual") in message


def test_a_download_that_breaks_off_says_what_to_do(monkeypatch):
    def break_off(*args, **kwargs):
        raise tfds.download.DownloadError("HTTP code: 503")

    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: io.BytesIO())
    monkeypatch.setattr(tfds.download.DownloadManager, "download_and_extract", break_off)
    with pytest.raises(InputError, match="Cannot download cifar10.*503.*put its files in"):
        named.read("cifar10")


def test_a_wrong_file_is_refused(downloaded):
    downloaded("cifar10", accepted=False)
    with pytest.raises(InputError, match="checksum"):
        named.read("cifar10")


@pytest.mark.parametrize(
    ("name", "message"), [("mnsit", "Check the spelling"), ("iris", "not a set of labelled")]
)
def test_an_unusable_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        named.read(name)


def test_damaged_decoded_arrays_say_what_to_delete(tmp_path):
    (tmp_path / "tf_ssl").mkdir()
    (tmp_path / "tf_ssl/mnist.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="mnist.npz is damaged.*Delete it"):
        named.read("mnist")
