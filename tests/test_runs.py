"""The run folder: whatever stops a run, nothing is lost and nothing is mixed up."""

import errno
import os
import pkgutil
import re
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
import yaml

from tf_ssl import Diverged, InputError, Run, fit, train
from tf_ssl.training import callbacks, checkpoint, folder

SETTINGS = tiny.settings("supervised", epochs=3, slope=0.1)


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path, (x, y) = tmp_path_factory.mktemp("data") / "pictures.npz", tiny.pictures()
    np.savez(path, x=x, y=y)
    return path


@pytest.fixture(scope="module")
def originals(tmp_path_factory, data):
    root = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)
        train(SETTINGS, data, root / "finished", verbose=False)
        with pytest.raises(KeyboardInterrupt):
            train(SETTINGS, data, root / "unfinished", callbacks=[tiny.Interrupt()], verbose=False)
    return root


@pytest.fixture
def finished(originals, tmp_path):
    return shutil.copytree(originals / "finished", tmp_path / "finished")


@pytest.fixture
def unfinished(originals, tmp_path):
    return shutil.copytree(originals / "unfinished", tmp_path / "unfinished")


def command(data, out, settings=SETTINGS):
    pairs = [f"{name}={value}" for name, value in settings.items()]
    return ["--data", str(data), "--out", str(out), "--no-report", "--set", *pairs]


def contents(run):
    return {path.name: path.read_bytes() for path in run.glob("[!.]*") if path.is_file()}


def same_model(first, second):
    return tiny.same_weights(Run.open(first).model, Run.open(second).model)


def stopped(argv, how):
    """Runs the real command, and signals it once it reports a saved epoch."""
    # A shell starts background jobs with Ctrl-C ignored, and children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-m", "tf_ssl.fit", *argv], **pipes)
    signal.signal(signal.SIGINT, inherited)
    with process:
        printed = ""
        for line in process.stdout:
            printed += line
            if line.startswith("epoch"):
                process.send_signal(how)
                break
        errors = process.communicate()[1]
    return process.returncode, printed, errors


def test_a_compiled_run_survives_sigkill_and_ctrl_c(data, tmp_path, capsys, monkeypatch):
    monkeypatch.undo()
    settings = tiny.settings("supervised", compiled=True, epochs=250, unlabelled_batch=5)
    argv = command(data, tmp_path / "stopped", settings)

    status, _, errors = stopped(argv, signal.SIGKILL)
    assert (status, errors) == (-signal.SIGKILL, "")  # and no start-up noise
    status, printed, errors = stopped(argv, signal.SIGINT)
    assert status == 130 and "Resuming after epoch" in printed
    assert errors.startswith("tf-ssl: Stopped.") and errors.count("\n") == 1

    assert fit.main(argv) == 0
    assert "Resuming after epoch" in capsys.readouterr().out
    whole = train(settings, data, verbose=False)
    resumed = Run.open(tmp_path / "stopped")
    assert tiny.same_weights(resumed.model, whole.model)
    assert [row["loss"] for row in resumed.history] == [row["loss"] for row in whole.history]


@contextmanager
def disk_full_from(owner, name):
    """Once `owner.name` is called, no file can grow past 64 bytes."""
    limits, original = resource.getrlimit(resource.RLIMIT_FSIZE), getattr(owner, name)

    def limited(*args, **kwargs):
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, limits[1]))
        return original(*args, **kwargs)

    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, limited)
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "writer",
    [
        "tf_ssl.training.folder:write_config",
        "tf_ssl.training.checkpoint:save",
        "tf_ssl.training.callbacks:write_history",
        "tensorflow.summary:create_file_writer",
        "tensorflow.summary:scalar",
        "keras:Model.save",
        "tf_ssl.training.run:write_history",
    ],
)
def test_a_full_disk_stops_the_run_and_it_resumes(writer, data, unfinished, finished, capsys):
    out = unfinished.with_name("new") if "write_config" in writer else unfinished
    owner, name = re.fullmatch(r"(.*)[:.](\w+)", writer).groups()
    with disk_full_from(pkgutil.resolve_name(owner), name):
        status = fit.main(command(data, out))
    assert status == 1
    assert re.fullmatch(r"tf-ssl: .*Free some space.*\n", capsys.readouterr().err)
    assert not folder.is_finished(out) and not list(out.glob(".partial*"))

    assert fit.main(command(data, out)) == 0
    assert ("Resuming" in capsys.readouterr().out) == (out == unfinished)
    assert same_model(out, finished)


