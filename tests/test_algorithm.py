"""The training step against the thesis: a NumPy reference, identities, and the compiled path."""

from dataclasses import asdict
from functools import cache, reduce
from operator import getitem

import keras
import numpy as np
import pytest
import reference
import tensorflow as tf
import tiny
from numpy.testing import assert_allclose, assert_array_equal

from tf_ssl.layers import architectures
from tf_ssl.models import ladder
from tf_ssl.noise import Noise

# Odd sides, so that pooling leaves out a row and a column.
SHAPES = {"dense": (6,), "conv-tiny": (5, 7, 2)}
KINDS = {"dense": ["dense"] * 3, "conv-tiny": [2, "pool", 0, 0, "mean", "dense"]}
both_encoders = pytest.mark.parametrize("encoder", SHAPES)


@pytest.fixture(autouse=True)
def tiny_convolutions(monkeypatch):
    layers = [(2, 3, 2), architectures.POOL, (4, 3, 0)]
    monkeypatch.setitem(architectures.CONVOLUTIONS, "conv-tiny", layers)


def network(model, encoder, **settings):
    return tiny.network(model, SHAPES[encoder], encoder=encoder, **settings)


def named_weights(model):
    """The trainable weights, under the reference's names."""
    weights, top = {}, model.encoder.top
    for layer, rung in enumerate(model.encoder.rungs, start=1):
        for weight in rung.trainable_weights:
            weights[{"kernel": "W"}.get(weight.name, weight.name), layer] = weight
    if model.lambdas:
        for depth, projection in enumerate(model.decoder.projections):
            for weight in projection.weights:  # pooling has none
                weights["V", top - depth] = weight
        for depth, combinator in enumerate(model.decoder.combinators):
            weights |= {("g", top - depth, n): w for n, w in enumerate(combinator.weights)}
    assert len(weights) == len(model.trainable_weights)
    return weights


def check_against_reference(name, encoder, **changes):
    """Every loss term, and the loss's slope along a random direction in every weight."""
    settings, noise = reference.Settings(**changes), Noise.at(7, 3)
    model = tiny.scramble(network(name, encoder, **asdict(settings)))
    batch, variables = tiny.batch(SHAPES[encoder]), named_weights(model)
    with tf.GradientTape() as tape:
        terms, _ = model.objective(batch, noise)
        loss = tf.add_n(list(terms.values()))
    gradients = tape.gradient(loss, list(variables.values()))

    @cache
    def draw(shape, *names):
        return reduce(getitem, names, noise).normal(shape).numpy().astype(float)

    weights = {key: variable.numpy().astype(float) for key, variable in variables.items()}
    thesis = reference.Ladder(name, KINDS[encoder], weights, draw, settings)
    rows = np.array(batch.labelled, float), batch.labels.numpy(), np.array(batch.unlabelled, float)
    expected = thesis.costs(*rows)
    assert {term: float(v) for term, v in terms.items()} == pytest.approx(expected, rel=3e-4)

    rng = np.random.default_rng(0)
    for key, gradient in zip(variables, gradients, strict=True):
        start, direction, losses = weights[key], rng.normal(size=gradient.shape), []
        for step in (1e-7, -1e-7):
            weights[key] = start + step * direction
            losses.append(sum(thesis.costs(*rows).values()))
        weights[key] = start
        slope, tolerance = (losses[0] - losses[1]) / 2e-7, 3e-3 * np.linalg.norm(gradient) + 1e-4
        assert np.sum(gradient * direction) == pytest.approx(slope, abs=float(tolerance)), key


@both_encoders
@pytest.mark.parametrize("name", reference.MODELS)
def test_the_ten_models_match_the_thesis(name, encoder):
    own = {
        "at": {"at_epsilon": 0.5, "labelled_moments": "own"},
        "vat": {"noise": 0, "hidden_noise": 0.5},
    }
    check_against_reference(name, encoder, **own.get(name, {}))


@pytest.mark.parametrize(
    ("name", "encoder", "changes"),
    [
        ("ladder", "dense", {"labelled_moments": "own", "hidden_noise": 0.2}),
        ("ladder", "dense", {"combinator": "mlp"}),
        ("ladder", "conv-tiny", {"combinator": "amlp"}),
        ("lvac", "dense", {"power_iterations": 3, "cost_noise": "shared"}),
        ("lvac-lw", "dense", {"vat_norm": "inf"}),
        ("lvac-lw", "dense", {"site_noise": 0.4, "cost_sigma": 0.6, "cost_site": "activation"}),
        ("lvan", "dense", {"power_iterations": 0}),
        ("at", "dense", {"at_epsilon": 0.1, "at_norm": "inf", "labelled_moments": "clean"}),
        ("vat", "dense", {"at_epsilon": 0.5, "entropy": 0.4, "labelled_moments": "own"}),
    ],
    ids=str,
)
def test_the_options_match_the_reference(name, encoder, changes):
    check_against_reference(name, encoder, **changes)


def test_a_dense_ladder_treats_every_pixel_as_a_unit():
    def terms(shape):
        model = tiny.scramble(tiny.network("ladder", shape))
        found, _ = model.objective(tiny.batch(shape), Noise.at(0))
        return {name: float(value) for name, value in found.items()}

    assert terms((2, 3, 1)) == pytest.approx(terms((6,)), rel=1e-5)


def stepped(model, encoder):
    """After one plain gradient step, with that step's loss."""
    model.compile(keras.optimizers.SGD(0.01))
    return model, float(model.train_step(tiny.batch(SHAPES[encoder]))["loss"])


