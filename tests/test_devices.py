"""Strategies, and the container's list of packages."""

import configparser
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tf_ssl import Config, InputError, Run, fit
from tf_ssl.data.batches import batches
from tf_ssl.training import cluster, devices

HERE = Path(__file__).parent
ISOLATED = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_two_mirrored_devices():
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", HERE / "two_devices.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_mirroring_one_device_is_plain_training():
    if len(tf.config.list_logical_devices("GPU")) < 2:
        assert devices.strategy(Config(strategy="mirrored")) is tf.distribute.get_strategy()


def test_the_first_line_names_a_gpu(monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [kind])
    details = {"GPU": {"device_name": "Some Card"}}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", details.get)
    assert devices.describe(Config()) == "Some Card"


@settings(max_examples=4)
@given(rows=st.integers(12, 40), size=st.integers(6, 12), replicas=st.integers(2, 3))
def test_machines_share_out_every_row_and_resume_in_step(rows, size, replicas):
    x, y, config = np.zeros((rows, 1)), np.zeros(rows, int), Config(unlabelled_batch=size)
    steps = -(-rows // size)

    def seen(first_step, here, count):
        stream = batches(x, y, config, first_step, replicas, here).take(count)
        return np.stack([batch.rows for batch in stream])

    shares = seen(0, slice(None), steps * replicas).reshape(steps, replicas, -1)
    assert set(shares.flat) == set(range(rows))
    assert all(len(set(step.flat)) == step.size for step in shares)
    if steps > 1:
        assert np.array_equal(seen(1, slice(1, 2), steps - 1), shares[1:, 1])


def tf_config(index=0, kind="worker", **jobs):
    return json.dumps({"cluster": jobs, "task": {"type": kind, "index": index}})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        tf_config(worker=["a"]),
        tf_config(worker=["a:99999"]),
        tf_config(worker=["a:1", "a:1"]),
        tf_config(2, worker=["a:1", "b:1"]),
        tf_config(-1, worker=["a:1", "b:1"]),
        tf_config(kind="ps", ps=["a:1"], worker=["b:1"]),
    ],
)
def test_a_bad_tf_config_is_refused(text, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(InputError, match="needs TF_CONFIG"):
        cluster.place()


def test_fit_without_tf_config_says_how_to_set_it(monkeypatch, capsys):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    assert fit.main(["--set", "strategy=multi-worker"]) == 2
    assert cluster.EXAMPLE in capsys.readouterr().err


def test_a_worker_knows_its_place(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", tf_config(chief=["a:1"], worker=["b:1"]))
    assert cluster.place() == "worker 1 of 2"
    monkeypatch.setenv("TF_CONFIG", tf_config(worker=["a:1", "b:1"]))
    assert cluster.place() == "worker 0 of 2 (the chief)"


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    """The folder that two_workers.py worked in, and what each worker saw."""
    if subprocess.run(["env", *ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs permission to make a network namespace")
    root = tmp_path_factory.mktemp("workers")
    command = [*ISOLATED, sys.executable, HERE / "two_workers.py", root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert len(list(root.glob("*/second_attempt.json"))) == 2, done.stdout + done.stderr
    seen = [{}, {}]
    for path in root.glob("*/*_attempt.json"):
        seen[int(path.parent.name)] |= json.loads(path.read_text())
    return root, *seen


def test_workers_finish_from_the_checkpoint_after_one_is_killed(workers):
    _, chief, other = workers
    assert "Start every worker again" in chief["lost"]
    assert chief["epochs"] == other["epochs"] == [1]
    for name in ("resumed", "reopened", "unbroken"):
        assert chief[name] == other[name] == chief["unbroken"]


def test_only_the_chief_writes_and_its_run_predicts_in_one_process(workers):
    root, chief, _ = workers
    assert not (root / "1" / "run").exists()
    run = Run.open(root / "0" / "run")
    assert [weight.tolist() for weight in run.model.get_weights()] == chief["resumed"]
    np.testing.assert_allclose(run.predict_proba(tiny.pictures()[0]).sum(axis=1), 1, atol=1e-5)


def test_workers_refuse_together(workers):
    for seen in workers[1:]:
        assert "settings or data differ" in seen["other seed"]
        assert "finished run with seed 0, not 5" in seen["other run"]
        assert "Another process is using" in seen["locked"]


def test_auto_follows_the_chiefs_clock(workers):
    _, chief, other = workers
    assert chief["auto epochs"] == other["auto epochs"] == 1
    assert chief["auto"] == other["auto"]


def test_the_image_pins_what_the_package_requires():
    lines = (HERE.parent / "requirements-docker.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    setup = configparser.ConfigParser()
    setup.read(HERE.parent / "setup.cfg")
    wanted = setup["options"]["install_requires"] + setup["options.extras_require"]["export"]
    for requirement in map(Requirement, wanted.strip().splitlines()):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert {"jupyterlab", "nvidia-cudnn-cu12"} <= pins.keys()
