"""All of a model's state in one file. Noise and batches follow from the step count within it."""

import json
from pathlib import Path

import keras
import numpy as np

from tf_ssl.errors import Diverged, refusing
from tf_ssl.files import written_whole

History = list[dict[str, float]]


def state(model: keras.Model) -> list[keras.Variable]:
    optimizers = [value for value in vars(model).values() if isinstance(value, keras.Optimizer)]
    return [*model.weights, *(v for optimizer in optimizers for v in optimizer.variables)]


def require_finite(model: keras.Model) -> None:
    """An update can overflow after the last loss was measured."""
    for variable in model.weights:
        if not np.isfinite(variable.numpy()).all():
            step = int(model.optimizer.iterations.numpy())
            raise Diverged(f"The weights {variable.path} stopped being finite by step {step}.")


def save(path: Path, model: keras.Model, history: History) -> None:
    require_finite(model)
    with written_whole(path) as partial:
        np.savez(partial, *(v.numpy() for v in state(model)), history=json.dumps(history))


def restore(path: Path, model: keras.Model) -> History:
    """Loads a checkpoint into a compiled model, if there is one."""
    if not path.exists():
        return []
    with (
        refusing(f"{path} is damaged", "Delete it to start the run over"),
        path.open("rb") as file,
        np.load(file) as arrays,
    ):
        for index, variable in enumerate(state(model)):
            variable.assign(arrays[f"arr_{index}"])
        return json.loads(str(arrays["history"]))
