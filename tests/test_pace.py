"""auto's schedule against a clock that the test controls."""

from types import SimpleNamespace

import keras
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from tf_ssl import Config, train
from tf_ssl.training import callbacks, folder, job, pace

X, Y = make_blobs(200, centers=2, random_state=0)
Y[40:] = -1
SETTINGS = {"model": "auto", "minutes": 1, "widths": [8], "unlabelled_batch": 50}
DEADLINE = 60 - pace.RESERVED_SECONDS


class Machine(keras.callbacks.Callback):
    """It seems to take 4 s an epoch, and then takes `seconds`."""

    def __init__(self, monkeypatch, seconds):
        super().__init__()
        self.now, self.seconds = 0.0, seconds
        for module in (pace, job):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(pace, "_step_seconds", lambda model, data: 1 / pace.SCORING)
        monkeypatch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)

    def on_epoch_begin(self, epoch, logs=None):
        self.now += self.seconds(epoch)


def test_a_machine_that_slows_down_still_ends_on_time_and_the_run_repeats(monkeypatch, tmp_path):
    machine = Machine(monkeypatch, lambda epoch: 4 if epoch < 2 else 6)
    run = train(SETTINGS, (X, Y), tmp_path, callbacks=[machine], verbose=False)
    assert DEADLINE - 6 < machine.now <= DEADLINE
    assert len(run.history) == run.config.epochs == 8
    assert pace.planned_epochs(run.config, 0) == 11

    stored, _ = folder.read_config(tmp_path)
    assert tiny.same_weights(run.model, train(stored, (X, Y), verbose=False).model)
    unrevised = train(stored.replace(plans=()), (X, Y), verbose=False)
    assert not tiny.same_weights(run.model, unrevised.model)


def test_a_faster_machine_gets_more_epochs_and_resumes_with_them(monkeypatch, tmp_path):
    def stop(epoch, logs):
        if epoch == 3:
            raise KeyboardInterrupt

    both = [Machine(monkeypatch, lambda epoch: 2), keras.callbacks.LambdaCallback(stop)]
    with pytest.raises(KeyboardInterrupt):
        train(SETTINGS, (X, Y), tmp_path, callbacks=both, verbose=False)
    run = train(SETTINGS, (X, Y), tmp_path, verbose=False)
    assert run.config.plans == ((0, 11), (1, 22)) and len(run.history) == 22
    assert tiny.same_weights(run.model, train(run.config, (X, Y), verbose=False).model)


def test_no_callback_or_copied_plan_upsets_the_clock(monkeypatch, tmp_path):
    class Patient(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            self.model.stop_training = False

    settings = SETTINGS | {"plans": [[0, 3]], "compiled": False}
    both = [Machine(monkeypatch, lambda epoch: 20), Patient()]
    assert len(train(settings, (X, Y), tmp_path, callbacks=both, verbose=False).history) == 2
    assert train(settings, (X, Y), tmp_path, verbose=False).config.plans == ((0, 11), (1, 2))


@given(st.integers(1, 50), st.integers(0, 50))
def test_plans_hold_only_for_the_length_that_they_led_to(epochs, done):
    config = Config(model="auto", epochs=epochs, plans=[(0, 11), (3, 22)])
    assert pace.planned_epochs(config, done) == (11 if epochs == 22 and done < 3 else epochs)
