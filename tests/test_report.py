"""The report's reasoning, apart from its page."""

import keras
import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from tf_ssl import models
from tf_ssl.data import sources
from tf_ssl.report import advice, evidence, findings, views
from tf_ssl.report.evidence import Evidence
from tf_ssl.settings.config import Config
from tf_ssl.training import copies, resolve
from tf_ssl.training.run import Run


def stored(network_layers, classes=3):
    """A run whose model has the stored form, around any network."""
    scaling = keras.Sequential([keras.Input((2,)), keras.layers.Identity()], name="scaling")
    h = scaled = keras.Input((2,))
    for layer in network_layers:
        h = layer(h)
    rows = keras.Input((2,))
    logits = keras.Model(scaled, h, name="network")(scaling(rows))
    model = keras.Model(rows, keras.layers.Softmax()(logits))
    schema = sources.from_memory(np.eye(classes, 2), range(classes)).schema
    return Run(Config(epochs=30), schema, {"model": model}, {"steps": 3000}, [])


def test_features_are_the_last_dense_input_or_else_the_logits():
    x = np.random.default_rng(0).normal(size=(4, 2)).astype("float32")
    dense = stored([keras.layers.Dense(5), keras.layers.Dense(3)])
    seen = views.view(dense, x, np.arange(4))
    np.testing.assert_allclose(seen.p, dense.model(x), atol=1e-6)
    assert seen.features.shape == (4, 5)
    plain = stored([keras.layers.Rescaling(2.0)], classes=2)
    np.testing.assert_allclose(views.view(plain, x, np.arange(4)).features, 2 * x)


@given(st.lists(st.integers(1, 900), min_size=2, max_size=5), st.sampled_from([0, 5, 3000]))
def test_every_copy_keeps_every_class_and_no_row_is_scored_twice(counts, hidden):
    y = np.repeat([*range(len(counts)), -1], [*counts, hidden + 50])
    truth = np.concatenate([y[: len(y) - hidden], np.zeros(hidden, int)])
    _, folds = evidence.plan(y, truth, seed=0)
    scored = np.concatenate([*folds, np.zeros(0, int)])
    assert len(set(scored)) == len(scored) and (truth[scored] >= 0).all()
    assert len({len(fold) for fold in folds}) <= 1
    assert len(scored) >= 18 or (not folds and sum(n for n in counts if n > 1) < 20)
    for fold in folds:
        assert set(np.delete(y, fold)) >= set(range(len(counts)))


@pytest.mark.parametrize(("hide", "source", "epochs"), [(False, "folds", 10), (True, "hidden", 30)])
def test_scored_rows_are_not_in_the_copy_that_scores_them(monkeypatch, hide, source, epochs):
    x, truth = make_blobs(200, random_state=0)
    data = sources.from_memory(x, np.where(np.arange(200) < 30, truth, -1))
    run, chosen_by, trained_on, scored = stored([keras.layers.Dense(3)]), [], [], []

    def choose(config, data, scaler):
        chosen_by.append({tuple(row) for row in data.x[data.labelled]})
        return config

    def fit(model, x, y, **options):
        trained_on.append({tuple(row) for row in x})

    def in_batches(model, rows):
        scored.append({tuple(row) for row in rows})
        return np.full((len(rows), 3), 1 / 3)

    monkeypatch.setattr(resolve, "resolve", choose)
    monkeypatch.setattr(models.Model, "fit", fit)
    monkeypatch.setattr(evidence, "in_batches", in_batches)
    given = Config(model="supervised", widths=[])
    found = evidence.gather(run, given, data, truth if hide else data.y, say=str)
    assert (found.source, found.epochs) == (source, epochs)
    assert len(found.y) == sum(map(len, scored)) == (40 if hide else 30)
    for labels, kept, left_out in zip(chosen_by, trained_on, scored, strict=True):
        assert not (labels | kept) & left_out and len(kept | left_out) == 200
    assert np.mean(found.labels_alone["Logistic regression"] == found.y) > 0.7


def test_a_copy_that_reuses_a_step_remembers_nothing_of_the_one_before():
    data, folds = sources.from_memory(*tiny.pictures()), [np.arange(3), np.arange(3, 6)]
    given = Config(**tiny.settings("temporal-ensembling", epochs=1))
    first, second = copies.without(folds, given, data)
    (alone,) = copies.without(folds[1:], given, data)
    assert first is second and tiny.same_weights(second, alone)


def answers(right, confidence=0.9, **labels_alone):
    """Evidence about rows of class 0."""
    p = np.where(
        np.array(right)[:, None], [confidence, 1 - confidence], [1 - confidence, confidence]
    )
    return Evidence("test", np.zeros(len(p), int), p, labels_alone, 1)


def test_the_interval_is_wilsons():
    found = findings.share(np.arange(100) < 80)
    assert found == pytest.approx((0.8, 0.7112, 0.8666, 100), abs=1e-4)


@pytest.mark.parametrize(("wins", "is_clear"), [(0, False), (5, False), (6, True)])
def test_a_gap_to_the_better_baseline_must_pass_mcnemars_test(wins, is_clear):
    weak, strong = np.ones(50), (np.arange(50) < wins).astype(int)
    found = findings.compare(answers([True] * 50, weak=weak, strong=strong))
    assert (found.best, found.wins, found.losses, found.is_clear) == ("strong", wins, 0, is_clear)


def test_recall_and_confidence_are_counted():
    half = answers([True, False] * 100, confidence=0.95)
    [recall], [band] = findings.recalls(half), findings.bands(half)
    assert (recall.found.value, recall.mistaken_for, recall.mistakes) == (0.5, 1, 100)
    assert band.start == 0.9 and band.excess == pytest.approx(0.95 - band.right.high)
    assert findings.bands(answers([True] * 9 + [False]))[0].excess == 0


def view(x, p):
    return views.View(np.arange(len(x)), x, x, p)


def test_suggestions_are_uncertain_and_varied():
    x, group = make_blobs(500, centers=20 * np.eye(5), random_state=0)
    p = np.where((group < 3)[:, None], [0.55, 0.45], [0.999, 0.001])
    picks = advice.label_next(view(x, p), view(20 * np.eye(5)[3:], np.eye(2)), 10)
    assert len(set(picks)) == 10 and set(group[picks]) == {0, 1, 2}


def test_swapped_labels_are_suspected_though_the_model_memorised_them():
    x, truth = make_blobs(400, centers=8 * np.eye(3), random_state=0)
    y, sure = truth[:60].copy(), np.eye(3)
    y[[4, 9]] = (y[[4, 9]] + 1) % 3
    found = advice.suspects(view(x[60:], sure[truth[60:]]), view(x[:60], sure[y]), y, seed=0)
    assert {(one.position, one.likelier) for one in found} == {(4, truth[4]), (9, truth[9])}
