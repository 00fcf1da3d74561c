"""What every row of the method table promises: fit, store, load elsewhere, predict, resume."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import tiny
from numpy.testing import assert_allclose

from tf_ssl import InputError, Run, train
from tf_ssl.settings.methods import METHODS
from tf_ssl.training import callbacks

every_model = pytest.mark.parametrize("name", METHODS)

PLAIN_KERAS = """
import sys
from pathlib import Path

sys.modules["tf_ssl"] = None  # importing it now fails
import keras
import numpy as np

for path in Path(sys.argv[1]).glob("*/*.keras"):
    model = keras.saving.load_model(path)
    np.save(path.with_suffix(".out.npy"), model(np.load(path.with_suffix(".in.npy"))))
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """name -> an uninterrupted run, and the model that it trained."""
    root = tmp_path_factory.mktemp("contract")

    @cache
    def run(name):
        watch = tiny.Watch()
        options = {"callbacks": [watch], "verbose": False}
        return train(tiny.settings(name), tiny.pictures(), root / name, **options), watch.model

    return run


def untimed(history):
    return [{k: v for k, v in row.items() if k not in ("seconds", "step_ms")} for row in history]


@every_model
def test_a_run_fills_its_folder_and_predicts(name, trained):
    run, model = trained(name)
    for file in ("config.yaml", "metrics.json", "history.csv", "model.keras"):
        assert (run.folder / file).is_file()
    metrics = json.loads((run.folder / "metrics.json").read_text())
    assert min(metrics[key] for key in ("steps", "train_seconds", "step_ms")) > 0
    assert [row["epoch"] for row in run.history] == [1, 2]
    assert all(np.isfinite(value) for row in run.history for value in row.values())

    opened, (x, _) = Run.open(run.folder), tiny.pictures(seed=1)
    assert (opened.config, opened.history, opened.metrics) == (run.config, run.history, metrics)
    if not METHODS[name].classifies:
        with pytest.raises(InputError, match="does not classify"):
            opened.predict(x)
        return
    probabilities = opened.predict_proba(x)
    assert np.isfinite(probabilities).all()
    assert_allclose(probabilities, model(x), atol=1e-4)  # the stored model is the trained one
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert_allclose(opened.model(x[:1]), probabilities[:1], atol=1e-5)
    assert opened.predict(x).tolist() == probabilities.argmax(axis=1).tolist()


@every_model
def test_a_resumed_run_ends_with_the_same_weights(name, trained, tmp_path, monkeypatch):
    expected, expected_model = trained(name)
    monkeypatch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)
    call, watch = (tiny.settings(name), tiny.pictures(), tmp_path), tiny.Watch()
    with pytest.raises(KeyboardInterrupt):
        train(*call, callbacks=[tiny.Interrupt()], verbose=False)
    run = train(*call, callbacks=[watch], verbose=False)

    assert watch.epochs == [1]
    assert tiny.same_weights(watch.model, expected_model)
    assert all(tiny.same_weights(run.models[key], expected.models[key]) for key in expected.models)
    assert untimed(run.history) == untimed(expected.history)


def test_every_stored_model_loads_with_keras_alone(trained, tmp_path):
    expected = {}
    for name in METHODS:
        run, _ = trained(name)
        (tmp_path / name).mkdir()
        for key, model in run.models.items():
            path = tmp_path / name / f"{key}.keras"
            path.write_bytes((run.folder / path.name).read_bytes())
            x = np.random.default_rng(0).random((4, *model.input_shape[1:]), np.float32)
            x *= 255 if x.ndim == 4 else 1
            np.save(path.with_suffix(".in.npy"), x)
            expected[path] = np.asarray(model(x))
    subprocess.run([sys.executable, "-c", PLAIN_KERAS, tmp_path], cwd=tmp_path, check=True)
    for path, outputs in expected.items():
        assert_allclose(np.load(path.with_suffix(".out.npy")), outputs, 1e-5, 1e-5, err_msg=path)
