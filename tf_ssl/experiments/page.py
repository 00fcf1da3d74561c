"""An experiment's tables, from result files alone: a section for each budget that has any."""

import shlex
import statistics
from pathlib import Path

from tf_ssl import markdown
from tf_ssl.experiments import definition, figures, results
from tf_ssl.experiments.definition import Experiment, Table
from tf_ssl.experiments.figures import Cells
from tf_ssl.experiments.results import Result
from tf_ssl.files import write_text, written_whole

LEGEND = "Ours: mean ± sample standard deviation (number of seeds), at the last epoch."


def gather(experiment: Experiment, folder: Path, epochs: int | None) -> Cells:
    """Every one of the experiment's seeds that has a result at this budget."""
    return {
        (variant, column): [
            result
            for seed in experiment.seeds
            if (result := results.read(folder, experiment.config(variant, column, seed, epochs)))
        ]
        for variant in experiment.variants
        for column in experiment.columns
    }


def section(experiment: Experiment, cells: Cells) -> str:
    """The tables at one budget."""
    found = _flat(cells)
    if not found:
        return "No run has been measured at this budget.\n\n" + _tables(experiment, cells)
    seeds = [seed for seed in experiment.seeds if any(r.given["seed"] == seed for r in found)]
    machines = "; ".join(sorted({result.machine for result in found}))
    budget = f"Epochs: {_epochs(cells)}. Seeds: {', '.join(map(str, seeds))}. On {machines}."
    return f"{markdown.escaped(budget)}\n\n{_tables(experiment, cells)}"


def text(experiment: Experiment, folder: Path) -> str:
    parts = [f"# {markdown.escaped(experiment.title)}", experiment.about.strip(), LEGEND]
    budgets = _budgets(experiment, folder)
    for epochs, cells in budgets.items():
        option = "" if epochs is None else f" --epochs {epochs}"
        command = f"```\ntf-ssl reproduce {shlex.quote(experiment.source)}{option}\n```"
        parts += [f"## Epochs: {_epochs(cells)}", command, section(experiment, cells)]
        for name, table in _figures(experiment, epochs).items():
            parts.append(f"![{markdown.escaped(table.title)}]({name})")
    if not budgets:
        parts.append(section(experiment, gather(experiment, folder, None)))
    return "\n\n".join(filter(None, parts)) + "\n"


def write(experiment: Experiment, folder: Path) -> Path:
    for epochs, cells in _budgets(experiment, folder).items():
        for name, table in _figures(experiment, epochs).items():
            figure = figures.draw(experiment, table, cells, f"Epochs: {_epochs(cells)}")
            with written_whole(folder / name) as partial:
                figure.savefig(partial, dpi=80)
    path = folder / f"{experiment.name}.md"
    write_text(path, text(experiment, folder))
    return path


def refresh(folder: Path) -> None:
    """Rewrites the pages of our experiments that a shared run has outdated."""
    for name in definition.available():
        if (path := folder / f"{name}.md").exists():
            experiment, shown = definition.load(name), path.read_text("utf-8")
            current = text(experiment, folder)
            # Under another title, it is the page of a user's file with the same name.
            if shown != current and shown.partition("\n")[0] == current.partition("\n")[0]:
                write(experiment, folder)


def _budgets(experiment: Experiment, folder: Path) -> dict[int | None, Cells]:
    """The experiment's own, as None, and then any other that adds a run measured for it."""
    budgets: dict[int | None, Cells] = {}
    for epochs in (None, *results.epoch_budgets(folder)):
        cells = gather(experiment, folder, epochs)
        shown = [result.given for other in budgets.values() for result in _flat(other)]
        if any(r.given not in shown and r.has(experiment.measures) for r in _flat(cells)):
            budgets[epochs] = cells
    return budgets


def _figures(experiment: Experiment, epochs: int | None) -> dict[str, Table]:
    stem = experiment.name + ("" if epochs is None else f"-{epochs}-epochs")
    numbered = enumerate(experiment.tables, start=1)
    return {f"{stem}-{number}.png": table for number, table in numbered if table.figure}


def _flat(cells: Cells) -> list[Result]:
    return [result for cell in cells.values() for result in cell]


def _epochs(cells: Cells) -> str:
    return ", ".join(map(str, sorted({result.settings["epochs"] for result in _flat(cells)})))


def _tables(experiment: Experiment, cells: Cells) -> str:
    return "\n\n".join(_table(experiment, table, cells) for table in experiment.tables)


def _table(experiment: Experiment, table: Table, cells: Cells) -> str:
    places = [(column, heading) for column in experiment.columns for heading in table.values]
    headings = [f"{c} {h}" if len(table.values) > 1 else c or h for c, h in places]
    rows = []
    for variant in experiment.variants:
        ours = [_summary(cells[variant, c], table.values[h], table.decimals) for c, h in places]
        rows.append([variant, "ours", *ours])
        for source, figures_of in table.published.items():
            if variant in figures_of:
                rows.append(["", source, *(figure or "–" for figure in figures_of[variant])])
    title = f"**{markdown.escaped(table.title)}**"
    return f"{title}\n\n{markdown.table(['', 'Source', *headings], rows)}"


def _summary(cell: list[Result], name: str, decimals: int) -> str:
    values = figures.values_of(cell, name)
    diverged = sum(result.diverged is not None for result in cell)
    if not values:
        return f"{diverged} diverged" if diverged else "–"
    spread = f" ± {statistics.stdev(values):.{decimals}f}" if len(values) > 1 else ""
    failures = f"; {diverged} more diverged" if diverged else ""
    return f"{statistics.mean(values):.{decimals}f}{spread} ({len(values)}{failures})"