def test_a_finished_run_is_opened_and_left_as_it_is(data, finished, capsys):
    before = contents(finished)
    assert fit.main(command(data, finished)) == 0
    assert capsys.readouterr().out.endswith(f"Already finished in {finished}\n")
    assert before.items() <= contents(finished).items() and folder.CHECKPOINT not in before


def without(name):
    return {key: value for key, value in SETTINGS.items() if key != name}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (SETTINGS | {"epochs": 4}, "epochs 3, not 4"),
        (SETTINGS | {"seed": 1}, "seed 0, not 1"),
        (SETTINGS | {"model": "vat"}, "model 'supervised', not 'vat'"),
        (SETTINGS | {"labels": 6}, "labels None, not 6"),
        (without("widths"), r"widths \[8\], unset now"),
        # It was given its default value, but a preset or the data may now choose another.
        (without("slope"), "slope 0.1, unset now"),
    ],
    ids=["epochs", "seed", "model", "labels", "unset", "unset default"],
)
def test_other_settings_are_refused(settings, cause, data, finished, unfinished):
    for run, state in ((finished, "a finished"), (unfinished, "an unfinished")):
        before = contents(run)
        with pytest.raises(InputError, match=f"{state} run with {cause}.*Choose another"):
            train(settings, data, run)
        assert contents(run) == before


@pytest.mark.parametrize("changed", ["a pixel", "a label"])
def test_other_data_is_refused(changed, unfinished):
    x, y = tiny.pictures()
    if changed == "a pixel":
        x.flat[-1] += 1
    else:
        y[-1] = 0
    with pytest.raises(InputError, match="other data"):
        train(SETTINGS, (x, y), unfinished)


def test_the_same_data_may_move(data, unfinished, finished, tmp_path):
    train(SETTINGS | {"seed": 0}, shutil.copy(data, tmp_path / "moved.npz"), unfinished)
    assert same_model(unfinished, finished)


def test_a_folder_of_other_files_is_left_alone(data, tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        train(SETTINGS, data, tmp_path)
    (tmp_path / "config.yaml").write_text("epochs: 3")
    with pytest.raises(InputError, match="not a run folder"):
        train(SETTINGS, data, tmp_path)
    assert contents(tmp_path) == {"model.keras": b"mine", "config.yaml": b"epochs: 3"}


def test_two_processes_cannot_share_a_folder(data, unfinished):
    hold = "import sys, pathlib, tf_ssl.training.folder as f\n"
    hold += "with f.locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, unfinished], **pipes) as holder:
        assert holder.stdout.readline()
        with pytest.raises(InputError, match="Another process is using"):
            train(SETTINGS, data, unfinished)
        holder.kill()
    assert train(SETTINGS, data, unfinished).metrics["steps"] == 6


class Poison(keras.callbacks.Callback):
    """Overflows a weight after the given step."""

    def __init__(self, step):
        super().__init__()
        self.step = step

    def on_train_batch_end(self, batch, logs=None):
        if self.model.optimizer.iterations.numpy() == self.step:
            weight = self.model.trainable_weights[0]
            weight.assign(np.full(weight.shape, np.inf))


@pytest.mark.parametrize(
    ("step", "message"), [(3, "classification loss .* at step 4"), (4, "weights .* by step 4")]
)
def test_divergence_keeps_the_last_good_checkpoint(step, message, data, unfinished):
    before = contents(unfinished)
    with pytest.raises(Diverged, match=message):
        train(SETTINGS, data, unfinished, callbacks=[Poison(step)])
    assert contents(unfinished) == before


def test_divergence_names_the_term_and_exits_1(data, tmp_path, capsys):
    assert fit.main(command(data, tmp_path, tiny.settings("ladder", noise=100, lambda_0=1e39))) == 1
    assert "The denoising loss stopped being finite at step 1." in capsys.readouterr().err


def test_a_damaged_checkpoint_is_refused_or_harmless(data, unfinished, finished):
    watch, path = tiny.Watch(), unfinished / folder.CHECKPOINT
    train(SETTINGS, data, callbacks=[watch], verbose=False)
    good, history = path.read_bytes(), checkpoint.restore(path, watch.model)
    weights = watch.model.get_weights()

    places = [*range(0, 200, 7), *range(len(good) - 90, len(good), 3), len(good) // 2]
    flipped = [good[:n] + bytes([good[n] ^ 0x41]) + good[n + 1 :] for n in places]
    for damaged in [*flipped, b"", good[:-40], b"not an archive"]:
        path.write_bytes(damaged)
        try:
            assert checkpoint.restore(path, watch.model) == history
            assert all(map(np.array_equal, weights, watch.model.get_weights(), strict=True))
        except InputError as error:
            assert "Delete it" in str(error)

    assert fit.main(command(data, unfinished)) == 2
    path.unlink()
    train(SETTINGS, data, unfinished)
    assert same_model(unfinished, finished)


@pytest.mark.parametrize("name", ["model.keras", "schema.json", "metrics.json"])
def test_a_damaged_finished_run_says_how_to_train_it_again(name, finished):
    (finished / name).write_bytes((finished / name).read_bytes()[:20])
    with pytest.raises(InputError, match="damaged.*fit --config"):
        Run.open(finished)


def test_a_model_from_another_run_is_refused(finished):
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)]).save(finished / "model.keras")
    with pytest.raises(InputError, match="does not fit its schema.json"):
        Run.open(finished)


