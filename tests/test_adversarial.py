"""Adversarial directions against closed forms."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from tf_ssl import adversarial, costs
from tf_ssl.noise import Noise


def linear_softmax(confidence=0.0):
    """The logits of five rows as a function of r, and each row's Hessian of the KL divergence."""
    rng = np.random.default_rng(4)  # its two largest eigenvalues lie well apart
    weights, logits = rng.normal(size=(6, 4)), rng.normal(size=(5, 4)) + [confidence, 0, 0, 0]
    hessians = []
    for p in softmax(logits, axis=1):
        # W (diag p − ppᵀ) Wᵀ, as a sum over pairs of classes, which stays exact as p nears 1.
        gaps = weights[:, :, None] - weights[:, None, :]
        hessians.append(np.einsum("i,j,aij,bij->ab", p, p, gaps, gaps) / 2)
    return lambda r: r @ weights.astype("f4") + logits.astype("f4"), np.array(hessians)


def cosines(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("confidence", [0, 20, 60])
def test_the_direction_converges_to_the_hessians_top_eigenvector(confidence):
    logits_at, hessians = linear_softmax(confidence)
    found = adversarial.power_iteration(logits_at, Noise.at(0).normal((5, 6)), 60)
    assert found.dtype == tf.float32
    assert np.abs(cosines(found, np.linalg.eigh(hessians)[1][:, :, -1])).min() > 0.9999


@pytest.mark.parametrize("iterations", [0, 1, 2])
def test_each_iteration_multiplies_by_the_hessian(iterations):
    (logits_at, hessians), start = linear_softmax(), Noise.at(0).normal((5, 6))
    expected = np.einsum("rab,rb->ra", np.linalg.matrix_power(hessians, iterations), start)
    found = adversarial.power_iteration(logits_at, start, iterations)
    assert np.abs(cosines(found, expected)).min() > 0.99999


@given(st.integers(0, 1000), st.sampled_from([0, 8]))
def test_the_direction_leads_out_of_the_likeliest_class_from_any_start(seed, confidence):
    logits_at, _ = linear_softmax(confidence)
    start = Noise.at(seed).normal((5, 6))
    found, mirrored = (adversarial.power_iteration(logits_at, d, 8) for d in (start, -start))
    assert_allclose(found, mirrored)
    step = 0.05 * adversarial.unit(found).numpy()
    before, after = (softmax(logits_at(r).astype(float), axis=1) for r in (0 * step, step))
    assert (after[range(5), before.argmax(1)] < before.max(1)).all()


def test_a_row_that_nothing_can_move_gets_no_step():
    logits_at, _ = linear_softmax(confidence=1000)
    found = adversarial.power_iteration(logits_at, Noise.at(0).normal((5, 6)), 2)
    assert_array_equal(adversarial.unit(found), 0)


@given(st.integers(-30, 30), st.sampled_from([(3, 1), (3, 5), (3, 4, 2, 3)]))
def test_unit_gives_each_row_a_length_of_one_at_any_scale(exponent, shape):
    d = np.random.default_rng(0).normal(size=shape)
    d[0] = 0
    found = adversarial.unit(tf.constant(d * 10.0**exponent, tf.float32)).numpy().reshape(3, -1)
    rows = d.reshape(3, -1)[1:]
    assert_array_equal(found[0], 0)
    assert_allclose(found[1:], rows / np.linalg.norm(rows, axis=1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("probe_noise", ["shared", "fresh"])
def test_the_models_direction_changes_its_output_more_than_a_random_one(probe_noise):
    model = tiny.network("lvac", (40,), probe_noise=probe_noise)
    reference = model.encoder.run(tiny.batch((40,)).unlabelled, Noise.at(0))

    def divergence(d):
        perturbed = model.encoder.resume(reference, 0, 0.05 * d, probe=True)
        return float(costs.divergence(reference.logits, perturbed.logits))

    found = model.direction(reference, 0, Noise.at(1))
    assert_allclose(np.linalg.norm(found, axis=1), 1, rtol=1e-5)
    assert divergence(found) > 3 * divergence(adversarial.unit(Noise.at(2).normal((8, 40))))


def test_a_fresh_probe_climbs_a_pass_with_its_own_noise_and_moments():
    model, noise = tiny.network("vat", (40,), probe_noise="fresh"), Noise.at(1)
    x = tf.constant(tiny.batch((40,)).unlabelled)
    reference = model.encoder.run(x, Noise.at(0))
    with tf.GradientTape() as tape:
        tape.watch(x)
        cost = costs.divergence(reference.logits, model.encoder.run(x, noise["probe"]).logits)
    assert cosines(model.direction(reference, 0, noise), tape.gradient(cost, x)).min() > 0.9999


def test_k_counts_a_fresh_probe_as_its_first_iteration():
    def direction(k, probe_noise):
        model = tiny.network("vat", (40,), probe_noise=probe_noise, power_iterations=k)
        reference = model.encoder.run(tiny.batch((40,)).unlabelled, Noise.at(0))
        return model.direction(reference, 0, Noise.at(1))

    assert_array_equal(direction(0, "fresh"), direction(0, "shared"))
    converged = direction(30, "shared")
    assert cosines(direction(30, "fresh"), converged).min() > 0.99
    assert cosines(direction(1, "fresh"), converged).min() < 0.9


def test_a_probe_replays_its_pass_and_keeps_rows_apart():
    encoder = tiny.network().encoder
    record = encoder.run(tiny.batch().unlabelled, Noise.at(0))
    for layer in range(encoder.top):
        r = np.zeros(record.z[layer].shape, "f4")
        assert_allclose(encoder.resume(record, layer, r).logits, record.logits, atol=1e-6)
        r[0] = 1
        logits = encoder.resume(record, layer, r, probe=True).logits
        assert_allclose(logits[1:], record.logits[1:], atol=1e-6)
        assert not np.allclose(logits[0], record.logits[0], atol=1e-3)


def test_the_universal_step_climbs_the_loss_within_its_bound():
    model, batch = tiny.network("supervised", universal_epsilon=0.05), tiny.batch()
    model.encoder.trainable = False
    model.compile(keras.optimizers.Adam(0.02))

    def loss():
        return float(model.objective(batch, Noise.at(0))[0]["classification"])

    before = loss()  # batch normalisation would hide a step that every row shared
    for _ in range(6):
        model.train_step(batch)
    assert np.abs(model.universal.step.numpy()).max() == pytest.approx(0.05)
    assert loss() > before + 0.01
