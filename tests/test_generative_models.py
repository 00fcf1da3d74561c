"""The slides' models: their costs, and which weights each cost may change."""

import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import given
from hypothesis import strategies as st
from keras.optimizers import SGD
from scipy import stats
from scipy.special import expit, softmax
from sklearn.datasets import load_digits

import tf_ssl
from tf_ssl import InputError
from tf_ssl.data import sources
from tf_ssl.models import generative_costs as costs
from tf_ssl.noise import Noise

seeds = st.integers(0, 2**16)


def normal(seed, *shape, sigma=1.0):
    return np.random.default_rng(seed).normal(0, sigma, shape).astype("float32")


@given(seeds, st.integers(2, 12), st.floats(0.1, 5))
def test_k_plus_1_losses_equal_an_explicit_softmax(seed, classes, sigma):
    real, fake = normal(seed, 2, 6, classes, sigma=sigma)
    p_real, p_fake = (softmax(np.c_[a.astype(float), np.zeros(6)], axis=1) for a in (real, fake))
    explicit = -np.log(p_real[:, :-1].sum(axis=1)).mean() - np.log(p_fake[:, -1]).mean()
    ours = costs.discriminator(costs.realness(real), costs.realness(fake))
    assert float(ours) == pytest.approx(explicit, abs=1e-5)


def test_the_ssgan_objective_is_the_slides():
    model = tiny.network("ssgan", noise=0, hidden_noise=0, generator_widths=[4])
    pair, batch, noise = tiny.scramble(model.members[0]), tiny.batch(), Noise.at(0)
    terms = pair.discriminator_terms(batch.labelled, batch.labels, batch.unlabelled, noise)

    def p(x):  # over K + 1 classes
        return softmax(np.c_[pair.discriminator.run(x)[0], np.zeros(len(x))], axis=1)

    s, u, fake = p(batch.labelled), p(batch.unlabelled), p(pair.generator.run(8, noise["z"]))
    supervised = -np.log(s[np.arange(6), batch.labels] / s[:, :-1].sum(axis=1)).mean()
    unsupervised = -np.log(1 - u[:, -1]).mean() - np.log(fake[:, -1]).mean()
    assert float(terms["classification"]) == pytest.approx(supervised, abs=1e-5)
    assert float(terms["discriminator"]) == pytest.approx(unsupervised / 2, abs=1e-5)


@given(seeds)
def test_the_closed_form_kl_matches_monte_carlo(seed):
    mean, log_variance = normal(seed, 2, 1, 4)
    q = stats.norm(mean[0], np.exp(log_variance[0] / 2))
    z = q.rvs((20_000, 4), random_state=seed)
    draws = (q.logpdf(z) - stats.norm.logpdf(z)).sum(axis=1)
    assert float(costs.prior(mean, log_variance)) == pytest.approx(
        draws.mean(), abs=5 * stats.sem(draws)
    )


@given(seeds)
def test_the_other_costs_match_their_definitions(seed):
    a, b = normal(seed, 2, 5, 3)
    x, d = expit(a), expit(b)
    same = np.testing.assert_allclose
    bernoulli = -(x * np.log(d) + (1 - x) * np.log(1 - d)).sum(axis=1)
    same(costs.surprise(x, b, "bernoulli", True), bernoulli, 1e-4)
    same(costs.surprise(x, b, "gaussian", True), np.square(x - d).sum(axis=1) / 2, 1e-4)
    same(costs.surprise(a, b, "bernoulli", False), np.square(a - b).sum(axis=1) / 2, 1e-4)
    same(costs.generator(b, "minimax"), np.log(1 - d).mean(), 1e-4)
    same(costs.generator(b, "non-saturating"), -np.log(d).mean(), 1e-4)
    same(costs.feature_matching(a, b), np.square(a.mean(0) - b.mean(0)).mean(), 1e-4)
    same(costs.similarity(9 * a, 9 * b), np.square(a - b).sum(1).mean() / a.var(0).mean() / 2, 1e-3)


