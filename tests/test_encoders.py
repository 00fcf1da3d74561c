"""Convolutional encoders, a user's own encoder, and the options that change what they are fed."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tf_ssl import Config, InputError, Run, train
from tf_ssl.layers.architectures import build_encoder
from tf_ssl.layers.backbone import Backbone
from tf_ssl.layers.convolution import NoisyConv2D
from tf_ssl.noise import Noise
from tf_ssl.training import callbacks


def trained(tmp_path, model, shape=(8, 8, 1), **settings):
    """The model that a short run trains, having checked that its folder predicts the same."""
    watch, (x, y) = tiny.Watch(), tiny.pictures(12, shape)
    run = train(tiny.settings(model, **settings), (x, y), tmp_path / "run", callbacks=[watch])
    stored = Run.open(run.folder).predict_proba(x)
    assert_allclose(stored, watch.model(x), atol=1e-3, equal_nan=False)
    return watch.model


def test_the_published_encoders_have_their_published_shapes():
    def shapes(name, picture):
        encoder = build_encoder(Config(model="gamma", encoder=name), picture, 10)
        return [tuple(shape[2:]) for shape in encoder.shapes[1:] if len(shape) == 4]

    assert shapes("conv-small", (28, 28, 1)) == [
        *[(32, 32), (16, 32), (14, 64), (16, 64), (8, 64), (6, 128), (6, 10)]
    ]
    assert shapes("conv-large", (32, 32, 3)) == [
        *[(30, 96), (32, 96), (34, 96), (17, 96), (15, 192), (17, 192), (15, 192), (7, 192)],
        *[(5, 192), (5, 192), (5, 10)],
    ]


@pytest.mark.parametrize("encoder", ["conv-small", "conv-large"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 13, 4), (11, 6, 3)], ids=str)
def test_the_decoder_mirrors_any_picture_size(encoder, shape):
    model = tiny.network("ladder", shape, encoder=encoder)
    corrupted = model.encoder.run(tiny.batch(shape).unlabelled, Noise.at(0))
    estimates = model.decoder.denoise(corrupted)
    assert [estimates[n].shape for n in sorted(estimates)] == [z.shape for z in corrupted.z]
    assert corrupted.logits.shape == (8, tiny.CLASSES)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("lvan", {"encoder": "conv-small", "combinator": "mlp", "precision": "bfloat16"}),
        ("vat", {"encoder": "conv-large", "zca": True, "shift": 1, "flip": True, "entropy": 1}),
    ],
    ids=["conv-small", "conv-large"],
)
def test_odd_colour_pictures_train_and_are_stored(model, settings, tmp_path):
    trained(tmp_path, model, (9, 7, 3), **settings)


def test_whitening_and_a_universal_step_resume_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)
    call = tiny.settings("supervised", zca=True, shift=1, universal_epsilon=0.1), tiny.pictures()
    with pytest.raises(KeyboardInterrupt):
        train(*call, tmp_path, callbacks=[tiny.Interrupt()])
    assert tiny.same_weights(train(*call, tmp_path).model, train(*call).model)


@pytest.mark.parametrize("setting", [{"encoder": "conv-small"}, {"zca": True}, {"shift": 1}])
def test_settings_for_pictures_are_refused_on_flat_rows(setting):
    with pytest.raises(InputError, match="pictures, and these rows are flat"):
        tiny.network(**setting)


def test_bfloat16_is_near_float32_and_keeps_its_state_in_float32():
    full, half = (tiny.network("lvac-lw", precision=name) for name in ("float32", "bfloat16"))
    expected, found = (
        {k: float(v) for k, v in model.objective(tiny.batch(), Noise.at(0))[0].items()}
        for model in (tiny.scramble(full), tiny.scramble(half))
    )
    assert found != expected and found == pytest.approx(expected, rel=0.05)
    assert {weight.dtype for weight in half.weights} == {"float32", "int64"}


@pytest.fixture
def own(tmp_path):
    """A network whose first two layers are pretrained and frozen."""
    keras.utils.set_random_seed(0)
    inputs = keras.Input((8, 8, 1))
    h = keras.layers.Conv2D(2, 3, name="frozen", trainable=False)(inputs)
    h = keras.layers.BatchNormalization(name="frozen_norm", trainable=False)(h)
    h = keras.layers.Conv2D(3, 3, activation="relu", name="free")(keras.layers.MaxPool2D(2, 1)(h))
    h = keras.layers.BatchNormalization(name="free_norm")(h)
    network = keras.Model(inputs, keras.layers.Dropout(0.5)(h))
    network.save(tmp_path / "own.keras")
    return network, str(tmp_path / "own.keras")


def test_a_probe_reuses_dropout_masks_and_leaves_batch_statistics_alone(own):
    model = tiny.network("vat", (8, 8, 1), encoder=own[1], hidden_noise=0, at_epsilon=1)
    batch, before = tiny.batch((8, 8, 1)), [v.numpy() for v in model.variables]
    record = model.encoder.run(batch.unlabelled, Noise.at(0))
    replayed = model.encoder.resume(record, 0, tf.zeros_like(record.z[0]), probe=True)
    assert_allclose(replayed.logits, record.logits, atol=1e-6)
    # Dropout is the only noise here, so other draws must mean other masks.
    assert not np.allclose(model.encoder.run(batch.unlabelled, Noise.at(1)).logits, record.logits)
    model.objective(batch, Noise.at(0))
    for old, variable in zip(before, model.variables, strict=True):
        assert_array_equal(old, variable.numpy())


@pytest.mark.parametrize(("model", "compiled"), [("at", False), ("gamma", False), ("vat", True)])
def test_an_own_encoder_trains_all_but_its_frozen_layers(model, compiled, own, tmp_path):
    original, path = own
    network = trained(tmp_path, model, encoder=path, compiled=compiled).encoder.rungs[0].network
    for name in ("frozen", "frozen_norm"):
        assert tiny.same_weights(network.get_layer(name), original.get_layer(name))
    for name in ("free", "free_norm"):
        weights = (each.get_layer(name).get_weights() for each in (network, original))
        assert not any(map(np.array_equal, *weights, strict=True))


def test_a_wholly_frozen_encoder_trains_only_the_layers_above_it(own, tmp_path):
    original, path = own
    original.trainable = False
    original.save(path)
    assert tiny.same_weights(
        trained(tmp_path, "vat", encoder=path).encoder.rungs[0].network, original
    )


def test_an_own_encoder_that_resizes_trains_or_says_why_not(tmp_path):
    """Pretrained networks often do, and TensorFlow differentiates that only once."""
    path, resizing = str(tmp_path / "own.keras"), keras.layers.Resizing(12, 12)
    keras.Sequential([keras.Input((8, 8, 1)), resizing, keras.layers.Conv2D(1, 9)]).save(path)
    trained(tmp_path, "supervised", encoder=path)
    with pytest.raises(InputError, match="resize the pictures beforehand"):
        train(tiny.settings("vat", encoder=path, compiled=True), tiny.pictures())


def test_a_feature_that_was_dead_in_training_does_not_swamp_a_new_row():
    layer = Backbone(keras.Sequential([keras.layers.ReLU()]))
    layer(np.array([[1, -1], [3, -1]], "f4"), training=True)
    assert np.abs(layer(np.array([[2, 0.1]], "f4"))).max() < 10


def test_an_own_encoder_resumes_exactly(own, tmp_path, monkeypatch):
    monkeypatch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)
    call, out = (tiny.settings("gamma", encoder=own[1]), tiny.pictures()), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        train(*call, out, callbacks=[tiny.Interrupt()])
    assert tiny.same_weights(train(*call, out).model, train(*call).model)


def test_an_unusable_encoder_is_refused(own, tmp_path):
    (tmp_path / "damaged.keras").write_text("not a model")
    inputs = keras.Input((8, 8, 1))
    keras.Model(inputs, [inputs + 1, inputs + 2]).save(tmp_path / "two.keras")
    for model, shape, path, message in [
        ("ladder", (8, 8, 1), own[1], "Use supervised, at, vat, gamma"),
        ("vat", (9, 9, 3), own[1], r"rows of shape \(9, 9, 3\)"),
        ("vat", (8, 8, 1), tmp_path / "damaged.keras", "damaged.keras"),
        ("vat", (8, 8, 1), tmp_path / "absent.keras", "absent.keras"),
        ("vat", (8, 8, 1), tmp_path / "two.keras", "one output"),
    ]:
        with pytest.raises(InputError, match=message):
            tiny.network(model, shape, encoder=str(path))


@given(
    channels=st.sampled_from([1, 3, 6]),
    size=st.integers(1, 5),
    padding=st.integers(0, 5),
    stride=st.integers(1, 2),
)
@example(channels=3, size=5, padding=4, stride=1)
@example(channels=6, size=3, padding=2, stride=1)
@example(channels=6, size=5, padding=3, stride=1)
def test_every_form_of_a_convolution_has_the_plain_values_and_gradients(
    channels, size, padding, stride
):
    rng = np.random.default_rng(0)
    x = tf.constant(rng.normal(size=(2, 5, 8, channels)), tf.float32)
    layer = NoisyConv2D(4, size, padding, stride)
    layer.build(x.shape)
    kernel = layer.kernel.value
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        padded = tf.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
        ours, plain = layer.project(x), tf.nn.conv2d(padded, kernel, stride, "VALID")
    assert_allclose(ours, plain, atol=1e-4)
    above = tf.constant(rng.normal(size=plain.shape), tf.float32)
    for source in (x, kernel):
        got, expected = (tape.gradient(y, source, above) for y in (ours, plain))
        assert_allclose(got, expected, atol=1e-4)
