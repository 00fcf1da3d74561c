"""Training and measuring whatever an experiment still lacks."""

import pkgutil
import platform
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
from filelock import FileLock

from tf_ssl.data import scaling, sources
from tf_ssl.errors import Diverged, InputError
from tf_ssl.experiments import measures, page, results
from tf_ssl.experiments.definition import Experiment, run_name
from tf_ssl.experiments.results import Result
from tf_ssl.isolation import train
from tf_ssl.settings import presets
from tf_ssl.settings.config import Config
from tf_ssl.training import devices, folder, resolve
from tf_ssl.training.job import prepare
from tf_ssl.training.run import Run


@dataclass
class Runner:
    experiment: Experiment
    runs: Path  # holds the run folders, which experiments share
    results: Path

    def __post_init__(self) -> None:
        self.measures = {path: _measure(path) for path in self.experiment.measures}
        for place in (self.runs, self.results):
            place.mkdir(parents=True, exist_ok=True)

    def require_current(self, config: Config) -> None:
        """A run's name leaves out what its preset gave, so an older preset's would pass for it."""
        name, stored = run_name(config), []
        if result := results.read(self.results, config):
            stored.append(Config(**result.settings))
        if (self.runs / name / folder.CONFIG).exists():
            stored.append(folder.read_config(self.runs / name)[0])
        for settings in stored:
            data_name = settings.data if sources.is_name(str(settings.data)) else None
            if changes := presets.changed(config, settings, data_name):
                raise InputError(
                    f"The preset has changed {', '.join(changes)} since {name} was trained. Move "
                    f"it out of {self.runs} and {self.results / 'measured'}, to train it again."
                )

    def is_measured(self, config: Config) -> bool:
        result = results.read(self.results, config)
        return result is not None and result.has(self.experiment.measures)

    def is_trained(self, config: Config) -> bool:
        return folder.is_finished(self.runs / run_name(config))

    def complete(self, config: Config) -> None:
        """Trains or resumes the run if need be, and takes the measures that its result lacks."""
        out = self.runs / run_name(config)
        earlier = results.read(self.results, config)
        try:
            run = Run.open(out) if self.is_trained(config) else train(config, None, out)
        except Diverged as error:
            print(f"{error} It is counted as diverged.", flush=True)
            result = _new_result(config, out).model_copy(update={"diverged": str(error)})
            results.write(self.results, config, result)
            return
        result = _new_result(config, out)
        result.values = measures.basics(run)
        # A run that had to be trained again may differ, and one result never mixes two models.
        if earlier and result.values.items() <= earlier.values.items():
            result = earlier
        for path, measure in self.measures.items():
            if path not in result.measures:
                result.values |= {name: float(value) for name, value in measure(run).items()}
                result.measures.append(path)
        wanted = [name for table in self.experiment.tables for name in table.values.values()]
        if absent := [name for name in wanted if name not in result.values]:
            print(f"This run has no {', '.join(absent)}. It has {', '.join(result.values)}.")
        results.write(self.results, config, result)
        keras.backend.clear_session()

    def write_page(self) -> Path:
        with FileLock(self.runs / ".lock"):  # several processes may share an experiment
            path = page.write(self.experiment, self.results)
            page.refresh(self.results)
        return path

    def adopt(self, source: Path, configs: Sequence[Config]) -> bool:
        """Copies in a finished run, if training one of `configs` would only repeat it."""
        stored, record = folder.read_config(source)
        for config in configs if folder.is_finished(source) else ():
            out = self.runs / run_name(config)
            if not out.exists() and _is_same_run(config, stored, record.get("fingerprint")):
                partial = out.with_name(f".partial.{out.name}")
                shutil.copytree(source, partial, dirs_exist_ok=True)
                partial.rename(out)
                return True
        return False


def machine(config: Config) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{devices.describe(config)}, {named[1] if named else platform.machine()}"


def _new_result(config: Config, out: Path) -> Result:
    stored, record = folder.read_config(out)
    return Result(
        given=config.given(),
        machine=machine(stored),
        versions=record["versions"],
        settings=stored.to_dict(),
    )


def _is_same_run(config: Config, stored: Config, fingerprint: str | None) -> bool:
    if config.model != stored.model or not all(
        stored.to_dict()[name] == value for name, value in config.given().items()
    ):
        return False
    job = prepare(config)
    resolved = resolve.resolve(job.given, job.data, scaling.fit(job.data))
    return job.data.fingerprint() == fingerprint and resolved.to_dict() == stored.to_dict()


def _measure(path: str) -> Callable[[Run], dict[str, float]]:
    try:
        return pkgutil.resolve_name(path).__call__  # which only a callable has
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot find the measure {path} ({error}). Use module:function."
        ) from None