def networks_of(model):
    if model.config.model == "ssgan":
        return {name: getattr(model.members[0], name) for name in ("discriminator", "generator")}
    names = ("encoder", "generator", "discriminator", "sparring_partner")
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def moved_by_a_step(model, networks, step=0):
    """With plain gradient descent, only weights that get a gradient move."""
    model.compile(SGD(0.1))
    model.optimizer.iterations.assign(step)
    before = {name: [w.numpy() for w in net.trainable_weights] for name, net in networks.items()}
    model.train_step(tiny.batch())
    assert int(model.optimizer.iterations) == step + 1
    return {
        name
        for name, net in networks.items()
        if not all(map(np.array_equal, before[name], net.trainable_weights, strict=True))
    }


@pytest.mark.parametrize(
    ("name", "step", "reach"),
    [
        ("gan", 0, {"discriminator": {"discriminator"}, "generator": {"generator"}}),
        ("ssgan", 0, {"discriminator": {"discriminator"}, "feature_matching": {"generator"}}),
        ("vae", 0, {"prior": {"encoder"}, "surprise": {"encoder", "generator"}}),
        ("vae-disl", 4, {"discriminator": {"discriminator"}, "generator": {"sparring_partner"}}),
        ("vae-disl", 5, {"prior": {"encoder"}, "similarity": {"encoder", "generator"}}),
        (
            "vae-gan",
            0,
            {
                "prior": {"encoder"},
                "similarity": {"encoder", "generator"},
                "generator": {"generator"},
                "discriminator": {"discriminator"},
            },
        ),
    ],
)
def test_each_loss_changes_only_the_weights_that_it_should(name, step, reach, monkeypatch):
    small = {"generator_widths": [4]} if name == "ssgan" else {}
    model = tiny.network(name, steps=10, widths=[5], **small)
    homes = dict.fromkeys(reach, costs) | {"cross_entropy": tf_ssl.costs}
    expected = reach | ({"cross_entropy": {"discriminator"}} if name == "ssgan" else {})
    for alone, networks in expected.items():
        with monkeypatch.context() as patch:
            for other in expected.keys() - {alone}:
                cost = getattr(homes[other], other)
                patch.setattr(homes[other], other, lambda *a, cost=cost: 0 * cost(*a))
            assert moved_by_a_step(model, networks_of(model), step) == networks, alone


def test_sdae_trains_one_layer_at_a_time_and_then_all():
    model = tiny.scramble(tiny.network("sdae", steps=10, pretraining=0.6))
    layers = dict(enumerate([*model.stack, model.top]))
    moved = [moved_by_a_step(model, layers, step) for step in (0, 2, 3, 5, 6)]
    assert moved == [{0}, {0}, {1}, {1}, {0, 1, 2}]


@pytest.mark.parametrize("corruption", [0, 0.5])
def test_sdae_reconstructs_the_clean_code_from_a_masked_one(corruption):
    model, noise = tiny.scramble(tiny.network("sdae", corruption=corruption)), Noise.at(3)
    x = tiny.batch().unlabelled
    (w1, b1, _), (w, b, b_decoder) = (layer.get_weights() for layer in model.stack)
    h = expit(x.numpy() @ w1 + b1)
    kept = noise["mask"].uniform(h.shape).numpy() >= corruption
    estimate = expit(expit((h * kept) @ w + b) @ w.T + b_decoder)
    expected = -(h * np.log(estimate) + (1 - h) * np.log(1 - estimate)).sum(axis=1).mean()
    assert kept.all() == (corruption == 0)
    assert float(model.denoising_cost(x, 1, noise)) == pytest.approx(expected, rel=1e-4)


def test_each_compiled_phase_is_used_in_turn_even_without_a_schedule():
    model = tiny.network("sdae", (8, 8, 1), widths=[4], compiled=True)
    model.compile(jit_compile=False)
    x, y = tiny.pictures()
    history = model.fit(x / 255, y, epochs=2, batch_size=12, verbose=0).history
    assert np.array_equal(np.sign([history["denoising_1"], history["classification"]]), np.eye(2))
    assert int(model.classification_optimizer.iterations) == 2


def test_an_ensemble_averages_members_that_differ():
    model = tiny.network("ssgan", members=2, generator_widths=[4])
    model.compile()
    x = tiny.batch().unlabelled
    model.train_step(tiny.batch())  # after one step, the moving average is the discriminator
    first, second = (member.discriminator.run(x)[0].numpy() for member in model.members)
    assert not np.allclose(first, second, atol=0.01)
    stored = model.exports()["model"](x)
    np.testing.assert_allclose(stored, softmax((first + second) / 2, axis=1), atol=1e-5)


