"""The point of it all, on real MNIST."""

import numpy as np

from tf_ssl import train
from tf_ssl.data import named


def test_the_bundled_files_are_mnist():
    data = named.read("mnist")
    assert (data.x.shape, data.test.x.shape) == ((60000, 28, 28, 1), (10000, 28, 28, 1))
    counts = [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949]
    assert np.bincount(data.y).tolist() == counts


def test_unlabelled_rows_lower_the_error():
    def error(model):
        short = {"widths": [128, 64], "epochs": 2, "unlabelled_batch": 64, "validation": 2000}
        run = train({"model": model, "labels": 100, "labelled_batch": 50} | short, "mnist")
        return run.metrics["validation_error"]

    assert error("ladder") < 0.7 * error("supervised")
