import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tf_ssl.data import splits
from tf_ssl.data.dataset import Dataset
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError
from tf_ssl.settings.config import Config
from tf_ssl.training import resolve

seeds = st.integers(0, 2**31 - 1)
class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=6)


def dataset(sizes, unlabelled=0, name=None):
    """Each row holds its own position."""
    y = np.repeat(np.arange(-1, len(sizes), dtype=np.int32), [unlabelled, *sizes])
    y = np.random.default_rng(0).permutation(y)
    return Dataset(np.arange(len(y))[:, None], y, Schema(tuple(range(len(sizes))), (1,)), name=name)


@given(class_sizes, st.integers(0, 9), seeds, st.booleans(), st.data())
def test_a_draw_has_no_repeats_and_every_class(sizes, unlabelled, seed, balanced, data):
    y, count = dataset(sizes, unlabelled).y, data.draw(st.integers(len(sizes), sum(sizes)))
    drawn = splits.draw(y, count, seed, balanced)
    assert len(set(drawn)) == len(drawn) == count
    assert set(y[drawn]) == set(range(len(sizes)))
    assert_array_equal(drawn, splits.draw(y, count, seed, balanced))


@given(class_sizes, seeds, st.data())
def test_a_balanced_draw_is_equal_until_a_class_runs_out(sizes, seed, data):
    y, count = dataset(sizes).y, data.draw(st.integers(len(sizes), sum(sizes)))
    counts = np.bincount(y[splits.draw(y, count, seed, balanced=True)])
    assert ((counts >= counts.max() - 1) | (counts == sizes)).all()


@given(st.lists(st.integers(1, 9), min_size=2, max_size=6), seeds)
def test_a_stratified_draw_keeps_the_proportions(shares, seed):
    y = dataset([10 * share for share in shares]).y
    counts = np.bincount(y[splits.draw(y, 2 * sum(shares), seed, balanced=False)])
    assert counts.tolist() == [2 * share for share in shares]


def test_every_row_is_about_as_likely_to_be_drawn():
    y = dataset([10, 10]).y
    counts = np.bincount(np.concatenate([splits.draw(y, 5, seed, True) for seed in range(800)]))
    assert len(counts) == 20 and np.abs(counts - 200).max() < 50


@given(class_sizes, st.integers(0, 9), seeds, st.booleans(), st.data())
def test_validation_rows_leave_training_and_no_row_is_lost(sizes, unlabelled, seed, hide, data):
    whole = dataset(sizes, unlabelled)
    labels = data.draw(st.integers(len(sizes), sum(sizes))) if hide else None
    held = data.draw(st.integers(0, sum(sizes) - (labels or len(sizes))))
    split = splits.split(whole, labels, held, seed)

    rows, others = split.x.ravel(), split.validation.x.ravel() if held else []
    assert sorted([*rows, *others]) == list(range(len(whole.x))) and len(others) == held
    assert len(split.labelled) == (labels or sum(sizes) - held)
    assert_array_equal(split.y[split.labelled], whole.y[rows[split.labelled]])
    assert set(split.y[split.labelled]) == set(range(len(sizes)))
    if held:
        assert_array_equal(split.validation.y, whole.y[others])
        assert split.validation.y.min() >= 0
    if hide:  # holding rows out does not change which labels are kept
        assert_array_equal(rows[split.labelled], splits.split(whole, labels, 0, seed).labelled)


def test_the_split_depends_on_the_seed_and_not_on_the_model():
    whole = dataset([90, 10], name="named")

    def kept(**settings):
        return resolve.visible(Config(labels=10, **settings), whole).labelled.tolist()

    assert kept(model="vat") == kept(model="lvan", epochs=3) != kept(model="vat", seed=1)
    assert np.bincount(whole.y[kept()]).tolist() == [5, 5]


@pytest.mark.parametrize(
    ("labels", "validation", "remedy"),
    [(2, 0, "between 3 and 15"), (16, 0, "between 3 and 15"), (6, 10, "at most 9")],
)
def test_an_impossible_split_says_what_is_possible(labels, validation, remedy):
    with pytest.raises(InputError, match=remedy):
        splits.split(dataset([5, 5, 5], unlabelled=4), labels, validation, seed=0)
