"""The learned changes between neighbours, against closed forms and on rows that follow one."""

import numpy as np
import pytest
import tiny
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm
from sklearn.datasets import load_digits

from tf_ssl import Config, InputError, Run, fit, models, train
from tf_ssl.data import scaling, sources
from tf_ssl.layers.perturbations import flow
from tf_ssl.noise import Noise
from tf_ssl.recipe import flows
from tf_ssl.training import resolve


def digits(width):
    """Rows of any width on which a graph clearly beats a forest."""
    x, y = load_digits(return_X_y=True)
    mixing = np.random.default_rng(0).normal(size=(64, width))
    return x @ mixing, np.where(np.arange(len(y)) % 7, -1, y)


@settings(max_examples=10)
@given(st.integers(1, 20), st.integers(1, 5))
def test_a_flow_is_the_matrix_exponential(rows, width):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, width)).astype("float32")
    maps = rng.normal(0, 0.05, (3, width + 1, width)).astype("float32")
    draws = Noise.at(0).normal((-(-rows // 8), 3)).numpy()
    mixed = np.pad(np.tensordot(draws, maps, 1), ((0, 0), (0, 0), (0, 1)))
    expected = [(np.append(row, 1) @ expm(mixed[n // 8]))[:-1] for n, row in enumerate(x)]
    assert_allclose(flow(x, maps, Noise.at(0)), expected, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_flows_learned_from_turned_rows_turn_new_rows(unit):
    rng = np.random.default_rng(0)
    spin = rng.normal(size=(24, 24))
    spin = (spin - spin.T) / 7
    x, new = unit * rng.normal(size=(2, 800, 24))
    turned = [row @ expm(t * spin) for row, t in zip(x, rng.normal(0, 0.2, 800), strict=True)]
    maps = flows.learn(np.float32([*x, *turned]), np.arange(1600).reshape(2, -1), seed=0)
    moved, along = flow(np.float32(new), np.float32(maps), Noise.at(0)).numpy() - new, new @ spin
    lengths = np.linalg.norm(moved, axis=1), np.linalg.norm(along, axis=1)
    assert np.median(abs((moved * along).sum(axis=1)) / np.prod(lengths, axis=0)) > 0.95
    assert np.sqrt(np.mean(np.square(np.divide(*lengths)))) == pytest.approx(0.2, rel=0.3)


def test_equal_rows_do_not_move():
    maps = flows.learn(np.ones((4, 3), "float32"), np.array([[0, 1], [2, 3]]), seed=0)
    assert_allclose(maps, 0)


def test_flows_are_chosen_only_where_they_fit_and_otherwise_refused():
    data = sources.from_memory(*digits(flows.MAX_WIDTH + 1))
    usual, whole = (
        resolve.resolve(Config(model="auto", **given), data, scaling.fit(data))
        for given in ({}, {"components": 0})
    )
    assert usual.flow and not whole.flow
    with pytest.raises(InputError, match="at most 1,024 inputs"):
        models.create("auto", (flows.MAX_WIDTH + 1,), 2, rows=4, flow=1)


def test_flows_change_a_run_and_it_still_repeats():
    runs = [tiny.settings("auto", flow=n, permutation_invariant=True) for n in (1, 1, 0)]
    first, again, without = (train(s, tiny.pictures(), verbose=False).model for s in runs)
    assert tiny.same_weights(first, again) and not tiny.same_weights(first, without)


def test_a_stored_run_that_names_no_flow_repeats_without_one(tmp_path):
    x, y = digits(300)
    np.savez(tmp_path / "digits.npz", x=x, y=y)
    stored = {"model": "auto", "epochs": 1, "compiled": False, "run": {"format": 1}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(stored))
    options = {"config": "config.yaml", "data": "digits.npz", "out": "again"}
    argv = [f"--{name}={tmp_path / path}" for name, path in options.items()]
    assert fit.main([*argv, "--no-report"]) == 0
    config = Run.open(tmp_path / "again").config
    assert config.flow == 0 and config.reasons[-1].endswith("win: flow=0.0.")
