"""The `generate` command, and the measures behind its judge."""

import json
from functools import cache

import digits
import keras
import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import linalg, stats

import tf_ssl
from tf_ssl import predict
from tf_ssl.generate import main
from tf_ssl.generation import grids, latent, measures, quality
from tf_ssl.generation.judge import Verdict
from tf_ssl.generation.sampler import Sampler

seeds = st.integers(0, 2**16)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """One real conditional VAE, and a step or two of each other kind."""
    home = tmp_path_factory.mktemp("generate")
    data = digits.write(home / "digits.npz", rows=1000)
    quick = {"unlabelled_batch": 1000, "epochs": 1}
    trained = {"widths": [64], "latents": 4, "epochs": 40, "learning_rate": 0.01}
    for name, settings in {
        "conditional": {"model": "vae", "conditional": True} | trained,
        "gan": tiny.settings("gan", **quick),
        "vae-disl": tiny.settings("vae-disl", gan=str(home / "gan"), validation=100, **quick),
        "ssgan": tiny.settings("ssgan", generator_widths=[4], **quick),
        "sdae": tiny.settings("sdae", **quick),
    }.items():
        tf_ssl.train(settings, data, home / name, verbose=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tf_ssl.Run, "open", cache(tf_ssl.Run.open))  # each is loaded only once
        yield home


@pytest.mark.parametrize(
    ("run", "options", "files"),
    [
        ("gan", "", ["samples"]),
        ("ssgan", "", ["samples"]),
        ("sdae", "", ["filters"]),
        ("sdae", "--filters {runs}/sdae", ["filters-compared"]),
        ("conditional", "--samples --class 7", ["samples", "samples-7"]),
        (
            "vae-disl",
            "--reconstructions --interpolations norm-preserving --edit slant 3 --count 3",
            ["reconstructions", "interpolations-norm-preserving", "edit-slant", "edit-3"],
        ),
    ],
)
def test_grids_are_written(runs, run, options, files):
    assert main([str(runs / run), *options.format(runs=runs).split()]) == 0
    for name in files:
        with Image.open(runs / run / f"{name}.png") as picture:
            assert len(np.unique(picture)) > 10


def test_features_are_in_input_order_with_validation_rows_too(runs):
    assert main([str(runs / "vae-disl"), "--features"]) == 0
    x = np.load(runs / "digits.npz")["x"][..., None].astype("float32")
    expected = keras.saving.load_model(runs / "vae-disl" / "encoder.keras")(x)
    np.testing.assert_allclose(np.load(runs / "vae-disl" / "features.npy"), expected, atol=1e-5)


def test_a_given_gan_is_kept_as_it_is_and_must_fit(runs):
    theirs, ours = (tf_ssl.Run.open(runs / n).models["discriminator"] for n in ("gan", "vae-disl"))
    assert tiny.same_weights(theirs, ours)
    with pytest.raises(tf_ssl.InputError, match="Train it on the same data"):
        tiny.network("vae-disl", gan=str(runs / "gan"))


def test_the_judge_finds_that_a_conditional_vae_has_learned(runs, monkeypatch):
    monkeypatch.setattr(quality, "SAMPLES", 500)
    monkeypatch.setattr(quality, "DRAWS", 10)
    assert main([str(runs / "conditional"), "--judge"]) == 0
    found = json.loads((runs / "conditional" / "quality.json").read_bytes())
    assert found["judge_error"] < 15
    assert found["frechet"] < found["frechet_ceiling"] / 2
    assert found["agreement"] > 85 and found["coverage"] > 2 and found["classifier_score"] > 5
    assert found["reconstruction_accuracy"] > 85 and found["slant_spearman"] > 0.9
    assert found["importance_bound"] < found["negative_elbo"]
    # The bound from sampled z agrees with the training loss, whose KL is in closed form.
    loss = tf_ssl.Run.open(runs / "conditional").history[-1]["loss"]
    assert found["negative_elbo"] == pytest.approx(loss, rel=0.05)


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        ("gan", "--reconstructions", "These models can: vae, vae-disl, vae-gan."),
        ("gan", "--interpolations", "These models can: vae, vae-disl, vae-gan."),
        ("ssgan", "--edit ink", "These models can: vae, vae-disl, vae-gan."),
        ("gan", "--features", "These models can: sdae, vae,"),
        ("gan", "--filters", "These models can: sdae."),
        ("sdae", "--samples", "These models can: gan, ssgan, vae,"),
        ("gan", "--class 3", "conditional=true: gan, vae,"),
        ("conditional", "--class cat", "Unknown class 'cat'"),
        ("conditional", "--edit 3", "Use --class"),
        ("vae-disl", "--edit slnt", "Did you mean 'slant'?"),
        ("gan", "--judge {runs}/gan/model.keras", "is not a judge"),
        ("gan", "--count 0", "--count from 1"),
        ("nowhere", "", "not a run folder"),
    ],
)
def test_what_a_model_cannot_do_exits_2(runs, capsys, run, options, message):
    assert main([str(runs / run), *options.format(runs=runs).split()]) == 2
    assert message in capsys.readouterr().err


