"""The models as plain Keras: compile, fit, callbacks, evaluate, predict, save."""

import random
import resource

import keras
import numpy as np
import pytest
import tiny
from numpy.testing import assert_allclose, assert_array_equal

from tf_ssl import InputError
from tf_ssl.noise import Noise

RNG = np.random.default_rng(0)
LABELS = np.arange(30) % 3
X = RNG.normal(size=(30, 6)) + 3 * np.eye(3, 6)[LABELS]
Y = np.where(np.arange(30) < 12, LABELS, -1)


def compiled(name="supervised", optimizer=None, **settings):
    model = tiny.network(name, widths=[8], unlabelled_batch=15, **settings)
    model.compile(optimizer)
    return model


def test_fit_learns_with_the_users_callbacks_and_validation_data(tmp_path):
    model = compiled("gamma", "adam", compiled=True)
    model.optimizer.learning_rate = 0.03
    best = keras.callbacks.ModelCheckpoint(
        tmp_path / "best.keras", "val_error", save_best_only=True, mode="min"
    )
    stop = keras.callbacks.EarlyStopping(
        "val_error", patience=8, mode="min", restore_best_weights=True
    )
    options = {"validation_data": (X, LABELS), "callbacks": [best, stop], "verbose": 0}
    history = model.fit(X, Y, epochs=100, **options).history

    assert set(history) == {"loss", "classification", "denoising", "val_loss", "val_error"}
    assert_allclose(history["loss"], np.add(history["classification"], history["denoising"]), 1e-5)
    assert len(history["loss"]) < 100 and min(history["val_error"]) <= 20
    error = 100 * np.mean(model.predict(X, verbose=0).argmax(axis=1) != LABELS)
    assert error == pytest.approx(min(history["val_error"]))
    assert_array_equal(keras.saving.load_model(tmp_path / "best.keras")(X), model(X))


