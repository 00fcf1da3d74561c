"""auto's parts against closed forms and scikit-learn, and its choices on data made to need them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import NearestNeighbors

from tf_ssl import Config, InputError, models, train
from tf_ssl.data import scaling, sources
from tf_ssl.layers.forest import forest, plant
from tf_ssl.layers.perturbations import warp
from tf_ssl.models.auto import shortfall
from tf_ssl.noise import Noise
from tf_ssl.recipe import committee, features, graph, guesses
from tf_ssl.training import resolve


def hide(y, count):
    return np.where(np.arange(len(y)) < count, y, -1)


def plan(x, y, **settings):
    data = sources.from_memory(x, y)
    return resolve.resolve(Config(model="auto", **settings), data, scaling.fit(data))


def test_the_cell_search_finds_nearly_all_exact_neighbours():
    points = make_blobs(9000, 6, centers=20, random_state=0)[0].astype("float32")
    _, found = graph.neighbours(points, 10)
    exact = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.95


def test_equal_rows_still_get_a_graph():
    weights = guesses.connect(np.zeros((9000, 3), "float32"))
    assert np.isfinite(weights.data).all() and weights.sum(axis=1).min() > 0


def test_spreading_solves_poissons_equation():
    weights = guesses.connect(np.random.default_rng(0).random((200, 3), "float32"))
    pushes = np.zeros((200, 1))
    pushes[:2, 0] = 1, -1
    laplacian = sparse.diags_array(weights.sum(axis=1)) - weights
    assert_allclose(laplacian @ graph.spread(weights, pushes), pushes, atol=0.02)


def test_even_labels_do_not_force_uneven_classes_to_be_even():
    x, y = make_blobs([900, 60, 40], 5, random_state=0)
    seen = np.full(len(y), -1)
    for label in range(3):
        seen[np.flatnonzero(y == label)[:4]] = label
    assert (guesses.guess(guesses.connect(x), seen, 3).argmax(axis=1) == y).mean() > 0.99


@given(st.lists(st.integers(0, 4), min_size=2, max_size=40))
def test_held_out_results_come_back_in_order(labels):
    positions = committee.held_out(np.array(labels), np.flatnonzero)
    assert positions.tolist() == list(range(len(labels)))


def test_the_keras_forest_votes_as_scikit_learn_does():
    x, y = make_blobs(260, 4, centers=3, cluster_std=4, random_state=0)
    x, y = x.astype("float32"), np.array([0, 2, 3])[y]  # class 1 has no label
    fitted = committee.Committee(x[:60], y[:60], 4, leaves=60, seed=0)
    model = forest(4, 4, leaves=60)
    plant(model, fitted.forests)
    assert_allclose(model(x[60:]), fitted.votes(x[60:])[:, 0], atol=1e-6)
    assert not fitted.votes(x)[..., 1].any()


def test_a_warp_of_no_strength_changes_nothing_and_others_differ_by_row():
    x = np.repeat(np.random.default_rng(0).random((1, 9, 12, 3), "float32"), 2, axis=0)
    assert_allclose(warp(x, 0.0, Noise.at(0)), x, atol=3e-3)
    first, second = warp(x, 1.0, Noise.at(0)).numpy()
    assert np.abs(first - second).mean() > 0.05


def test_upright_straightens_a_leaning_stroke():
    picture = np.zeros((1, 9, 21, 1), "float32")
    picture[0, np.arange(9), np.arange(9) + 3] = 1
    assert features.upright(picture)[0, :, :, 0].argmax(axis=1).tolist() == [10] * 9


def test_the_graph_loses_its_vote_where_distance_says_little():
    x = np.random.default_rng(0).normal(size=(600, 60))
    config = plan(x, hide((x[:, 0] > 0).astype(int), 150))
    assert config.forest_share + config.linear_share > 0.8
    assert "forest" in config.reasons[0]


@pytest.mark.parametrize(("axis", "may_flip"), [(1, True), (2, False)])
def test_pictures_are_mirrored_only_if_that_keeps_their_class(axis, may_flip):
    """Each picture is a ramp, and its class is the ramp's direction along `axis`."""
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    ramp = np.expand_dims(np.linspace(-1, 1, 12), [n for n in range(4) if n != axis])
    x = 0.5 + 0.3 * ramp * (2 * y - 1)[:, None, None, None] + rng.normal(0, 0.03, (200, 12, 12, 1))
    x = (255 * x).astype("uint8")
    config = plan(x, hide(y, 20))
    assert config.filters and config.flip == may_flip
    assert not plan(x, hide(y, 20), permutation_invariant=True).filters


