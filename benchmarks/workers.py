"""The figures of docs/devices.md: one process against two workers. Run it as root, on Linux.

Workers listen on every interface, so they get a network namespace of their own.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import tf_ssl
from benchmarks.options import Figures
from tf_ssl import terminal

RESULTS = Path(__file__).parents[1] / "docs" / "results" / "workers.json"
CLUSTER = {"worker": ["127.0.0.1:20001", "127.0.0.1:20002"]}
BATCHES = ((100, 250), (4, 4))  # labelled and unlabelled rows, over all workers
INSIDE = "--inside-its-namespace"
SEEDS, STEPS = (0, 1, 2), 12


def measure(strategy: str, index: int) -> Figures:
    task = {"type": "worker", "index": index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": CLUSTER, "task": task})
    terminal.start_tensorflow()
    settings = {"model": "ladder", "epochs": 1, "strategy": strategy}
    narrow = (tf_ssl.train(settings | {"widths": [100], "seed": s}, verbose=False) for s in SEEDS)
    return {
        "test_error": [run.metrics["test_error"] for run in narrow],
        "step_cpu_ms": {
            f"{s} + {u}": _step_ms(settings | {"labelled_batch": s, "unlabelled_batch": u})
            for s, u in BATCHES
        },
    }


def _step_ms(settings: dict[str, Any]) -> float:
    import keras

    ticks = []

    class Clock(keras.callbacks.Callback):
        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            ticks.append(time.process_time())
            self.model.stop_training = batch == STEPS

    tf_ssl.train(settings, callbacks=[Clock()], verbose=False)
    return round(1000 * float(np.median(np.diff(ticks))))


def main() -> None:
    if sys.argv[1:] != [INSIDE]:
        alone = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        sys.exit(subprocess.call([*alone, sys.executable, "-m", "benchmarks.workers", INSIDE]))
    terminal.start_tensorflow()
    from benchmarks import record

    for strategy, count in (("single", 1), ("multi-worker", 2)):
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
            chief, *_ = pool.map(measure, [strategy] * count, range(count))
        print(f"{strategy}: {record.listed(chief)}", flush=True)
        record.save(RESULTS, "workers", strategy, chief, record.conditions())


if __name__ == "__main__":
    main()
