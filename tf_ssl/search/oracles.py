"""KerasTuner's oracles, made to try our starting points first and to outlive failed trials."""

import warnings
from typing import Any

import keras_tuner
import numpy as np
from keras_tuner import oracles
from keras_tuner.src.engine.trial import Trial
from sklearn.exceptions import ConvergenceWarning

from tf_ssl.errors import unknown
from tf_ssl.search.hypermodel import OBJECTIVE, HyperModel

TRIALS = 11  # as in the thesis's code


class Oracle(keras_tuner.Oracle):
    """Keeps no files: KerasTuner's are several, and a kill can tear them or leave them at odds."""

    starts: list[dict[str, float]]

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        if len(self.trials) < len(self.starts):
            return {"status": "RUNNING", "values": dict(self.starts[len(self.trials)])}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return super().populate_space(trial_id)

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"trials": [t.get_state() for t in self.trials.values()]}

    def set_state(self, state: dict[str, Any]) -> None:
        self.trials = {trial["trial_id"]: Trial.from_state(trial) for trial in state["trials"]}
        super().set_state(state)

    def save(self) -> None:
        pass

    def _save_trial(self, trial: Trial) -> None:
        pass


class _Bayesian(Oracle, oracles.BayesianOptimizationOracle):
    def populate_space(self, trial_id: str) -> dict[str, Any]:
        # KerasTuner does not save this generator, so a resumed search would go another way.
        self._random_state = np.random.RandomState([self.seed, len(self.trials)])
        return super().populate_space(trial_id)

    def _vectorize_trials(self) -> tuple[np.ndarray, np.ndarray]:
        """Failed and running trials count as the worst, or their points would be chosen again."""
        trials, space = self.trials.values(), self.hyperparameters.space
        x = [[hp.value_to_prob(t.hyperparameters[hp.name]) for hp in space] for t in trials]
        errors = np.array([trial.score for trial in trials], float)
        # On a log scale, so that one error of 90% does not flatten the difference of 2% from 3%.
        return np.array(x), np.log1p(np.nan_to_num(errors, nan=np.nanmax(errors)))


class _Hyperband(Oracle, oracles.HyperbandOracle):
    pass


class _Random(Oracle, oracles.RandomSearchOracle):
    pass


def create(algorithm: str, hypermodel: HyperModel, trials: int | None) -> Oracle:
    space = keras_tuner.HyperParameters()
    start = hypermodel.values(space)
    # KerasTuner's own opening of three random trials a setting would outlast the whole search.
    opening = max(3, len(start))
    kinds: dict[str, tuple[type[Oracle], dict[str, int]]] = {
        "bayesian": (_Bayesian, {"num_initial_points": opening}),
        "hyperband": (_Hyperband, {"max_epochs": hypermodel.config.epochs}),
        "random": (_Random, {}),
    }
    if algorithm not in kinds:
        raise unknown("search", algorithm, kinds)
    kind, options = kinds[algorithm]
    seed = hypermodel.config.seed + 1  # it reads 0 as unseeded
    oracle = kind(
        OBJECTIVE, seed=seed, hyperparameters=space, max_consecutive_failed_trials=None, **options
    )
    oracle.max_trials = trials or (None if algorithm == "hyperband" else TRIALS)
    oracle.verbose = 0
    # With `fit`'s own values among the trials, tuning cannot lose to not tuning.
    untuned: dict[str, Any] = hypermodel.untuned
    oracle.starts = [start, untuned] if all(untuned.values()) and untuned != start else [start]
    return oracle
