"""A search in a folder, which any number of workers may join, leave or die in.

Its whole state is one file, replaced under a lock. A worker also holds a lock on the trial that it
trains, so a running trial that nobody holds is one to resume.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import keras
import yaml
from filelock import BaseFileLock, FileLock, Timeout
from keras_tuner.src.engine.trial import Trial

from tf_ssl.errors import Diverged, InputError, refusing
from tf_ssl.files import write_text
from tf_ssl.isolation import train
from tf_ssl.predictions import save_csv
from tf_ssl.search import oracles
from tf_ssl.search.hypermodel import OBJECTIVE, HyperModel
from tf_ssl.training.folder import require_empty

STATE, BEST, TABLE = "search.json", "best.yaml", "trials.csv"


class Search:
    def __init__(
        self,
        hypermodel: HyperModel,
        folder: Path,
        algorithm: str = "bayesian",
        trials: int | None = None,
    ) -> None:
        self.hypermodel, self.folder = hypermodel, folder
        self.oracle = oracles.create(algorithm, hypermodel, trials)
        # The data is known by its fingerprint, and more trials only extend a search.
        self.identity = hypermodel.config.given() | {
            "data": hypermodel.visible.fingerprint(),
            "search": algorithm,
            "ranges": {name: list(bounds) for name, bounds in hypermodel.ranges.items()},
        }
        folder.mkdir(parents=True, exist_ok=True)
        with self._state():
            pass

    def work(self, verbose: bool = True) -> Iterator[Trial]:
        """Trains trials, and yields each as it ends, until every worker's have ended."""
        while True:
            with self._state():
                claim = self._claim()
            if claim is None and not self.oracle.ongoing_trials:
                return
            if claim is None:
                time.sleep(1)
                continue
            trial, lock = claim
            try:
                ended = self._train(trial, verbose)
            finally:
                lock.release()
            keras.backend.clear_session()
            yield ended

    def trials(self) -> list[Trial]:
        return list(self.oracle.trials.values())

    def epochs(self, trial: Trial) -> int:
        return trial.hyperparameters.values.get("tuner/epochs", self.hypermodel.config.epochs)

    def values(self, trial: Trial) -> dict[str, float]:
        return self.hypermodel.values(trial.hyperparameters)

    def best(self) -> Trial | None:
        """Of the longest trials, the one with the lowest error; the earliest, in a tie."""
        completed = [trial for trial in self.trials() if trial.status == "COMPLETED"]
        return min(completed, key=lambda trial: (-self.epochs(trial), trial.score), default=None)

    def _claim(self) -> tuple[Trial, BaseFileLock] | None:
        for trial in self.oracle.ongoing_trials.values():
            with suppress(Timeout):
                return trial, self._hold(trial)
        trial = self.oracle.create_trial(tuner_id=str(len(self.oracle.trials)))
        return (trial, self._hold(trial)) if trial.status == "RUNNING" else None

    def _hold(self, trial: Trial) -> BaseFileLock:
        lock = FileLock(self.folder / f".trial-{number(trial)}.lock")
        lock.acquire(blocking=False)
        return lock

    def _train(self, trial: Trial, verbose: bool) -> Trial:
        out = self.folder / "trials" / str(number(trial))
        config = self.hypermodel.settings(trial.hyperparameters, self.epochs(trial))
        try:
            error = train(config, self.hypermodel.data, out, verbose).metrics[OBJECTIVE.name]
            trial.status = "COMPLETED"
        except Diverged as diverged:
            trial.status, trial.message = "FAILED", str(diverged)
        with self._state():
            if trial.status == "COMPLETED":
                self.oracle.update_trial(trial.trial_id, {OBJECTIVE.name: error})
            self.oracle.end_trial(trial)
        return self.oracle.get_trial(trial.trial_id)

    @contextmanager
    def _state(self) -> Iterator[None]:
        """Brings the oracle up to date, and saves it and its summaries after the block."""
        path = self.folder / STATE
        with FileLock(self.folder / ".search.lock"):
            if path.exists():
                self._load(path)
            else:
                require_empty(self.folder)
            yield
            state = {"identity": self.identity, "oracle": self.oracle.get_state()}
            write_text(path, json.dumps(state))
            self._write_summaries()

    def _load(self, path: Path) -> None:
        with refusing(f"{path} is damaged", "Restore it, or choose another folder"):
            state = json.loads(path.read_bytes())
            had, asked = state["identity"], self.identity
            if changed := [n for n in sorted(had | asked) if had.get(n) != asked.get(n)]:
                raise InputError(
                    f"{self.folder} holds a different search, with other {', '.join(changed)}. "
                    "Choose another folder, or ask for the same search again."
                )
            self.oracle.set_state(state["oracle"])

    def _write_summaries(self) -> None:
        lines = [["trial", "status", "epochs", OBJECTIVE.name, *self.hypermodel.ranges]]
        for trial in self.trials():
            facts = [number(trial), trial.status.lower(), self.epochs(trial), trial.score]
            lines.append([*facts, *self.values(trial).values()])
        save_csv(self.folder / TABLE, lines)
        if best := self.best():
            settings = self.hypermodel.given.given() | self.values(best)
            text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
            write_text(self.folder / BEST, text)


def number(trial: Trial) -> int:
    return int(trial.trial_id) + 1
