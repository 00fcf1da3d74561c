import json
import shutil
from dataclasses import replace

import digits
import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

import tf_ssl
from tf_ssl import attack
from tf_ssl.data.dataset import Rows
from tf_ssl.data.schema import Schema
from tf_ssl.robustness import attacks, record, rows, scoring
from tf_ssl.robustness.kinds import Attack

RANDOM = np.random.default_rng(0)
W = RANDOM.normal(size=(12, 4)).astype("float32")
X = RANDOM.random((30, 12), "float32")
SCALE = tf.Variable(1.0)


def linear(x):
    return SCALE * (x @ W)


def norm_of(r, norm):
    return np.linalg.norm(np.reshape(r, (len(r), -1)), float(norm), axis=1)


def run_of(network):
    """A run whose model is `network`, on flat rows that need no scaling."""
    x = keras.Input((12,))
    scaling = keras.Model(x, keras.layers.Identity()(x), name="scaling")
    network = keras.Model(x, network(x), name="network")
    model = keras.Model(x, keras.layers.Softmax()(network(scaling(x))))
    return tf_ssl.Run(tf_ssl.Config(), Schema((0, 1, 2, 3), (12,)), {"model": model}, {}, [])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attack")
    settings = digits.QUICK | {"model": "supervised", "epochs": 10, "validation": 50}
    settings["compiled"] = False
    tf_ssl.train(settings, digits.write(folder / "digits.npz"), folder / "run", verbose=False)
    return tf_ssl.Run.open(folder / "run")


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    """A fresh copy of the run's folder. Its model is loaded only once."""
    copy = shutil.copytree(trained.folder, tmp_path / "run")
    monkeypatch.setattr(tf_ssl.Run, "open", lambda _: replace(trained, folder=copy))
    return copy


def errors_in(path):
    return {(row["norm"], row["eps"]): row["error"] for row in json.loads(path.read_text())}


@pytest.mark.parametrize("norm", ["1", "2", "inf"])
def test_the_step_is_the_thesis_formula_on_the_cross_entropy(norm):
    SCALE.assign(1.0)
    p = tf.nn.softmax(linear(X)).numpy().astype("float64")
    g = (p - np.eye(4)[p.argmax(1)]) @ W.T
    wanted = np.sign(g) if norm == "inf" else g / norm_of(g, norm)[:, None]
    step = attacks.fast_gradient(linear, tf.constant(X), tf.constant(p.argmax(1)))[norm]
    np.testing.assert_allclose(step, wanted, atol=1e-5)


@given(st.sampled_from([1e-3, 1, 1e3, 1e6]), st.sampled_from(["1", "2", "inf"]), st.integers(0, 99))
def test_every_step_has_its_norm_at_any_confidence(scale, norm, seed):
    SCALE.assign(scale)
    x = tf.constant(np.random.default_rng(seed).random(X.shape, "float32"))
    step = attacks.fast_gradient(linear, x, tf.argmax(linear(x), 1))[norm]
    np.testing.assert_allclose(norm_of(step, norm), 1, rtol=1e-5)


@pytest.mark.parametrize("norm", ["2", "inf"])
def test_pgd_and_universal_stay_in_the_ball_and_reach_its_edge(norm):
    SCALE.assign(1e3)
    x, labels = tf.constant(X), tf.argmax(linear(X), 1)
    each = attacks.projected_gradient(linear, x, labels, norm, 0.1, Attack("pgd", 10))
    shared = attacks.universal(linear, lambda: x, norm, 0.1, Attack("universal", 10))
    assert shared.shape == (1, 12)
    for r in (each, shared):
        np.testing.assert_allclose(norm_of(r, norm), 0.1, rtol=0.02)
        assert norm_of(r, norm).max() <= 0.1 + 1e-6


def test_stronger_attacks_cause_more_errors(trained):
    data = rows.own_data(trained)

    def errors(norms, kind):
        return [o.error for o in scoring.measure(trained, data.test, [0.15], norms, kind, data.x)]

    clean, l1, l2, linf = errors([], Attack(true_labels=True))
    assert clean == trained.metrics["test_error"]
    assert clean <= l1 <= l2 < linf <= errors(["inf"], Attack("pgd", 10, true_labels=True))[1]
    assert l2 < errors(["inf"], Attack())[1] < linf  # a wrong prediction may be pushed right
    assert clean + 5 < errors(["inf"], Attack("universal", 10))[1] < linf


def test_pgd_repeats_and_clipping_keeps_pixels_in_range(trained):
    test = rows.own_data(trained).test
    first, second, clipped = (
        scoring.measure(trained, test, [0.3], ["2"], Attack("pgd", 2, clip))[1].examples
        for clip in (False, False, True)
    )
    np.testing.assert_array_equal(first, second)
    assert first.min() < 0 == clipped.min() and clipped.max() <= 1


