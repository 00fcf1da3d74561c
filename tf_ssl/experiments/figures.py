"""The thesis's two kinds of figure, of a table's first value."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tf_ssl.experiments.definition import Experiment, Table
from tf_ssl.experiments.results import Result

Cells = dict[tuple[str, str], list[Result]]  # by variant and column; a result for each seed


def values_of(cell: list[Result], name: str) -> list[float]:
    return [result.values[name] for result in cell if name in result.values]


@matplotlib.rc_context({"text.parse_math": False})
def draw(experiment: Experiment, table: Table, cells: Cells, budget: str) -> Figure:
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    (_bars if table.figure == "bars" else _trend)(axes, experiment, table, cells)
    axes.set_title(f"{table.title}. {budget}", fontsize=10)
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
    return figure


def _bars(axes: Axes, experiment: Experiment, table: Table, cells: Cells) -> None:
    """Figure 6.1: a bar for each variant and column, and a cross for a second value."""
    heading, name = next(iter(table.values.items()))
    count, rows = len(experiment.columns), np.arange(len(experiment.variants))
    for number, column in enumerate(experiment.columns):
        places = rows + 0.8 * ((number + 0.5) / count - 0.5)
        line = [cells[variant, column] for variant in experiment.variants]
        mean, deviation = _moments(line, name)
        axes.bar(places, mean, 0.8 / count, yerr=deviation, label=column)
        if table.crosses:
            axes.plot(places, _moments(line, table.crosses)[0], "kx")
    axes.set_xticks(rows, experiment.variants, rotation=20, ha="right")
    axes.set(ylabel=heading, xlim=(-0.5, len(rows) - 0.5))


def _trend(axes: Axes, experiment: Experiment, table: Table, cells: Cells) -> None:
    """Figure 6.2: each variant across the columns, centred on its own mean."""
    heading, name = next(iter(table.values.items()))
    places = np.arange(len(experiment.columns))
    for variant in experiment.variants:
        mean, deviation = _moments([cells[variant, column] for column in experiment.columns], name)
        if not np.isnan(mean).all():
            axes.errorbar(places, mean - np.nanmean(mean), deviation, fmt="o-", label=variant)
    axes.set_xticks(places, experiment.columns)
    axes.set_ylabel(f"{heading}, less the model's mean")


def _moments(line: list[list[Result]], name: str) -> tuple[np.ndarray, np.ndarray]:
    values = [values_of(cell, name) for cell in line]
    mean = [np.mean(cell) if cell else np.nan for cell in values]
    return np.array(mean), np.array([np.std(v, ddof=1) if len(v) > 1 else 0 for v in values])