def test_it_beats_a_forest_on_digits_and_records_a_schedule_that_repeats(tmp_path):
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    x, y = x[order], y[order]
    run = train({"model": "auto", "minutes": 0.01}, (x, hide(y, 60)), tmp_path, verbose=False)
    assert run.config.epochs == 1  # the time was up before training began
    trees = RandomForestClassifier(random_state=0).fit(x[:60], y[:60])
    assert (run.predict(x) == y).mean() > trees.score(x, y) + 0.03

    again = train(run.config, (x, hide(y, 60)), verbose=False)
    assert tiny.same_weights(run.model, again.model)
    stored = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(stored(x[:50]), run.predict_proba(x[:50]), atol=1e-6)


def test_shares_that_leave_the_network_nothing_are_refused():
    settings = tiny.settings("auto", forest_share=0.6, linear_share=0.5)
    with pytest.raises(InputError, match="add up to less than 1"):
        train(settings, tiny.pictures(), verbose=False)


def test_a_short_run_on_pictures_follows_its_guesses_for_the_first_half():
    model = models.create("auto", (8, 8, 1), 2, rows=4, steps=400, filters=[4], warm_steps=800)
    model.compile()
    model.optimizer.iterations.assign(200)
    guessed = np.float32([[0.9, 0.1]])
    assert_allclose(model.targets(np.float32([[-9, 9]]), guessed), guessed, atol=1e-6)


def test_a_class_that_is_being_swallowed_is_pushed_back():
    guessed = np.float32([[1, 0]] * 3 + [[0, 1]] * 3 + [[0, 0]])  # the last row has no guess
    predicted = np.float32([[1, 0]] * 5 + [[0, 1]] * 2)
    assert_allclose(shortfall(predicted, guessed), np.log([4 / 6, 4 / 2]), rtol=1e-6)
    assert_allclose(shortfall(guessed, guessed), 0)


def test_unsure_rows_are_left_out_but_never_all_of_them():
    model = models.create("auto", (3,), 2, rows=4, confidence=0.9, temperature=1, balance=0)
    model.compile()
    guessed = np.full((3, 2), 0.5, "float32")
    for margins, kept in (([9, 5, 1], [1, 1, 0]), ([1, 0.9, 0], [1, 1, 0])):
        logits = np.float32([margins, [0, 0, 0]]).T
        assert_allclose(np.sum(model.targets(logits, guessed), axis=1), kept, atol=1e-6)


def test_the_adversarial_step_narrows_every_rows_lead():
    model = models.create("auto", (5,), 2, rows=4, widths=[16])
    clean = model.encoder.run(np.random.default_rng(0).normal(size=(40, 5)).astype("float32"))
    step = model.towards_a_rival(clean, clean, Noise.at(0))
    assert_allclose(np.linalg.norm(step, axis=1), 1, rtol=1e-5)
    before, after = (
        np.diff(model.encoder.resume(clean, 0, size * step, probe=True).logits)[:, 0]
        for size in (0.0, 1e-3)
    )
    assert (np.sign(before) * (after - before) < 0).all()


def test_even_labels_do_not_inflate_a_rare_class():
    rng = np.random.default_rng(0)
    y = (np.arange(1500) < 75).astype(int)
    x = rng.normal(size=(1500, 10)) + 1.2 * y[:, None]
    seen = np.where(np.isin(np.arange(1500), [*range(15), *range(100, 115)]), y, -1)
    assert train("auto", (x, seen), verbose=False).predict(x).mean() < 0.12


def test_a_label_outweighs_the_networks_own_prediction():
    x, y = np.random.default_rng(0).normal(size=(8, 3)).astype("float32"), np.arange(8) % 2
    model = models.create("auto", (3,), 2, rows=8, compiled=False, warm_start=0.01)
    model.compile()
    logs = model.fit(x, y, verbose=0).history  # one step, which has every row in both parts
    assert logs["consistency"][0] == pytest.approx(logs["classification"][0] / 0.2, rel=1e-4)


