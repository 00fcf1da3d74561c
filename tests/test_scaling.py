import json
import zipfile

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from tf_ssl.data import scaling, sources


def scaled(train, rows=None):
    data = sources.from_memory(train)
    x = data.x if rows is None else sources.encode(rows, data.schema)
    return scaling.fit(data)(x.astype(np.float32)).numpy()


@pytest.fixture
def table():
    return pd.DataFrame({"soil": ["clay", "sand", None, "clay"], "size": [1, np.nan, 3, np.nan]})


def test_bytes_that_pass_127_are_divided_by_255():
    x = np.arange(50, 146, dtype=np.uint8).reshape(2, 4, 4, 3)
    assert_array_equal(scaled(x), x.astype(np.float32) / 255)


@pytest.mark.parametrize(("black", "white"), [(0, 1), (0, 255), (-1, 1), (0, 16)])
def test_float_pictures_end_between_zero_and_one(black, white):
    x = np.linspace(0, 1, 32).reshape(2, 4, 4, 1)
    assert_allclose(scaled(black + x * (white - black)), x, atol=1e-6)


def test_a_table_is_standardised_imputed_and_one_hot(table):
    # size, clay, sand, soil missing, size missing
    expected = [[-1, 1, 0, 0, 0], [0, 0, 1, 0, 1], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1]]
    assert scaled(table).tolist() == expected
    unseen = pd.DataFrame({"soil": ["peat"], "size": [4]})
    assert scaled(table, unseen).tolist() == [[2, 0, 0, 0, 0]]


def test_a_wild_value_does_not_flatten_its_column():
    x = np.random.default_rng(0).normal(size=(50, 1))
    x[0] = 999_999
    features = scaled(x)
    assert features[0] == scaling.MAX_DEVIATIONS
    assert features[1:].std() == pytest.approx(1, abs=1e-4)


def test_pixel_like_columns_share_one_scale():
    x = load_digits().data
    assert_array_equal(scaled(x), x / 16)


def test_one_column_in_another_unit_rules_out_a_shared_scale():
    x = np.random.default_rng(0).random((200, 40)) * ([100] * 39 + [1])
    assert_allclose(scaled(x).std(axis=0), 1, atol=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(arrays(np.float64, (9, 3), elements=st.floats(-1e29, 1e29) | st.just(np.nan)))
def test_features_are_bounded_for_any_rows(x):
    assert np.abs(scaled(x[:6], x)).max() <= scaling.MAX_DEVIATIONS


def test_it_is_stock_keras_and_survives_saving_and_xla(table, tmp_path):
    data = sources.from_memory(table)
    model = scaling.fit(data)
    assert (model.name, model.weights) == ("scaling", [])
    model.save(tmp_path / "model.keras")
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        layers = json.loads(archive.read("config.json"))["config"]["layers"]
    assert all(layer["module"].startswith("keras.") for layer in layers)
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(tf.function(loaded, jit_compile=True)(data.x), model(data.x), atol=1e-6)
