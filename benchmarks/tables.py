"""`auto` against scikit-learn on real tables, scored on rows that no learner sees."""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

import tf_ssl
from benchmarks import record
from benchmarks.options import Figures
from tf_ssl.data import scaling, sources, splits
from tf_ssl.data.dataset import Dataset

RESULTS = Path(__file__).parents[1] / "docs" / "results" / "tables.json"
MOST_SCORED = 3000


def errors(data: Dataset, seed: int) -> Figures:
    """Every learner gets the same labels, and the same encoded and scaled columns."""
    start = time.perf_counter()
    run = tf_ssl.train({"model": "auto", "seed": seed}, data, verbose=False)
    seconds = time.perf_counter() - start
    assert data.validation is not None
    scaler = scaling.fit(data)
    x, unseen = (np.asarray(scaler(rows.astype("float32"))) for rows in (data.x, data.validation.x))
    forest = RandomForestClassifier(random_state=seed)
    peers = {
        "label_spreading": LabelSpreading("knn").fit(x, data.y),
        "self_training": SelfTrainingClassifier(forest).fit(x, data.y),
        "random_forest": forest.fit(x[data.labelled], data.y[data.labelled]),
    }
    figures = {
        name: 100 * (1 - peer.score(unseen, data.validation.y)) for name, peer in peers.items()
    }
    return {"auto": run.metrics["validation_error"], **figures, "auto_seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tables", description=__doc__)
    add = parser.add_argument
    add("tables", metavar="FILE:LABELS", nargs="+", help="with its classes in a column `label`")
    add("--seeds", type=int, nargs="+", default=[0, 1, 2])
    add("--save", metavar="SECTION", help=f"merge the figures into docs/results/{RESULTS.name}")
    options = parser.parse_args()
    for table in options.tables:
        path, labels = table.rsplit(":", 1)
        data = sources.read(path, "label")
        scored = min(len(data.x) // 3, MOST_SCORED)
        runs = [errors(splits.split(data, int(labels), scored, s), s) for s in options.seeds]
        means = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
        figures = record.rounded(means) | {"labels": int(labels), "seeds": options.seeds}
        print(f"{Path(path).stem}: {record.listed(figures)}", flush=True)
        if options.save:
            record.save(RESULTS, options.save, Path(path).stem, figures, record.conditions())


if __name__ == "__main__":
    main()
