import math

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tf_ssl.data import batches
from tf_ssl.settings.config import Config

sizes = st.integers(2, 12)


def stream(rows, labels, count, first_step=0, **given_settings):
    """`count` batches, stacked. Each row holds its own position."""
    x, y = np.arange(rows, dtype="f4"), np.where(np.arange(rows) < labels, np.arange(rows) % 3, -1)
    dataset = batches.batches(x, y, Config(**given_settings), first_step)
    return batches.Batch(*next(dataset.batch(count).as_numpy_iterator()))


@settings(max_examples=8)
@given(st.integers(2, 40), st.integers(1, 40), sizes, sizes)
@example(rows=23, labels=3, labelled=10, unlabelled=5)
def test_each_pass_has_every_row_and_no_batch_repeats_one(rows, labels, labelled, unlabelled):
    labels = min(labels, rows)
    got = stream(rows, labels, 60, labelled_batch=labelled, unlabelled_batch=unlabelled)
    assert_array_equal(got.labels, got.labelled % 3)
    assert_array_equal(got.rows, got.unlabelled)
    for part, count, size in ((got.labelled, labels, labelled), (got.unlabelled, rows, unlabelled)):
        assert part.shape == (60, min(size, count))
        assert all(len(set(batch)) == len(batch) for batch in part)
        steps = math.ceil(count / size)
        for start in range(0, 3 * steps, steps):
            assert set(part[start : start + steps].ravel()) == set(range(count))
    assert batches.steps_per_epoch(rows, Config(unlabelled_batch=unlabelled)) == steps


@settings(max_examples=4)
@given(st.integers(0, 600))
@example(254)
def test_a_stream_can_start_at_any_step(step):
    small = {"labelled_batch": 4, "unlabelled_batch": 5}
    whole, later = stream(23, 9, step + 4, **small), stream(23, 9, 4, step, **small)
    for expected, found in zip(whole, later, strict=True):
        assert_array_equal(expected[step:], found)


def test_every_pass_stream_and_seed_has_its_own_order():
    first, second = (stream(30, 30, 600, seed=seed) for seed in (0, 1))
    orders = np.concatenate([first.labelled, first.unlabelled, second.labelled, second.unlabelled])
    assert len(np.unique(orders, axis=0)) == 4 * 600


def test_without_labels_the_labelled_part_is_empty():
    got = stream(10, 0, 2)
    assert (got.labelled.shape, got.labels.shape, got.rows.shape) == ((2, 0), (2, 0), (2, 10))
