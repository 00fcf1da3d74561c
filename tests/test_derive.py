"""Settings follow from the data."""

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.preprocessing import scale

from tf_ssl.data import sources
from tf_ssl.settings.config import Config
from tf_ssl.training import derive

X = np.random.default_rng(0).normal(size=(400, 10))


def derived(x, **settings):
    import tensorflow as tf

    data = sources.from_memory(x, np.where(np.arange(len(x)) < 20, np.arange(len(x)) % 2, -1))
    return derive.for_ladder(Config(model="lvac", **settings), data, tf.constant)


def test_sizes_follow_the_scale_of_the_rows():
    small, large = derived(X), derived(10 * X)
    for name, factor in {"noise": 10, "epsilon_0": 10, "lambda_0": 0.01}.items():
        assert large[name] == pytest.approx(factor * small[name], rel=0.01)


def test_noise_stays_small_beside_the_rows_when_columns_repeat():
    line = np.tile(np.linspace(0, 399, 400)[:, None] ** 1.01, 10)
    assert derived(line)["noise"] < 0.05 * np.sqrt(line.var(axis=0).sum())


def test_identical_rows_still_get_usable_settings():
    assert Config(model="lvac", **derived(np.ones((30, 3)))).noise > 0


def test_the_schedule_counts_steps_whatever_the_batch():
    assert derived(X)["epochs"] == 100
    assert derived(X, unlabelled_batch=4)["epochs"] == 10
    assert derive.epochs_for(10, 250) == 300 and derive.epochs_for(10**7, 250) == 1


def test_dense_rows_in_a_plane_get_noise_on_the_scale_of_their_classes():
    settings = derived(scale(make_moons(2000, noise=0.05, random_state=0)[0]))
    assert 0.04 < settings["noise"] < 0.2 and 0.05 < settings["epsilon_0"] < 0.3
