"""The files that `generate` can add to a run's folder."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tf_ssl import markdown
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.files import write_text, written_whole
from tf_ssl.generation import grids, measures
from tf_ssl.generation.sampler import Sampler
from tf_ssl.robustness.rows import own_data
from tf_ssl.training import resolve
from tf_ssl.training.run import Run


@dataclass
class Studio:
    """Each method writes one file, and returns what to tell the user."""

    folder: Path
    source: str | None = None  # where the run's data lies now, if it has moved
    count: int = 10  # pictures in a row
    seed: int = 0

    def __post_init__(self) -> None:
        self.run = Run.open(self.folder)

    @cached_property
    def data(self) -> Dataset:
        return own_data(self.run, self.source)

    @property
    def painter(self) -> Sampler:
        return Sampler(_of_pictures(self.run))

    def samples(self) -> str:
        if self.run.schema.shape == (1,):
            return self._save("samples", grids.densities(Sampler(self.run), self.data, self.seed))
        return self._save("samples", grids.samples(self.painter, self.count, self.seed))

    def of_class(self, name: str) -> str:
        figure = grids.of_class(self.painter, name, self.count, self.seed)
        return self._save(f"samples-{name}", figure)

    def reconstructions(self) -> str:
        figure = grids.reconstructions(self.painter, self.data, self.count, self.seed)
        return self._save("reconstructions", figure)

    def interpolations(self, path: str) -> str:
        keep_norm = path != "linear"
        figure = grids.interpolations(self.painter, self.data, keep_norm, self.count, self.seed)
        return self._save(f"interpolations-{path}", figure)

    def edit(self, attribute: str) -> str:
        figure = grids.edits(self.painter, self.data, attribute, self.count, self.seed)
        return self._save(f"edit-{attribute}", figure)

    def filters(self, others: Sequence[Path] = ()) -> str:
        runs = [_of_pictures(run) for run in (self.run, *map(Run.open, others))]
        return self._save(
            "filters-compared" if others else "filters", grids.filters(runs, self.count)
        )

    def features(self) -> str:
        """For every input row in order, so validation rows are read again with the rest."""
        sampler, data, path = Sampler(self.run), self.data, self.folder / "features.npy"
        if data.validation:
            data = resolve.load(self.run.config, self.source)[1]
        content = io.BytesIO()  # NumPy's own error would not say that the disk is full
        np.save(content, sampler.encode(data.x, sampler.one_hot(data.y)))
        with written_whole(path) as partial:
            partial.write_bytes(content.getbuffer())
        return f"Saved {path}"

    def judge(self, file: Path | None = None) -> str:
        file, path = file or self.folder / "judge" / "judge.keras", self.folder / "quality.json"
        values = measures.judged(_of_pictures(self.run), file, self.source, self.seed)
        write_text(path, json.dumps(values, indent=1) + "\n")
        table = markdown.table(["Measure", "Value"], [[n, f"{v:g}"] for n, v in values.items()])
        return f"{table}\nSaved {path}"

    def _save(self, name: str, figure: Figure) -> str:
        plain = re.sub(r"[^\w-]", "_", name)[:60]  # a class's name may hold anything
        path = self.folder / f"{plain}.png"
        grids.save(figure, path)
        return f"Saved {path}"


def _of_pictures(run: Run) -> Run:
    if not run.schema.is_picture:
        raise InputError(
            f"The run in {run.folder} was trained on columns, so it has no pictures to draw. "
            "Train on pictures, or ask an encoder for --features."
        )
    return run