def test_code_in_a_run_folder_is_never_run(data, finished, unfinished, tmp_path):
    mark = str(tmp_path / "ran")

    class Pickled:
        def __reduce__(self):
            return os.mkdir, (mark,)

    np.savez(unfinished / folder.CHECKPOINT, np.array([Pickled()]))
    with pytest.raises(InputError, match="allow_pickle=False"):
        train(SETTINGS, data, unfinished)
    rows = keras.Input((8, 8, 1))
    keras.Model(rows, keras.layers.Lambda(lambda x: x)(rows)).save(finished / "model.keras")
    with pytest.raises(InputError, match="Lambda"):
        Run.open(finished)
    (finished / folder.CONFIG).write_text(f"seed: !!python/object/apply:os.mkdir ['{mark}']")
    with pytest.raises(InputError, match="Cannot read settings"):
        Run.open(finished)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("owner", "name", "error", "status", "remedy"),
    [
        (Path, "mkdir", OSError(errno.EROFS, "Read-only file system"), 2, "Choose another"),
        (keras.Model, "fit", tf.errors.ResourceExhaustedError(None, None, "OOM"), 1, "fewer rows"),
    ],
)
def test_a_read_only_disk_and_full_memory_are_named(
    owner, name, error, status, remedy, data, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(owner, name, Mock(side_effect=error))
    assert fit.main(command(data, tmp_path / "run")) == status
    assert remedy in capsys.readouterr().err


def test_arguments_in_the_wrong_place_are_named():
    x, y = tiny.pictures()
    calls = {"Cannot take settings": (x, y), r"give \(x, y\)": (SETTINGS, x, y)}
    for cause, arguments in (calls | {"tuple of 3": (SETTINGS, (x, y, y))}).items():
        with pytest.raises(InputError, match=cause):
            train(*arguments)


def test_an_unfinished_run_cannot_be_opened(unfinished):
    with pytest.raises(InputError, match="unfinished.*resume"):
        Run.open(unfinished)


def test_a_newer_format_is_refused(data, finished, tmp_path, capsys):
    path = finished / folder.CONFIG
    stored = yaml.safe_load(path.read_text()) | {"a_later_setting": 1}
    stored["run"]["format"] += 1
    path.write_text(yaml.safe_dump(stored))
    with pytest.raises(InputError, match="Upgrade tf_ssl"):
        Run.open(finished)
    for argv in (command(data, finished), ["--config", str(path), "--out", str(tmp_path / "new")]):
        assert fit.main(argv) == 2
        assert "Upgrade tf_ssl" in capsys.readouterr().err


def test_a_runs_config_reruns_it_or_resumes_it(finished, unfinished, tmp_path):
    stored = yaml.safe_load((finished / folder.CONFIG).read_text())
    assert set(stored) == {*Run.open(finished).config.names(), "run"}
    assert {"tf_ssl", "tensorflow", "keras"} <= set(stored["run"]["versions"])
    for source, out in ((finished, tmp_path / "again"), (unfinished, unfinished)):
        assert (
            fit.main(["--config", str(source / folder.CONFIG), "--out", str(out), "--no-report"])
            == 0
        )
        assert same_model(out, finished)
