import os
import pickle

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from tf_ssl import InputError, SemiSupervisedClassifier
from tf_ssl.data import splits
from tf_ssl.settings.methods import DEFAULT

QUICK = SemiSupervisedClassifier(
    "supervised", widths=[], compiled=False, epochs=5, learning_rate=0.3, noise=0.0
)
X, KIND = make_blobs(90, centers=9 * np.eye(3), random_state=0)
NAMES = np.array(["ash", "elm", "oak"], dtype=object)[KIND]
# These train many times each. ALL_ESTIMATOR_CHECKS=1 runs them too.
SLOW = ("sparse_array", "sparse_matrix", "classifiers_train", "classifiers_classes", "dtypes")
SLOW += ("data_not_an_array",)


def checks():
    for estimator, check in estimator_checks_generator(QUICK):
        name = check.func.__name__
        if os.environ.get("ALL_ESTIMATOR_CHECKS") or not name.endswith(SLOW):
            yield pytest.param(estimator, check, id=name)


@pytest.mark.parametrize(("estimator", "check"), list(checks()))
def test_scikit_learn_checks(estimator, check):
    if check.func.__name__ == "check_classifiers_train":  # the one that wants accuracy
        estimator = clone(estimator).set_params(epochs=20, learning_rate=0.1)
    check(estimator)


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(X, columns=list("abc")).assign(soil=np.where(KIND, "clay", "sand"))


@pytest.fixture(scope="module")
def fitted(frame):
    return clone(QUICK).fit(frame, [*NAMES[:15], *[-1, None, np.nan] * 25])


def test_text_labels_mix_with_every_mark_of_unlabelled(fitted, frame):
    assert fitted.classes_.tolist() == ["ash", "elm", "oak"]
    assert fitted.run_.metrics["labels"] == 15
    assert np.mean(fitted.predict(frame) == NAMES) > 0.9


def test_columns_match_by_name_after_a_pickle(fitted, frame):
    before = fitted.predict_proba(frame)
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict_proba(frame[["soil", "c", "a", "b"]]), before)
    assert copy.feature_names_in_.tolist() == ["a", "b", "c", "soil"]


def test_score_counts_labelled_rows_only(fitted, frame):
    first, second = fitted.predict(frame[:2])
    y = [first, second, "never seen", -1, None, np.nan]
    assert fitted.score(frame[:6], y) == pytest.approx(2 / 3)
    assert fitted.score(frame[:6], y, sample_weight=[1, 1, 2, 9, 9, 9]) == 0.5
    with pytest.raises(InputError, match="has a label"):
        fitted.score(frame[:2], [-1, -1])


def test_cross_validates_in_a_pipeline_in_silence(capfd, caplog):
    y = np.where(np.arange(90) % 2, NAMES, -1)
    scores = cross_val_score(make_pipeline(StandardScaler(), QUICK), X, y, cv=KFold(2))
    assert scores.min() > 0.9
    assert capfd.readouterr() == ("", "") and not caplog.records


def test_takes_picture_tensors_and_a_dataset_of_them():
    pictures = tf.constant(np.tile(X[:, None, :, None], (1, 4, 1, 1)))
    y = np.where(np.arange(90) < 20, KIND, -1)
    from_tensors = clone(QUICK).fit(pictures, tf.constant(y))
    from_dataset = clone(QUICK).fit(tf.data.Dataset.from_tensor_slices((pictures, y)).batch(32))
    assert from_tensors.run_.schema.is_picture
    np.testing.assert_array_equal(
        from_tensors.predict_proba(pictures), from_dataset.predict_proba(pictures)
    )


def test_any_setting_is_a_parameter():
    estimator = clone(SemiSupervisedClassifier(epochs=3).set_params(noise=0.1))
    expected = {"model": DEFAULT, "random_state": 0, "epochs": 3, "noise": 0.1}
    assert estimator.get_params() == expected
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        SemiSupervisedClassifier(epoch=3).fit(X, KIND)


def test_ladder_learns_digits_from_70_labels_untuned():
    x, truth = load_digits(return_X_y=True)
    y = np.full(len(x), -1)
    kept = splits.draw(truth, 70, seed=0, balanced=False)
    y[kept] = truth[kept]
    ladder = SemiSupervisedClassifier(model="ladder").fit(x, y)
    assert ladder.score(x[y < 0], truth[y < 0]) > 0.88