NO_EPSILON = {"epsilon_0": 0, "epsilon_1": 0, "epsilon_2": 0}
NO_LAMBDA = {"lambda_0": 0, "lambda_1": 0, "lambda_2": 0}


@both_encoders
@pytest.mark.parametrize(
    ("simpler", "others"),
    [
        (
            "ladder",
            {
                "lvan": NO_EPSILON,
                "lvan-lw": NO_EPSILON,
                "lvac": {"alpha": 0},
                "lvac-lw": {"alpha": 0},
            },
        ),
        ("supervised", {"ladder": NO_LAMBDA, "gamma": {"lambda_top": 0}, "at": {"at_epsilon": 0}}),
        ("ladder-bottom", {"ladder": {"lambda_1": 0, "lambda_2": 0}}),
    ],
    ids=["ladder", "supervised", "ladder-bottom"],
)
def test_a_weight_of_zero_gives_the_simpler_model_exactly(simpler, others, encoder):
    expected, expected_loss = stepped(tiny.scramble(network(simpler, encoder)), encoder)
    for name, zeros in others.items():
        model, loss = stepped(tiny.scramble(network(name, encoder, **zeros)), encoder)
        assert loss == expected_loss, name
        assert tiny.same_weights(model, expected), name


@both_encoders
def test_the_identities_hold_in_the_limit_too(encoder):
    """A zero switches its code off, so these weights are only nearly zero."""

    def loss(name, **settings):
        model = tiny.scramble(network(name, encoder, **settings))
        terms, _ = model.objective(tiny.batch(SHAPES[encoder]), Noise.at(0))
        return float(sum(terms.values()))

    ladder = loss("ladder")
    assert loss("lvan-lw", **dict.fromkeys(NO_EPSILON, 1e-12)) == pytest.approx(ladder, rel=1e-5)
    assert loss("lvac-lw", alpha=1e-12) == pytest.approx(ladder, rel=1e-5)
    faint = loss("ladder", **dict.fromkeys(NO_LAMBDA, 1e-12))
    assert faint == pytest.approx(loss("supervised"), rel=1e-5)


@pytest.mark.parametrize(("name", "encoder"), [("lvac-lw", "dense"), ("lvan-lw", "conv-tiny")])
def test_only_one_clean_pass_moves_the_running_moments(name, encoder):
    model, batch = network(name, encoder, at_epsilon=0.5), tiny.batch(SHAPES[encoder])
    before = model.get_weights()
    model.objective(batch, Noise.at(0))
    for old, new in zip(before, model.get_weights(), strict=True):
        assert_array_equal(old, new)

    clean = model.encoder.run(batch.unlabelled)
    stepped(model, encoder)
    for layer, rung in enumerate(model.encoder.rungs, start=1):
        assert rung.batches_seen.numpy() == 1
        assert_allclose(rung.moving_moments, clean.moments[layer], rtol=1e-4, atol=1e-5)


def test_the_labels_alone_give_the_running_moments_of_a_supervised_model(monkeypatch):
    monkeypatch.setattr(ladder, "TRACKED_ROWS", 4)
    batch = tiny.batch()._replace(unlabelled=None)
    for moments, rows in (("own", 4), ("clean", 6)):
        model = network("supervised", "dense", labelled_moments=moments)
        _, tracked = model.objective(batch, Noise.at(0))
        assert_array_equal(tracked.logits, model.encoder.run(batch.labelled[:rows]).logits)


@both_encoders
def test_a_prediction_does_not_depend_on_the_rest_of_its_batch(encoder):
    model, _ = stepped(network("supervised", encoder), encoder)
    x = tiny.batch(SHAPES[encoder], seed=9).unlabelled
    together = model(x).numpy()
    assert together.std(axis=0).min() > 1e-3
    assert_allclose(model(x[:1]), together[:1], atol=1e-5)
    assert_allclose(model(tf.concat([x[:2], 100 * x], 0))[:2], together[:2], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "encoder", "extras"),
    [
        ("lvac-lw", "dense", {"widths": [5], "at_epsilon": 0.3, "universal_epsilon": 0.1}),
        ("lvan", "conv-tiny", {"shift": 1, "flip": True}),
        ("temporal-ensembling", "dense", {"widths": [], "rows": 8}),
    ],
    ids=["lvac-lw", "lvan", "temporal-ensembling"],
)
def test_the_compiled_step_equals_the_eager_one(name, encoder, extras, monkeypatch):
    # Compiling takes seconds for each layer.
    monkeypatch.setitem(architectures.CONVOLUTIONS, "conv-tiny", [architectures.POOL])
    stream = tf.data.Dataset.from_tensors(tiny.batch(SHAPES[encoder])).repeat(2)
    results = []
    for compiled in (False, True):
        model = tiny.scramble(network(name, encoder, compiled=compiled, lambda_0=3, **extras))
        model.compile(keras.optimizers.SGD(0.01))  # Adam would blow rounding errors up
        assert (model.jit_compile, model.run_eagerly) == (compiled, not compiled)
        history = model.fit(stream, verbose=0).history
        results.append(({term: v[0] for term, v in history.items()}, model.get_weights()))
    (eager_terms, eager_weights), (terms, weights) = results
    assert terms == pytest.approx(eager_terms, rel=1e-3)
    for fast, eager in zip(weights, eager_weights, strict=True):
        assert_allclose(fast, eager, rtol=1e-3, atol=1e-4)