def test_evaluate_scores_the_labelled_rows_only():
    model = compiled()
    model.fit(X, Y, verbose=0)
    p = model.predict(X, verbose=0)[:12]
    loss, error = -np.log(p[np.arange(12), Y[:12]]).mean(), 100 * np.mean(p.argmax(1) != Y[:12])
    scores = model.evaluate(X, Y, batch_size=7, verbose=0, return_dict=True)
    assert scores == pytest.approx({"loss": loss, "error": error}, rel=1e-4)
    assert model.evaluate(X, Y, verbose=0) == pytest.approx([loss, error], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lvan", {"combinator": "amlp", "universal_epsilon": 0.1, "steps": 4}),
        ("temporal-ensembling", {"rows": 30}),
    ],
    ids=["lvan", "temporal-ensembling"],
)
def test_a_saved_model_trains_on_as_if_it_had_not_stopped(name, settings, tmp_path):
    model = compiled(name, seed=3, **settings)
    model.fit(X, Y, verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.config.to_dict() == model.config.to_dict()
    for each in (model, loaded):
        each.fit(X, Y, verbose=0)
    assert tiny.same_weights(loaded, model)


def test_the_seed_alone_fixes_the_weights_and_the_callers_generator_is_kept():
    state = random.getstate()
    first = tiny.network(seed=1)
    assert random.getstate() == state
    random.random()
    assert tiny.same_weights(first, tiny.network(seed=1))
    kernels = [model.encoder.rungs[0].kernel.numpy() for model in (first, tiny.network(seed=2))]
    assert not np.allclose(*kernels)


def test_every_step_gets_new_noise():
    model, losses = compiled(optimizer=keras.optimizers.SGD(0.0)), set()
    for _ in range(3):
        model.reset_metrics()
        losses.add(float(model.train_step(tiny.batch())["loss"]))
    assert len(losses) == 3


def test_the_default_optimiser_takes_the_steps_of_keras_adam():
    ours = tiny.network(learning_rate=0.1, beta_1=0.5).new_optimizer()
    stock = keras.optimizers.Adam.from_config(ours.get_config())
    weights = [keras.Variable(np.ones(4, "f4")) for _ in range(2)]
    for gradient in np.random.default_rng(0).normal(size=(5, 4)) * [
        1,
        1e-8,
        1e4,
        0,
    ]:  # the second is as small as ε
        for optimizer, weight in zip((ours, stock), weights, strict=True):
            optimizer.apply([keras.ops.cast(gradient, "float32")], [weight])
    assert_allclose(weights[0].numpy(), weights[1].numpy(), atol=1e-5)
    assert np.abs(weights[0].numpy()[:3] - 1).min() > 1e-3


def test_large_buffers_are_reused_instead_of_faulted_in_again():
    def page_faults():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        keras.ops.ones((4096, 4096))  # past the size that the C library would keep
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    assert min(page_faults() for _ in range(3)) < 16


def test_the_rate_is_constant_and_then_falls_linearly_to_zero():
    """§5.3: 200 epochs at 0.002, then 50 of linear decay."""
    optimizer, rates = compiled(steps=250).optimizer, []
    for step in (0, 200, 225, 250):
        optimizer.iterations.assign(step)
        rates.append(float(optimizer.learning_rate))
    assert rates == pytest.approx([0.002, 0.002, 0.001, 0])


def test_the_pi_model_compares_two_noisy_passes_with_a_rising_weight():
    model, batch, noise = compiled("pi", steps=100, ramp_up=0.5), tiny.batch(), Noise.at(0)
    first, second = (
        keras.ops.softmax(model.encoder.run(batch.unlabelled, noise[name]).logits)
        for name in ("U", "regulariser")
    )
    for step, ramp in ((0, np.exp(-5)), (25, np.exp(-5 / 4)), (50, 1), (99, 1)):
        model.optimizer.iterations.assign(step)
        expected = model.config.regulariser_weight * ramp * np.mean((first - second) ** 2)
        assert float(model.objective(batch, noise)[0]["regulariser"]) == pytest.approx(
            expected, 1e-4
        )


def test_the_virtual_adversarial_cost_rises_with_the_ramp():
    model, batch, noise = compiled("lvac-lw", steps=100, ramp_up=0.5), tiny.batch(), Noise.at(0)
    whole = compiled("lvac-lw", steps=100).objective(batch, noise)[0]
    assert float(whole["virtual_adversarial"]) > 0
    for step, ramp in ((0, np.exp(-5)), (25, np.exp(-5 / 4)), (50, 1)):
        model.optimizer.iterations.assign(step)
        for name, term in model.objective(batch, noise)[0].items():
            share = ramp if name == "virtual_adversarial" else 1
            assert float(term) == pytest.approx(share * float(whole[name]), 1e-4)


def test_temporal_ensembling_aims_at_the_debiased_average_of_earlier_predictions():
    model, batch = compiled("temporal-ensembling", rows=8, regulariser_weight=1), tiny.batch()
    p, found = [], []
    for noise in map(Noise.at, range(3)):
        p.append(keras.ops.softmax(model.encoder.run(batch.unlabelled, noise["U"]).logits))
        found.append(float(model.objective(batch, noise)[0]["regulariser"]))
    targets = [p[0], p[0], (0.6 * p[0] + p[1]) / 1.6]
    assert found == pytest.approx(np.mean((np.array(targets) - p) ** 2, axis=(1, 2)), rel=1e-4)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.full(30, -1), {}, "Label at least"),
        (Y[:5], {}, "per row"),
        (Y + 1, {}, "below 3"),
        (np.eye(3)[LABELS], {}, "class number"),
        (Y, {"class_weight": {0: 1}}, "class_weight"),
    ],
    ids=["no labels", "too few", "too high", "one-hot", "weights"],
)
def test_fit_refuses_what_it_cannot_use(y, options, message):
    with pytest.raises(InputError, match=message):
        compiled().fit(X, y, **options)