def test_the_ssgan_starts_with_standardised_units():
    model = tiny.network("ssgan", noise=0, hidden_noise=0, generator_widths=[4])
    x = normal(0, 50, 6)
    model.adapt(sources.from_memory(x))
    logits = model.members[0].discriminator.run(tf.constant(x))[0].numpy()
    np.testing.assert_allclose([logits.mean(0), logits.std(0)], [[0] * 3, [1] * 3], atol=1e-3)


def test_conditional_models_give_unlabelled_rows_no_class():
    batch = tiny.batch()
    x, y = tiny.network("gan", conditional=True, use_unlabelled=True).examples(batch)
    np.testing.assert_array_equal(x, np.r_[batch.labelled, batch.unlabelled])
    np.testing.assert_array_equal(y, np.r_[np.eye(3)[batch.labels], np.zeros((8, 3))])


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_convolutional_networks_fit_any_size_and_are_stored_in_float32(precision):
    shape = (7, 9, 3)
    model = tiny.network("vae-gan", shape, filters=[2, 2], conditional=True, precision=precision)
    model.compile()
    assert np.isfinite(model.train_step(tiny.batch(shape))["loss"])
    inputs = [normal(0, 3, 32), np.eye(3, dtype="float32")]
    drawn = model.exports()["model"](inputs)
    assert drawn.shape == (3, *shape) and drawn.dtype == tf.float32
    np.testing.assert_allclose(drawn, tf.cast(model(inputs), "float32"), atol=0.02)


@pytest.mark.parametrize(
    ("settings", "x", "message"),
    [
        ({"model": "gan", "conditional": True}, tiny.pictures()[0], "needs labels"),
        ({"model": "vae", "filters": [4]}, normal(0, 9, 4), "for pictures"),
        ({"model": "vae", "widths": []}, normal(0, 9, 4), "hidden layer"),
        ({"model": "vae-disl", "gan": "nowhere"}, normal(0, 9, 4), "no discriminator"),
    ],
)
def test_impossible_settings_are_refused(settings, x, message):
    with pytest.raises(InputError, match=message):
        tf_ssl.train(settings, x)


@pytest.mark.parametrize("bounded", [True, False])
def test_the_ssgans_samples_start_around_the_rows(bounded):
    model = tiny.network("ssgan", bounded=bounded, generator_widths=[64])
    x = np.tile(np.float32([0.05, 0.2, 0.4, 0.6, 0.8, 0.95]), (9, 1))
    model.adapt(sources.from_memory(x))
    samples = model.members[0].generator.run(4000, Noise.at(0))
    np.testing.assert_allclose(np.median(samples, axis=0), x[0], atol=0.06)


def test_an_sdae_is_scored_only_once_it_has_seen_labels(monkeypatch):
    monkeypatch.setattr("tf_ssl.training.callbacks.STEPS_BETWEEN_SAVES", 1)
    settings = tiny.settings("sdae", pretraining=0.5, validation=3)
    history = tf_ssl.train(settings, tiny.pictures(), verbose=False).history
    assert ["validation_error" in row for row in history] == [False, True]


def test_pretraining_brings_unseen_masked_pictures_closer_to_the_originals():
    x = load_digits().data.astype("float32") / 16
    model = tf_ssl.models.create("sdae", (64,), 10, steps=10_000, widths=[64], learning_rate=0.01)
    model.compile()
    model.fit(x[:1500], np.arange(1500) % 10, epochs=30, verbose=0)  # all within the first phase
    unseen, (layer,) = x[1500:], model.stack
    masked = unseen * (np.random.default_rng(0).random(unseen.shape) >= 0.25)
    restored = expit(layer.decode(layer(masked)))
    assert np.square(restored - unseen).mean() < np.square(masked - unseen).mean() / 2


@pytest.mark.parametrize("name", ["ssgan", "gan", "vae-disl"])
def test_a_new_optimiser_does_not_restart_trained_weights(name):
    model = tiny.scramble(tiny.network(name))
    before = model.get_weights()
    model.adapt(sources.from_memory(normal(0, 20, 6)))
    assert all(map(np.array_equal, before, model.get_weights(), strict=True))
