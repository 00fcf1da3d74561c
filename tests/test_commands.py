"""`fit` as a user meets it."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import tiny

from tf_ssl import __main__, fit
from tf_ssl.settings.methods import METHODS

SMALL = ["--model=ladder", "--epochs=2", "--no-report", "--set", "widths=[8]", "compiled=false"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("argv", "cause", "remedy"),
    [
        ("--model laddr", "Unknown model 'laddr'", "Did you mean 'ladder'?"),
        ("--set lerning_rate=1", "Unknown setting 'lerning_rate'", "Did you mean 'learning_rate'?"),
        ("--epochs 0", "Cannot set epochs to 0", "greater than or equal to 1"),
        ("--labels 70000", "Cannot keep 70,000 labels", "between 10 and 60,000"),
        ("--config absent.yaml", "Cannot read settings from absent.yaml", "No such file"),
        ("--model ladder --set encoder=conv-smal", "Unknown encoder", "Did you mean 'conv-small'?"),
    ],
)
def test_a_bad_call_exits_2_with_one_message(argv, cause, remedy, capsys):
    assert fit.main(argv.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and remedy in message


def test_help_lists_the_models_without_importing_tensorflow():
    argv = [sys.executable, "-X", "importtime", "-m", "tf_ssl", "fit", "--help"]
    result = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in result.stdout for name in METHODS)
    assert not re.search(r"\| +(tensorflow|keras)$", result.stderr, re.MULTILINE)


def test_the_last_line_gives_the_error_and_a_folder_that_is_found_again(tmp_path, capsys):
    for name, (x, y) in (("train", tiny.pictures()), ("test", tiny.pictures(seed=1))):
        np.savez(f"{name}.npz", x=x, y=y)
    argv = ["fit", "--data", "train.npz", "--test", "test.npz", *SMALL]
    assert __main__.main(argv) == 0
    printed = capsys.readouterr().out
    assert "\r" not in printed and re.search(r"epoch 2/2: .*classification .*denoising", printed)

    (run,) = tmp_path.glob("runs/*")
    error = json.loads((run / "metrics.json").read_text())["test_error"]
    assert f"Test error {error:.2f}%" in printed.splitlines()[-1]
    assert f"runs/{run.name}" in printed.splitlines()[-1]
    header, *epochs = (run / "history.csv").read_text().splitlines()
    assert {"epoch", "loss", "classification", "denoising"} < set(header.split(","))
    assert len(epochs) == 2
    assert any(path.stat().st_size > 200 for path in run.glob("tensorboard/*"))

    assert __main__.main(argv) == 0
    assert "Already finished" in capsys.readouterr().out
    assert list(tmp_path.glob("runs/*")) == [run]


def test_a_terminal_gets_a_bar_with_the_time_left(capsys, monkeypatch):
    x, y = tiny.pictures()
    np.savez("train.npz", x=x, y=y)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert fit.main(["--data", "train.npz", *SMALL]) == 0
    assert re.search(r"2/2 \[\d\d:\d\d<\d\d:\d\d", capsys.readouterr().err)
