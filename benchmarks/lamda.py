"""LAMDA-SSL's side of peers.py, as a script for its own environment. It never imports tf_ssl.

The arguments are the job and our settings, in JSON. Each line of input asks for some steps of the
peer's own `fit`, and a line of output gives their seconds and, if asked, the validation error.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import sklearn.utils.extmath
import torch
from sklearn.base import ClassifierMixin
from torch import nn

Schedule = Callable[[float], float]  # the share of the run that is done -> a factor on the rate
Recipe = tuple[dict[str, Any], Schedule]

CLASSES = 10
# Imported by its default configurations, for picture transforms that are not used here.
ABSENT = ("torchvision", "torchvision.transforms")


def lamda(path: str, name: str | None = None) -> Any:
    """A class of LAMDA-SSL's. Most are named as their module is."""
    return getattr(import_module(f"LAMDA_SSL.{path}"), name or path.rpartition(".")[2])


def algorithm(name: str) -> Any:
    # Two private names that scikit-learn has since dropped or moved.
    ClassifierMixin._estimator_type = "classifier"
    sklearn.utils._approximate_mode = sklearn.utils.extmath._approximate_mode
    sys.modules.update(dict.fromkeys(ABSENT, mock.MagicMock()))
    found = lamda(f"Algorithm.Classification.{name}")
    for module in ABSENT:
        del sys.modules[module]
    return found


def ladder(ours: SimpleNamespace, features: int, own_defaults: bool) -> Recipe:
    depth = len(ours.widths)
    shape = {"dim_in": features, "num_classes": CLASSES, "dim_encoder": ours.widths}
    if own_defaults:  # its schedule holds the rate for the whole of its default run
        lambdas = [0.1] * depth + [10.0, 1000.0]
        return shape | {
            "lambda_u": lambdas,
            "encoder_activations": [nn.ReLU()] * depth,
        }, lambda _: 1
    return shape | {
        "lambda_u": [ours.lambda_2] * depth + [ours.lambda_1, ours.lambda_0],
        "encoder_activations": [nn.LeakyReLU(ours.slope)] * depth,
        "noise_std": ours.noise,
        "optimizer": lamda("Opitimizer.Adam")(ours.learning_rate),
    }, late_decay(ours.decay)


def vat(ours: SimpleNamespace, features: int, own_defaults: bool) -> Recipe:
    if own_defaults:  # but with its own perceptron, in place of a wide residual network
        activations = [nn.ReLU()] * len(ours.widths)
        plain = lamda("Network.MLPCLS")(features, ours.widths, activations, CLASSES)
        settings = {"network": nn.Sequential(nn.Flatten(), plain), "augmentation": None}
        return settings, lambda done: (1 + math.cos(math.pi * done)) / 2
    layers: list[nn.Module] = [nn.Flatten()]
    for below, width in zip([features, *ours.widths], [*ours.widths, CLASSES], strict=True):
        # As 1 × 1 pictures, since its VAT shields only BatchNorm2d from the perturbed passes.
        normalise = [nn.Unflatten(1, (width, 1, 1)), nn.BatchNorm2d(width), nn.Flatten()]
        layers += [nn.Linear(below, width, bias=False), *normalise]
        layers += [nn.LeakyReLU(ours.slope), GaussianNoise(ours.hidden_noise)]
    return {
        "network": nn.Sequential(*layers[:-2]),
        "augmentation": None,
        "optimizer": lamda("Opitimizer.Adam")(ours.learning_rate),
        "eps": ours.epsilon_0,
        "lambda_u": ours.alpha,
        "lambda_entmin": ours.entropy,
        "warmup": 1e-9,
        "weight_decay": 0,
        "ema_decay": None,
    }, late_decay(ours.decay)


def late_decay(share: float) -> Schedule:
    return lambda done: min(1, (1 - done) / max(share, 1e-9))


