"""The wall time and last-epoch error of whole `fit` commands, one for each seed."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import record
from benchmarks.options import Figures
from tf_ssl.training import folder

RESULTS = Path(__file__).parents[1] / "docs" / "results" / "fits.json"


def measure(options: list[str], seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "tf_ssl.fit", *options, "--seed", str(seed), "--out", out]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        seconds = time.perf_counter() - start
        metrics = json.loads(Path(out, folder.METRICS).read_bytes())
        config, _ = folder.read_config(Path(out))
    errors = {name: value for name, value in metrics.items() if name.endswith("_error")}
    return errors | {"seconds": round(seconds), "epochs": config.epochs}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fits", allow_abbrev=False)
    parser.description = f"{__doc__} Other options go to `fit`. Figures go to {RESULTS.name}."
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    arguments, options = parser.parse_known_args()
    command, conditions = " ".join(["fit", *options]), record.conditions()
    for seed in arguments.seeds:
        figures = measure(options, seed)
        print(f"{command}, seed {seed}: {record.listed(figures)}", flush=True)
        record.save(RESULTS, command, f"seed {seed}", figures, conditions)


if __name__ == "__main__":
    main()