def test_flat_rows_are_attacked_in_batches_but_not_clipped(monkeypatch):
    run = run_of(keras.layers.Dense(4, kernel_initializer=keras.initializers.Constant(W)))
    test = Rows(X, (X @ W).argmax(1))
    whole = [outcome.error for outcome in scoring.measure(run, test)]
    monkeypatch.setattr(scoring, "BATCH_VALUES", 12 * 13)
    assert [outcome.error for outcome in scoring.measure(run, test)] == whole
    assert whole[0] == 0 < whole[-1]
    with pytest.raises(tf_ssl.InputError, match="Only pictures"):
        scoring.measure(run, test, attack=Attack(clip=True))


def test_a_model_made_of_thresholds_is_refused():
    run = run_of(lambda x: keras.layers.Dense(4)(keras.ops.cast(x > 0.5, "float32")))
    with pytest.raises(tf_ssl.InputError, match="no usable gradient"):
        scoring.measure(run, Rows(X, np.zeros(len(X), int)))


def test_the_plain_call_writes_its_files_and_later_calls_lose_nothing(folder, capsys, monkeypatch):
    assert attack.main([str(folder)]) == 0
    listed = json.loads((folder / "attack.json").read_text())
    assert [list(row) for row in listed] == [["norm", "eps", "error"]] * 3
    plain = errors_in(folder / "attack.json")
    assert list(plain) == [("1", 0.3), ("2", 0.3), ("inf", 0.3)]
    assert (folder / "attack.md").read_text() in capsys.readouterr().out
    for name in ("attack.png", "attack-examples.png"):
        assert np.asarray(Image.open(folder / name)).std() > 0

    options = ["--norm", "inf", "--eps", "0.1"]
    monkeypatch.setattr(Figure, "savefig", lambda figure, path: path.touch())  # drawn once already
    assert attack.main([str(folder), *options]) == 0
    assert attack.main([str(folder), *options, "--method=pgd", "--steps=2", "--validation"]) == 0
    merged = errors_in(folder / "attack.json")
    assert merged.pop(("inf", 0.1)) < plain["inf", 0.3] and merged == plain
    assert list(errors_in(folder / "attack-pgd2-validation.json")) == [("inf", 0.1)]


def test_other_test_rows_get_their_own_file_and_need_no_training_data(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(Figure, "savefig", lambda figure, path: path.touch())
    other = digits.write(tmp_path / "other.npz", rows=3, test_rows=0)
    assert attack.main([str(folder), "--test", other, "--norm=2", "--data=gone.npz"]) == 0
    (path,) = folder.glob("attack*.json")
    assert path.name.startswith("attack-test-")
    assert errors_in(path)["2", 0.3] in (0, 33.3333, 66.6667, 100)


def test_a_forests_vote_is_named_beside_the_errors(tmp_path):
    run = run_of(keras.layers.Dense(4))
    assert scoring.caveat(run) == ""
    run.config = tf_ssl.Config(model="auto", forest_share=0.4)
    outcomes = [scoring.Outcome(norm, 0.3, 5.0, X, X) for norm in ("", "2")]
    record.write(tmp_path / "attack.json", {}, outcomes, run)
    assert "A forest has 40% of this model's vote" in (tmp_path / "attack.md").read_text()


def test_each_kind_of_attack_has_its_own_name():
    kinds = [Attack(), Attack(clip=True), Attack(true_labels=True), Attack("universal")]
    kinds += [Attack("pgd"), Attack("pgd", 5)]
    assert len({record.name(kind.traits()) for kind in kinds}) == len(kinds)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--eps", "-1"], "size -1.0"),
        (["--eps", "nan"], "size nan"),
        (["--method", "pgd", "--norm", "1"], "no norm '1'"),
        (["--method", "pgd", "--steps", "0"], "0 steps"),
        (["--method", "universal", "--true-labels"], "sees no labels"),
        (["--test", "absent.csv"], "no file"),
        (["--data", "absent.npz"], "If it has moved, say where with --data"),
    ],
)
def test_a_bad_call_writes_nothing(folder, capsys, options, message):
    assert attack.main([str(folder), *options]) == 2
    assert message in capsys.readouterr().err
    assert not list(folder.glob("attack*"))


def test_changed_data_and_damaged_results_are_refused(folder, tmp_path, capsys):
    changed = digits.write(tmp_path / "changed.npz", test_rows=100)
    assert attack.main([str(folder), "--data", changed]) == 2
    assert "no longer holds" in capsys.readouterr().err
    (folder / "attack.json").write_text("[1")
    assert attack.main([str(folder)]) == 2
    assert (folder / "attack.json").read_text() == "[1"
