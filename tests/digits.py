"""A small, real set of pictures in a file, and settings that train on it in a second or two."""

import numpy as np
from sklearn.datasets import load_digits

QUICK = {"widths": [32], "epochs": 3, "unlabelled_batch": 100, "learning_rate": 0.03}


def write(path, rows=300, test_rows=200):
    digits = load_digits()
    x, y = (digits.images * 255 / 16).astype("uint8"), digits.target
    held_out = {"x_test": x[-test_rows:], "y_test": y[-test_rows:]} if test_rows else {}
    np.savez(path, x=x[:rows], y=y[:rows], **held_out)
    return str(path)