def test_a_gan_does_not_predict(runs, capsys):
    assert predict.main([str(runs / "gan"), str(runs / "digits.npz")]) == 2
    assert "sdae, ssgan" in capsys.readouterr().err


def test_a_gan_on_one_column_finds_its_mean_and_deviation(tmp_path, capsys):
    np.savez(tmp_path / "x.npz", x=np.random.default_rng(0).normal(4, 0.5, (10_000, 1)))
    settings = {"model": "gan", "widths": [32], "latents": 1, "prior": "uniform", "epochs": 15}
    run = tf_ssl.train(settings, tmp_path / "x.npz", tmp_path / "run", verbose=False)
    found = measures.one_column(run)
    assert found["mean_gap"] < 0.2 and found["deviation_gap"] < 0.2
    assert found["kolmogorov_smirnov"] < 0.1
    assert found["discriminator"] == pytest.approx(0.5, abs=0.05)
    assert found["discriminator_loss"] == pytest.approx(2 * np.log(2), abs=0.05)
    assert main([str(tmp_path / "run")]) == 0 and (tmp_path / "run" / "samples.png").exists()
    assert main([str(tmp_path / "run"), "--judge"]) == 2
    assert "trained on columns" in capsys.readouterr().err


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(runs):
    sampler = Sampler(tf_ssl.Run.open(runs / "gan"))
    np.testing.assert_allclose(sampler.sample(9, seed=1)[:2], sampler.sample(2, seed=1), atol=1e-6)
    assert not np.allclose(sampler.sample(2, seed=1), sampler.sample(2, seed=2))


@given(seeds, st.floats(0, 1), st.booleans())
def test_interpolations_end_exactly_at_their_ends(seed, t, keep_norm):
    a, b = np.random.default_rng(seed).normal(size=(2, 3, 5)).astype("float32")
    assert np.array_equal(latent.between(a, b, 0.0, keep_norm), a)
    assert np.array_equal(latent.between(a, b, 1.0, keep_norm), b)
    norms = np.linalg.norm([latent.between(a, b, t, True), a, b], axis=-1)
    np.testing.assert_allclose(norms[0], (1 - t) * norms[1] + t * norms[2], 1e-4)


def test_slant_is_positive_for_a_stroke_that_leans_right():
    strokes = np.stack([np.eye(5)[::-1], np.eye(5), np.eye(5)[[2] * 5], np.zeros((5, 5))])
    np.testing.assert_allclose(latent.slant(strokes[..., None]), [1, -1, 0, 0], atol=1e-6)


@given(seeds)
def test_the_measures_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 30, 4)) @ rng.normal(size=(2, 4, 4))
    s, t = np.cov(a.T), np.cov(b.T)
    spread = np.trace(s + t - 2 * linalg.sqrtm(s @ t).real)
    assert quality.frechet(a, b) == pytest.approx(np.square((a - b).mean(0)).sum() + spread, 1e-4)
    assert quality.frechet(a, a + 2) == pytest.approx(16, abs=1e-3)
    spearman = [stats.spearmanr(np.arange(30), column).statistic for column in a.T]
    assert quality.rise(a) == pytest.approx(np.mean(spearman))
    distances = np.linalg.norm(a[:, None] - b, axis=-1).min(axis=1)
    np.testing.assert_allclose(quality.nearest(a, b, keras.ops.array), distances, atol=1e-2)


def test_scores_tell_variety_and_obedience_from_their_absence():
    labels = np.arange(40) % 4
    sure, varied = np.eye(4)[labels], np.random.default_rng(0).normal(size=(40, 3))
    assert quality.classifier_score(sure) == pytest.approx(4)
    assert quality.classifier_score(sure[[0] * 9]) == pytest.approx(1)
    real = Verdict(varied, sure)
    prototypes = quality.obedience(Verdict(varied[labels], sure), real, labels)
    assert prototypes["agreement"] == 100 and prototypes["squared_error"] == 0
    assert prototypes["class_variance"] == pytest.approx(0)
    deaf = quality.obedience(Verdict(varied, sure[[0] * 40]), real, labels)
    assert (deaf["agreement"], deaf["cosine"], deaf["class_variance"]) == (25, 0.25, 1)


def test_a_grid_keeps_each_picture_in_its_place_and_captions_as_text(tmp_path):
    tiles = np.random.default_rng(0).random((2, 3, 4, 5, 3))
    figure = grids.grid(list(tiles), ["$\\broken{$", "b"])
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array()[5:9, 12:17], tiles[1, 2])
    grids.save(figure, tmp_path / "grid.png")
