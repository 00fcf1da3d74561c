"""An attack's files. Each kind of attack has its own, so a row needs only a norm and a size."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tf_ssl import markdown
from tf_ssl.data.dataset import Rows
from tf_ssl.data.schema import Schema
from tf_ssl.errors import refusing
from tf_ssl.files import write_text, written_whole
from tf_ssl.robustness.scoring import Outcome, caveat
from tf_ssl.training.run import Run

Errors = dict[tuple[str, float], float]  # by norm and size
TITLES = {"1": "L1", "2": "L2", "inf": "L∞"}
MAX_GRID_ROWS = 13


def name(traits: Sequence[str], other_rows: Rows | None = None) -> str:
    """Such as "attack" for the thesis's on the run's test rows, or "attack-pgd40-clip"."""
    if other_rows is not None:
        digest = hashlib.sha256(other_rows.x.tobytes() + other_rows.y.tobytes())
        traits = [*traits, f"test-{digest.hexdigest()[:6]}"]
    return "-".join(["attack", *traits])


def read(path: Path) -> Errors:
    with refusing(f"{path} is damaged", "Restore it, or delete it to start its table over"):
        rows = json.loads(path.read_bytes()) if path.exists() else []
        if any(row["norm"] not in TITLES for row in rows):
            raise ValueError("it names an unknown norm")
        return {(row["norm"], float(row["eps"])): float(row["error"]) for row in rows}


def write(path: Path, earlier: Errors, outcomes: Sequence[Outcome], run: Run) -> str:
    """Writes the JSON file at `path` and the table and pictures beside it; returns the table."""
    clean, *attacked = outcomes
    errors = dict(sorted((earlier | {(o.norm, o.eps): o.error for o in attacked}).items()))
    rows = [{"norm": norm, "eps": eps, "error": error} for (norm, eps), error in errors.items()]
    write_text(path, json.dumps(rows, indent=1) + "\n")

    errors |= {(norm, 0.0): clean.error for norm, _ in errors}
    table = f"{_table(errors)}\n\n{caveat(run)}".strip()
    write_text(path.with_suffix(".md"), table + "\n")
    figures = {path.with_suffix(".png"): _curves(errors)}
    if run.schema.is_picture:
        figures[path.with_name(f"{path.stem}-examples.png")] = _grid(outcomes, run.schema)
    for place, figure in figures.items():
        with written_whole(place) as partial:
            figure.savefig(partial)
    return table


def _table(errors: Errors) -> str:
    norms, sizes = (sorted(set(axis)) for axis in zip(*errors, strict=True))
    rows = [
        [f"{eps:g}", *(f"{errors[n, eps]:.2f}" if (n, eps) in errors else "" for n in norms)]
        for eps in sizes
    ]
    return markdown.table(["Size", *(f"{TITLES[norm]} error, %" for norm in norms)], rows)


def _curves(errors: Errors) -> Figure:
    figure = Figure((5, 3.5), layout="constrained")
    axes = figure.subplots()
    for norm, title in TITLES.items():
        if points := sorted((eps, error) for (n, eps), error in errors.items() if n == norm):
            axes.plot(*zip(*points, strict=True), "o-", label=title)
    axes.set(xlabel="Size of the perturbation", ylabel="Error, %", ylim=(0, None))
    axes.legend()
    return figure


def _grid(outcomes: Sequence[Outcome], schema: Schema) -> Figure:
    """A row of pictures for each attack, captioned in red where it changed the prediction."""
    clean = outcomes[0]
    places = np.unique(np.linspace(0, len(outcomes) - 1, MAX_GRID_ROWS).round().astype(int))
    figure = Figure((0.9 * len(clean.examples) + 0.5, 1.1 * len(places)))
    figure.subplots_adjust(0.05, 0.02, 0.99, 1 - 0.25 / len(places), 0.1, 0.4)
    grid = figure.subplots(len(places), len(clean.examples), squeeze=False)
    for line, outcome in zip(grid, (outcomes[place] for place in places), strict=True):
        line[0].set_ylabel(f"{TITLES[outcome.norm]} {outcome.eps:g}" if outcome.norm else "Clean")
        for column, axes in enumerate(line):
            picture, guess = outcome.examples[column].clip(0, 1), outcome.guesses[column]
            channels = slice(3) if picture.shape[-1] >= 3 else 0
            axes.imshow(picture[..., channels], cmap="gray", vmin=0, vmax=1)
            colour = "black" if guess == clean.guesses[column] else "red"
            caption = str(schema.classes[guess])[:12]
            axes.set_title(caption, color=colour, fontsize=8, pad=2, parse_math=False)
            axes.set(xticks=[], yticks=[])
    return figure
