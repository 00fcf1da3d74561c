"""Gathers the answers and fills in page.html."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import jinja2
import numpy as np

from tf_ssl import predictions
from tf_ssl.data import summary
from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.files import write_text
from tf_ssl.report import advice, drawings, evidence, findings, views
from tf_ssl.training.job import Job
from tf_ssl.training.run import Run

PAGE, LABEL_NEXT = "report.html", "label_next.csv"
SUGGESTIONS = 100
SAMPLE = 5000  # labelled rows, and as many unlabelled ones, that the advice looks at


def write(run: Run, job: Job, folder: Path, say: Callable[[str], None] = print) -> None:
    """Writes label_next.csv, then report.html."""
    seed, classes, seen = run.config.seed, run.schema.classes, job.data
    origin = cast(np.ndarray, seen.origin)
    names = [job.whole.row_names[row] for row in origin.tolist()]

    unlabelled = np.flatnonzero((seen.y == UNLABELLED) & ~predictions.are_blank(seen.x))
    pool = views.view(run, seen.x, views.some(unlabelled, SAMPLE, seed))
    labelled = views.view(run, seen.x, views.some(seen.labelled, SAMPLE, seed))
    y = seen.y[labelled.positions]
    suggested = [
        (pool.positions[place], pool.p[place].argmax(), pool.p[place].max())
        for place in advice.label_next(pool, labelled, SUGGESTIONS)
    ]
    lines = [(names[row], classes[best], f"{p:.6f}") for row, best, p in suggested]
    predictions.save_csv(folder / LABEL_NEXT, [("row", "guess", "confidence"), *lines])

    found = evidence.gather(run, job.given, seen, job.whole.y[origin], say)
    answers = {}
    if found:
        accuracy = findings.share(found.right)
        answers = {
            "accuracy": accuracy,
            "comparison": findings.compare(found),
            "recalls": findings.recalls(found),
            "overall": findings.bands(found, (0.0,))[0],
            "bands": findings.bands(found),
        }
        say(
            f"Accuracy {accuracy.value:.1%} (95% interval {accuracy.low:.1%} to "
            f"{accuracy.high:.1%}), on {accuracy.rows:,} rows kept out of training."
        )
    else:
        say("There are too few labels to estimate the accuracy.")

    dots = drawings.feature_map(pool, labelled, y, seed)
    page = _template().render(
        answers,
        run=run,
        source=Path(run.config.data).name if run.config.data else None,
        classes=classes,
        colours=[drawings.colour(label, len(classes)) for label in range(len(classes))],
        labels=np.bincount(seen.y[seen.labelled], minlength=len(classes)).tolist(),
        description=summary.describe(seen),
        evidence=found,
        unlabelled=len(unlabelled),
        pool=len(pool.p),
        checked=len(y),
        suggested=suggested,
        suspects=advice.suspects(pool, labelled, y, seed) if found else None,
        curves=drawings.curves(run.history),
        dots=dots,
        landmarks=drawings.landmarks(dots),
        has_file_names=bool(job.whole.names),
        name=names.__getitem__,
        thumbnail=lambda row: drawings.thumbnail(seen.x[row], run.schema),
    )
    write_text(folder / PAGE, page.encode(errors="backslashreplace").decode())


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share, digits=0: f"{share:.{digits}%}"
    environment.filters["number"] = "{:,}".format
    limits = {"fewest": evidence.FEWEST_ROWS, "fewest_per_class": findings.FEWEST_PER_CLASS}
    return environment.get_template("page.html", globals=limits | {"label_next": LABEL_NEXT})
