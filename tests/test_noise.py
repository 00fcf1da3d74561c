"""The hashed noise must pass for independent draws from its distribution."""

from itertools import combinations

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from tf_ssl.noise import Noise, corrupt

seeds, steps = st.integers(0, 2**31 - 1), st.integers(0, 10**7)
COUNT = 40_000
CHANCE = 5.5 / COUNT**0.5  # independent draws correlate this much once in 26 million times
few = settings(max_examples=15)


def correlation(a, b):
    return abs(np.corrcoef(np.ravel(a), np.ravel(b))[0, 1])


@few
@given(seeds, steps, st.floats(0.01, 10))
def test_normal_draws_are_normal(seed, step, sigma):
    draws = Noise.at(seed, step)["U"][1].normal((COUNT,), sigma).numpy()
    assert stats.kstest(draws / sigma, "norm").pvalue > 1e-6
    assert draws.std() == pytest.approx(sigma, rel=0.02)


def test_normal_draws_are_the_quantiles_of_uniform_ones_far_into_the_tails():
    noise, shape = Noise.at(0), (2_000_000,)
    draws = noise.normal(shape).numpy()
    assert np.abs(draws - special.ndtri(noise.uniform(shape))).max() < 2e-4
    draws = np.abs(draws)
    assert 4.4 < draws.max() < 6
    assert np.mean(draws > 3) == pytest.approx(2 * stats.norm.sf(3), rel=0.07)


@few
@given(seeds, st.integers(-9, 0), st.integers(1, 9))
def test_uniform_draws_fill_their_open_interval(seed, low, high):
    draws = Noise.at(seed).uniform((COUNT,), low, high).numpy()
    assert low < draws.min() and draws.max() < high
    assert stats.kstest(draws, "uniform", (low, high - low)).pvalue > 1e-6


@few
@given(st.integers(0, 2**31 - 2), steps)
def test_seeds_steps_replicas_and_streams_are_independent(seed, step):
    here = Noise.at(seed, step)
    streams = [Noise.at(seed + 1, step), Noise.at(seed, step + 1), Noise.at(seed, step, 1), here]
    streams += [here["S"], here["U"], here["U"][0], here["U"][1], here[1]["U"], here[1][1]]
    streams += [here[11], Noise.at(seed, step + 1)["U"][1]]
    for a, b in combinations([stream.normal((COUNT,)).numpy() for stream in streams], 2):
        assert correlation(a, b) < CHANCE
        assert correlation(a**2, b**2) < CHANCE


def test_swapping_the_seed_and_the_step_gives_other_draws():
    assert correlation(*(Noise.at(*pair).normal((COUNT,)) for pair in [(1, 2), (2, 1)])) < CHANCE


@few
@given(seeds, steps)
def test_no_element_follows_from_an_earlier_one(seed, step):
    draws = Noise.at(seed, step).normal((2 * COUNT,)).numpy()
    for lag in (1, 2, 3, 10, 28, 250, 256, 392, 500, 784, 1000, 1024, COUNT):
        first, later = draws[:COUNT], draws[lag : COUNT + lag]
        assert correlation(first, later) < CHANCE
        assert correlation(first**2, later**2) < CHANCE


def test_one_element_is_white_noise_over_the_steps():
    def at(step):
        return Noise.at(0, step)["U"][0].normal((2,))

    draws = tf.function(lambda: tf.map_fn(at, tf.range(3000), fn_output_signature="float32"))()
    for element in draws.numpy().T:
        assert stats.kstest(element, "norm").pvalue > 1e-6
        assert correlation(element[1:], element[:-1]) < 5.5 / 3000**0.5


def test_a_stream_repeats_itself_compiled_or_not():
    def draw(step):
        return Noise.at(5, step)["U"][2].normal((30, 7))

    assert_array_equal(draw(3), draw(3))
    assert_allclose(tf.function(draw, jit_compile=True)(tf.constant(3)), draw(3), atol=1e-4)


def test_corrupt_adds_noise_of_the_given_size_or_none():
    x = tf.fill((200, 200), 2.0)
    assert_array_equal(corrupt(x, 0.3, None), x)
    assert_array_equal(corrupt(x, 0, Noise.at(0)), x)
    noisy = corrupt(x, 0.3, Noise.at(0)).numpy()
    assert (noisy.mean(), noisy.std()) == pytest.approx((2, 0.3), abs=0.01)