class GaussianNoise(nn.Module):
    def __init__(self, sigma: float) -> None:
        super().__init__()
        self.sigma = sigma

    def forward(self, h: torch.Tensor) -> torch.Tensor:
        return h.add(torch.randn_like(h), alpha=self.sigma) if self.training else h


def feeding(ours: SimpleNamespace, steps: int) -> dict[str, Any]:
    """Its own loaders, on scaled arrays: its default picture transforms would only slow it."""
    labelled = lamda("Dataloader.LabeledDataloader", "LabeledDataLoader")
    unlabelled = lamda("Dataloader.UnlabeledDataloader", "UnlabeledDataLoader")
    shuffled = lamda("Sampler.RandomSampler")
    current = {"prefetch_factor": None}  # PyTorch now refuses its default
    # mu=None allows any two batch sizes, but leaves this attribute unset.
    lamda("Dataloader.TrainDataloader", "TrainDataLoader").mu = None
    return {
        "labeled_dataset": lamda("Dataset.LabeledDataset")(),
        "unlabeled_dataset": lamda("Dataset.UnlabeledDataset")(),
        "test_dataset": lamda("Dataset.UnlabeledDataset")(),
        "labeled_dataloader": labelled(ours.labelled_batch, **current),
        "unlabeled_dataloader": unlabelled(ours.unlabelled_batch, **current),
        "test_dataloader": unlabelled(500, **current),
        "labeled_sampler": shuffled(num_samples=steps * ours.labelled_batch),
        "unlabeled_sampler": shuffled(num_samples=steps * ours.unlabelled_batch),
        "mu": None,
        "epoch": 1,
        "num_it_epoch": steps,
        "num_it_total": steps,
        "scheduler": None,  # its schedulers pass an argument that PyTorch has dropped
    }


class Turns:
    """Called after each step. It holds `fit` there once a request's steps are taken."""

    seconds: list[float]
    resumed: float

    def __init__(self, score: Callable[[], float]) -> None:
        self.score = score
        self.reply(", ".join(f"{name} {version(name)}" for name in ("LAMDA-SSL", "torch")))

    def __call__(self) -> None:
        now = time.perf_counter()
        self.seconds.append(now - self.resumed)
        self.resumed = now
        if len(self.seconds) == self.request["steps"]:
            error = self.score() if self.request["score"] else None
            time.sleep(0.2)  # OpenMP's threads spin for a while
            self.reply({"seconds": self.seconds, "error": error})

    def reply(self, answer: Any) -> None:
        print(json.dumps(answer), flush=True)
        self.request = json.loads(sys.stdin.readline() or sys.exit())
        self.seconds, self.resumed = [], time.perf_counter()


def main(job: dict[str, Any], ours: SimpleNamespace) -> None:
    warnings.simplefilter("ignore", SyntaxWarning)
    torch.manual_seed(ours.seed)
    np.random.seed(ours.seed)
    with np.load(Path(job["rows"])) as rows:
        x, held_x = (rows[name] / np.float32(255) for name in ("x", "held_x"))
        y, held_y = rows["y"], rows["held_y"]

    name, recipe = {"ladder": ("LadderNetwork", ladder), "vat": ("VAT", vat)}[ours.model]
    kind = algorithm(name)
    settings, schedule = recipe(ours, x[0].size, job["settings"] == "its_defaults")
    model = kind(**settings, **feeding(ours, job["steps"]))
    finish_step = model.end_fit_batch

    def end_fit_batch(result: Any) -> None:
        for group in model._optimizer.param_groups:
            group["lr"] = model.optimizer.lr * schedule(model.it_total / job["steps"])
        finish_step(result)
        turns()

    model.end_fit_batch = end_fit_batch
    torch.optim.SGD([torch.zeros(1)])  # the first optimiser imports much; keep that off the clock
    turns = Turns(lambda: 100 * float(np.mean(model.predict(held_x) != held_y)))
    model.fit(x[y >= 0], y[y >= 0], x)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), SimpleNamespace(**json.loads(sys.argv[2])))
