"""Each layer on its own: what it computes, and that it can be saved."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tf_ssl import layers
from tf_ssl.layers.perturbations import UniversalPerturbation, shift_and_flip
from tf_ssl.layers.whitening import Zca
from tf_ssl.noise import Noise

PICTURE = (5, 7, 2)


def encoder():
    built = layers.Encoder([layers.NoisyConv2D(2), layers.NoisyDense(3, slope=1)], sigma=0.2)
    built.build((None, *PICTURE))
    return built


def normals(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("f4")


# How to make each, and the shapes of its inputs.
LAYERS = {
    "NoisyDense": (lambda: layers.NoisyDense(4, sigma=0.1, slope=0.3, scale=True), [PICTURE]),
    "NoisyConv2D": (lambda: layers.NoisyConv2D(3, size=2, padding=1, stride=2), [PICTURE]),
    "NoisyMaxPool": (layers.NoisyMaxPool, [PICTURE]),
    "NoisyGlobalPool": (layers.NoisyGlobalPool, [PICTURE]),
    "Encoder": (encoder, [PICTURE]),
    "Decoder": (lambda: layers.Decoder(encoder(), 1, "amlp"), [PICTURE, (3, 5, 2), (3,), (3,)]),
    "VanillaCombinator": (layers.VanillaCombinator, [(4,), (4,)]),
    "MlpCombinator": (lambda: layers.MlpCombinator((2, 2), augmented=True), [PICTURE, PICTURE]),
    "UniversalPerturbation": (lambda: UniversalPerturbation(0.1), [PICTURE]),
    "Zca": (Zca, [PICTURE]),
}


def test_no_public_layer_is_left_out_below():
    assert set(layers.__all__) - set(LAYERS) == {"NoisyLayer", "Regulariser", "Pass", "Step"}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_saved_and_loaded_inside_a_plain_keras_model(name, tmp_path):
    make, shapes = LAYERS[name]
    inputs, x = [keras.Input(s) for s in shapes], [normals(6, *s, seed=len(s)) for s in shapes]
    inputs, x = (inputs, x) if len(shapes) > 1 else (inputs[0], x[0])
    model = tiny.scramble(keras.Model(inputs, make()(inputs)))
    model(x, training=True)  # moves any running moments
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert tiny.same_weights(loaded, model)
    tf.nest.map_structure(assert_array_equal, loaded(x), model(x))
    assert tf.nest.map_structure(lambda t: t.shape[1:], model(x)) == tf.nest.map_structure(
        lambda t: t.shape[1:], model.output
    )


@pytest.mark.parametrize("name", [name for name in LAYERS if name.startswith("Noisy")])
def test_freezing_a_layer_keeps_its_output(name):
    layer, x, inputs = LAYERS[name][0](), 3 * normals(6, *PICTURE) + 1, keras.Input(PICTURE)
    layer(x, training=True)
    tiny.scramble(layer)
    assert_allclose(keras.Model(inputs, layer.freeze(inputs))(x), layer(x), atol=1e-4)


def test_a_noisy_layer_is_noisy_in_training_only():
    layer, x = layers.NoisyDense(50, sigma=0.5, slope=1), normals(200, 8)
    first, second = layer(x, training=True), layer(x, training=True)
    clean = layer(x).numpy()
    assert_array_equal(clean, layer(x))
    assert_allclose([clean.mean(0), clean.std(0) - 1], 0, atol=1e-4)
    assert np.std(first - clean) == pytest.approx(0.5, rel=0.05)
    assert np.std(first - second) == pytest.approx(0.5 * 2**0.5, rel=0.05)


def test_running_moments_are_a_debiased_average_with_decay_099():
    layer, batches = layers.NoisyDense(3), [normals(9, 4, seed=n) * n + n for n in (1, 2, 3)]
    for x in batches:
        layer(x, training=True)
    products = np.array(batches) @ layer.kernel.numpy()
    for found, each in zip(layer.moving_moments, (products.mean(1), products.var(1)), strict=True):
        assert_allclose(found, np.average(each, 0, weights=[0.99**2, 0.99, 1]), rtol=1e-3)


def test_a_unit_that_never_varies_stays_finite():
    layer, x, inputs = layers.NoisyDense(3), np.zeros((4, 2), "f4"), keras.Input((2,))
    layer(x, training=True)
    assert_array_equal(layer(x), 0)
    assert_array_equal(keras.Model(inputs, layer.freeze(inputs))(x), 0)


def test_the_vanilla_combinator_starts_as_the_thesis_says():
    combinator = layers.VanillaCombinator()
    assert_array_equal(combinator([normals(5, 2), normals(5, 2, seed=1)]), 0)
    assert_array_equal(combinator.get_weights()[0].T, [[0, 1, 0, 0, 0, 0, 1, 0, 0, 0]] * 2)


@pytest.mark.parametrize("kind", ["vanilla", "mlp", "amlp"])
def test_a_combinator_learns_to_denoise(kind):
    """z is u plus a part of variance 1, seen through noise of variance 1: the best error is 0.5."""
    keras.utils.set_random_seed(0)
    u, own, noise = normals(3, 1000, 4)
    combinator, optimizer = layers.combinators.combinator(kind), keras.optimizers.Adam(0.03)
    combinator([u, u])

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            error = tf.reduce_mean((combinator([u + own + noise, u]) - u - own) ** 2)
        optimizer.apply(tape.gradient(error, combinator.weights), combinator.weights)
        return error

    assert [float(step()) for _ in range(150)][-1] == pytest.approx(0.5, abs=0.05)


@settings(max_examples=10)
@given(st.integers(0, 2), st.booleans(), st.integers(0, 1000))
def test_augmentation_gives_every_reflected_shift_and_nothing_else(shift, flip, seed):
    picture = np.arange(70, dtype="f4").reshape(PICTURE)
    padded = np.pad(picture, [(shift, shift), (shift, shift), (0, 0)], "reflect")
    allowed = {
        side[i : i + 5, j : j + 7].tobytes()
        for side in ([padded, padded[:, ::-1]] if flip else [padded])
        for i, j in np.ndindex(2 * shift + 1, 2 * shift + 1)
    }
    moved = shift_and_flip(tf.constant([picture] * 800), shift, flip, Noise.at(seed))
    assert {one.tobytes() for one in moved.numpy()} == allowed


def test_a_shift_may_be_wider_than_the_picture():
    moved = shift_and_flip(tf.ones((50, 1, 2, 1)), 5, False, Noise.at(0))
    assert_array_equal(moved, np.ones((50, 1, 2, 1)))


def test_zca_whitens_and_ignores_brightness_and_contrast():
    x = (normals(3000, 12) @ (np.eye(12) + 0.15 * normals(12, 12)).astype("f4")).reshape(
        -1, 2, 2, 3
    )
    layer, inputs = Zca(), keras.Input((2, 2, 3))
    layer.build(x.shape)
    layer.adapt(x)
    white = layer(x).numpy()
    # Removing each picture's mean leaves one direction with no variance.
    assert_allclose(np.cov(white.reshape(-1, 12).T), np.eye(12) - 1 / 12, atol=0.01)
    assert_allclose(white.mean(axis=0), 0, atol=1e-3)
    assert_allclose(layer(3 * x + 2), white, atol=1e-3)
    assert_allclose(keras.Model(inputs, layer.freeze(inputs))(x), white, atol=1e-4)
    assert np.isfinite(layer(np.ones_like(x[:1]))).all()
