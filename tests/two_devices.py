"""Mirroring. test_devices.py gives this its own process, since devices are split at the start."""

import numpy as np
import pytest
import tensorflow as tf
import tiny
from numpy.testing import assert_allclose

from tf_ssl import Config, InputError, Run, train
from tf_ssl.models import replicas
from tf_ssl.noise import Noise
from tf_ssl.settings.methods import METHODS
from tf_ssl.training import callbacks, devices

tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
STRATEGY = devices.strategy({"strategy": "mirrored"})


def mirrored(name, **changes):
    return tiny.settings(name, strategy="mirrored", **changes)


def test_the_first_line_counts_the_devices():
    assert devices.describe(Config(strategy="mirrored")).startswith("2 devices, mirrored: the CPU")


@pytest.mark.parametrize(("name", "compiled"), [("lvan-lw", False), ("ladder", True)])
def test_a_mirrored_gradient_is_the_mean_of_the_shares_on_one_device(name, compiled):
    alone = tiny.scramble(tiny.network(name, widths=[5], lambda_0=1.0))
    with STRATEGY.scope():
        model = tiny.network(name, widths=[5], lambda_0=1.0, compiled=compiled)
        model.compile(tf.keras.optimizers.SGD(1.0))  # so that the step is the gradient
    model.set_weights(alone.get_weights())
    shares = [tiny.batch(seed=replica) for replica in (0, 1)]
    with tf.GradientTape() as tape:
        terms = [alone.objective(shares[n], Noise.at(0, 0, n))[0] for n in (0, 1)]
        loss = tf.add_n([term for each in terms for term in each.values()]) / 2
    expected = tape.gradient(loss, alone.trainable_weights, unconnected_gradients="zero")

    batch = STRATEGY.experimental_distribute_values_from_function(
        lambda context: shares[context.replica_id_in_sync_group]
    )
    model.make_train_function()
    assert_allclose(model.train_function(iter([batch]))["loss"], loss, rtol=1e-5)
    weights = zip(alone.trainable_weights, model.trainable_weights, expected, strict=True)
    for before, after, gradient in weights:
        assert_allclose(before.numpy() - after.numpy(), gradient, rtol=1e-3, atol=1e-5)


def test_replicas_draw_different_noise_and_split_the_single_batch():
    with STRATEGY.scope():
        model = tiny.network()
        model.compile()
    first, second = STRATEGY.run(lambda: model.step_noise().normal((50,))).values
    assert not np.isin(first, second).any()

    (x, y), config = tiny.pictures(), Config(**tiny.settings())
    whole = next(iter(replicas.feed(tf.distribute.get_strategy(), x, y, config, 3)))
    split = next(iter(replicas.feed(STRATEGY, x, y, config, 3)))
    for expected, shares in zip(whole, split, strict=True):
        assert np.array_equal(expected, np.concatenate(shares.values))


@pytest.mark.parametrize("name", METHODS)
def test_every_model_trains_and_its_copies_stay_equal(name):
    start, watch = [], tiny.Watch()
    watch.on_train_begin = lambda logs: start.extend(w.numpy() for w in watch.model.weights)
    steps = 2 if name in ("sdae", "vae-disl") else 1  # one for each phase
    settings = mirrored(name, epochs=1, unlabelled_batch=24 // steps)
    run = train(settings, tiny.pictures(), callbacks=[watch], verbose=False)
    assert run.metrics["steps"] == steps and np.isfinite(run.history[0]["loss"])
    assert not all(map(np.array_equal, start, watch.model.get_weights(), strict=True))
    for weight in watch.model.weights:
        # Keras's own batch norm, in the generators, keeps running moments for each replica.
        if "batch_normalization" not in weight.path or weight.trainable:
            assert np.array_equal(*weight.value.values), weight.path


def test_a_mirrored_run_resumes_exactly_and_predicts_on_one_device(tmp_path, monkeypatch):
    monkeypatch.setattr(callbacks, "STEPS_BETWEEN_SAVES", 1)
    call, watch = (mirrored("temporal-ensembling"), tiny.pictures()), tiny.Watch()
    expected = train(*call, callbacks=[watch], verbose=False)
    assert watch.model.regulariser.ensemble.numpy().any(axis=1).all()  # both replicas' rows
    with pytest.raises(KeyboardInterrupt):
        train(*call, tmp_path, callbacks=[tiny.Interrupt()], verbose=False)
    with pytest.raises(InputError, match="unfinished run with strategy 'mirrored'"):
        train(tiny.settings("temporal-ensembling"), call[1], tmp_path)
    assert tiny.same_weights(train(*call, tmp_path, verbose=False).model, expected.model)

    x, _ = tiny.pictures(seed=1)
    assert_allclose(Run.open(tmp_path).predict_proba(x), watch.model(x), atol=1e-4)


def test_a_single_run_predicts_on_two_devices(tmp_path):
    x, y = tiny.pictures()
    expected = train(tiny.settings("supervised"), (x, y), tmp_path, verbose=False).predict_proba(x)
    with STRATEGY.scope():
        model = Run.open(tmp_path).model
    assert_allclose(model.predict(x, verbose=0), expected, atol=1e-5)


def test_plain_keras_fits_and_evaluates_inside_the_scope():
    x, y = tiny.pictures()
    y[12:14] = 0  # one replica gets twelve labels, and the other two
    with STRATEGY.scope():
        model = tiny.network("supervised", (8, 8, 1))
        with pytest.raises(InputError, match="steps_per_execution"):
            model.compile(steps_per_execution=2)
        model.compile()
        model.fit(x, y, verbose=0)
    p = model(x[:14]).numpy()
    expected = [-np.log(p[range(14), y[:14]]).mean(), 100 * np.mean(p.argmax(1) != y[:14])]
    assert_allclose(model.evaluate(x, y, batch_size=24, verbose=0), expected, rtol=1e-4)


def test_a_batch_too_small_to_split_is_refused():
    with pytest.raises(InputError, match="3 labelled rows is too small to split between 2"):
        train(mirrored("supervised", labelled_batch=3), tiny.pictures(), verbose=False)


def test_one_accelerator_gets_its_batches_ahead_of_the_step(monkeypatch):
    """The second CPU device stands in for a GPU."""
    (x, y), config = tiny.pictures(), Config(**tiny.settings("supervised"))
    expected = train(config, (x, y), verbose=False)
    second = tf.config.list_logical_devices("CPU")[1:]
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: second)
    batch = next(iter(replicas.feed(tf.distribute.get_strategy(), x, y, config, 0)))
    assert batch.unlabelled.device.endswith("CPU:1")
    assert tiny.same_weights(train(config, (x, y), verbose=False).model, expected.model)
