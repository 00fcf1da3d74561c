"""Finding again the rows that a run was trained and tested on."""

from tf_ssl.data import sources
from tf_ssl.data.dataset import Dataset, Rows
from tf_ssl.errors import InputError
from tf_ssl.training import folder, resolve
from tf_ssl.training.run import Run


def own_data(run: Run, source: str | None = None) -> Dataset:
    """The data as the run saw it. `source` is where it lies now, if it has moved."""
    config = run.config
    data = resolve.visible(config, _read(run, source, config.test))
    if run.folder and data.fingerprint() != folder.read_config(run.folder)[1].get("fingerprint"):
        raise InputError(
            f"{source or config.data} no longer holds the rows that the run in {run.folder} had. "
            "Give the original with --data, or other labelled rows with --test."
        )
    return data


def with_other_test(run: Run, test: str, source: str | None = None) -> Dataset:
    data = _read(run, source, test)
    if data.schema != run.schema:
        raise InputError(
            f"{source or run.config.data} no longer has the columns and classes that the run "
            "had. Give the original with --data."
        )
    return data


def held_out(data: Dataset, validation: bool = False) -> Rows:
    rows = data.validation if validation else data.test
    if rows is None:
        kind = "validation" if validation else "test"
        raise InputError(f"The run has no {kind} rows. Give some labelled rows with --test.")
    return rows


def _read(run: Run, source: str | None, test: str | None) -> Dataset:
    source = source or run.config.data
    if source is None:
        raise InputError("The run was trained on rows in memory. Give their file with --data.")
    return sources.read(source, run.config.target, test)
