"""Finding again the rows that a run was trained and tested on."""

from dataclasses import replace

from tf_ssl.data.dataset import Dataset, Rows
from tf_ssl.errors import InputError
from tf_ssl.training import folder, resolve
from tf_ssl.training.run import Run


def own_data(run: Run, source: str | None = None) -> Dataset:
    """The data as the run saw it. `source` is where it lies now, if it has moved."""
    source = source or run.config.data
    if source is None:
        raise InputError("The run was trained on rows in memory. Give their file with --data.")
    try:
        data = resolve.visible(*resolve.load(run.config, source))
    except InputError as error:
        remedy = "If it has moved, say where with --data."
        raise InputError(f"The run's own data is needed. {error} {remedy}") from None
    if run.folder is None:
        return data
    fingerprint = folder.read_config(run.folder)[1].get("fingerprint")
    for seen in (data, replace(data, test=None)):  # a search hides the test rows from its trials
        if seen.fingerprint() == fingerprint:
            return seen
    raise InputError(
        f"{source} or its test file no longer holds the rows that the run in {run.folder} had. "
        "Give the original with --data."
    )


def held_out(data: Dataset, validation: bool = False) -> Rows:
    rows = data.validation if validation else data.test
    if rows is None:
        kind = "validation" if validation else "test"
        other = ", or attack its validation rows with --validation" if data.validation else ""
        raise InputError(f"The run has no {kind} rows. Give labelled rows with --test{other}.")
    return rows