def test_one_label_a_class_is_no_reason_to_distrust_the_graph():
    digits = load_digits(n_class=3)
    config = plan((15 * digits.images[..., None]).astype("uint8"), hide(digits.target, 3))
    assert config.trust == 1 and "could not be tested" in config.reasons[0]


def test_the_step_does_not_depend_on_the_order_of_the_rows():
    x, y = make_blobs([1500, 1500], 5, cluster_std=[0.1, 3], shuffle=False, random_state=0)
    seen = np.where(np.arange(3000) % 100, -1, y)
    forwards, backwards = plan(x, seen), plan(x[::-1], seen[::-1])
    assert forwards.epsilon_0 == pytest.approx(backwards.epsilon_0, rel=0.2)


@pytest.mark.parametrize("each", [1, 3])
def test_a_gap_between_the_classes_outweighs_a_handful_of_labels(each):
    x, y = make_moons(1000, noise=0.07, random_state=0)
    seen = np.full(len(y), -1)
    for label in range(2):
        seen[np.flatnonzero(y == label)[:each]] = label
    config = plan(x, seen)
    assert config.forest_share == config.linear_share == 0
    assert ("no learner could be tested" in config.reasons[0]) == (each == 1)


def test_the_robust_step_grows_to_its_size_in_every_pixel():
    model = models.create("auto", (5,), 2, rows=4, steps=100, noise=0.1, robust_epsilon=0.3)
    model.compile()
    x = np.random.default_rng(0).normal(size=(40, 5)).astype("float32")
    for step, size in ((0, 0), (20, 0.15), (90, 0.3)):
        model.optimizer.iterations.assign(step)
        assert_allclose(
            abs(model.perturbed(model.encoder.run(x), Noise.at(0)) - x), size, atol=1e-5
        )


def test_the_robust_preset_thresholds_only_black_and_white_pictures():
    digits = load_digits(n_class=3)
    x, y = (15 * digits.images[..., None]).astype("uint8"), hide(digits.target, 9)
    inked = np.where(x > 127, 255, 0).astype("uint8")
    assert plan(inked, y, preset="robust").contrast > 0
    assert plan(inked, y).contrast == 0
    for grey in (64 + x // 2, inked // 4):
        grey[0, 0, :2, 0] = 0, 255  # or scaling would stretch them
        robust = plan(grey, y, preset="robust")
        assert (robust.robust_epsilon, robust.contrast, robust.noise) == (0.3, 0, 0.2)


def test_a_threshold_is_stored_and_keeps_its_gradient():
    settings = {"rows": 4, "filters": [4], "contrast": 50}
    model = models.create("auto", (6, 6, 1), 2, **settings)
    x = tf.constant(np.random.default_rng(0).integers(0, 2, (20, 6, 6, 1)), tf.float32)
    model.encoder.track(model.encoder.run(x))
    network = model.exports()["model"].get_layer("network")
    with tf.GradientTape() as tape:
        tape.watch(x)
        logits = network(x)
    assert_allclose(logits, model.logits(x), atol=1e-4)
    assert np.all(tape.gradient(logits, x) != 0)
    shaken = network(x + 0.3 * np.sign(np.random.default_rng(1).normal(size=x.shape)))
    assert np.std(shaken - logits) < 0.1 * np.std(logits)
    with pytest.raises(InputError, match="contrast need convolutions"):
        models.create("auto", (36,), 2, rows=4, contrast=50)


def test_time_widens_the_network_and_the_reasons_name_what_overrules_them():
    digits = load_digits(n_class=3)
    x, y = (15 * digits.images[..., None]).astype("uint8"), hide(digits.target, 9)
    assert plan(x, y, minutes=15).filters > plan(x, y).filters
    assert plan(x, y, warp=0.33).reasons[-1] == "The settings that were given win: warp=0.33."


def test_the_robust_preset_is_refused_where_it_would_do_nothing():
    with pytest.raises(InputError, match="no settings for vat"):
        train(tiny.settings("vat", preset="robust"), tiny.pictures(), verbose=False)
