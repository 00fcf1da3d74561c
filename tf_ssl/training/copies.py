"""Copies of a model that each train without some rows, and share one compiled step."""

from collections.abc import Iterator, Sequence

import numpy as np

from tf_ssl import models
from tf_ssl.data import scaling
from tf_ssl.data.dataset import UNLABELLED, Dataset
from tf_ssl.settings.config import Config
from tf_ssl.training import checkpoint, resolve
from tf_ssl.training.train import create


def without(folds: Sequence[np.ndarray], given: Config, data: Dataset) -> Iterator[models.Model]:
    """A trained model for each fold of rows to leave out. Each holds only until the next.

    A copy chooses its own settings, without its fold's labels. The scaling and those choices do see
    the fold's values: otherwise each copy would have other constants to compile.
    """
    scaler, model = scaling.fit(data), None
    for fold in folds:
        y = data.y.copy()
        y[fold] = UNLABELLED
        config = resolve.resolve(given, Dataset(data.x, y, data.schema, name=data.name), scaler)
        rest = Dataset(np.delete(data.x, fold, axis=0), np.delete(y, fold), data.schema)
        fresh = create(config, rest, scaler)
        if model and _same_step(model, fresh):
            model.config = config
            for old, new in zip(checkpoint.state(model), checkpoint.state(fresh), strict=True):
                old.assign(new)
        else:
            model = fresh
        model.fit(rest.x, rest.y, epochs=config.epochs, verbose=0)
        checkpoint.require_finite(model)
        yield model


def _same_step(first: models.Model, second: models.Model) -> bool:
    def built_in(model: models.Model) -> tuple[object, ...]:
        settings = model.config.to_dict() | dict.fromkeys(model.config.method.outside_step)
        shapes = [variable.shape for variable in checkpoint.state(model)]
        return settings, model.rows, model.steps, shapes

    return built_in(first) == built_in(second)
