"""What an experiment's `measures` can name: functions from a Run to values by name."""

import statistics

from tf_ssl.robustness import rows, scoring
from tf_ssl.robustness.kinds import Attack
from tf_ssl.training.run import Run


def basics(run: Run) -> dict[str, float]:
    """Taken of every run: the numbers in metrics.json, and the seconds of an epoch's steps."""
    values = {name: v for name, v in run.metrics.items() if isinstance(v, int | float)}
    if seconds := [row["seconds"] for row in run.history if "seconds" in row]:
        values["median_epoch_seconds"] = round(statistics.median(seconds), 3)
        values["mean_epoch_seconds"] = round(statistics.mean(seconds), 3)
    return values


def fast_gradient(run: Run) -> dict[str, float]:
    """Tables 6.4 to 6.6: `fgm_1`, `fgm_2` and `fgm_inf`, at size 0.3."""
    return _attacked(run, Attack(), 0.3)


def projected_gradient(run: Run) -> dict[str, float]:
    """`pgd_inf`, at size 0.1, since 0.3 leaves no undefended model anything to lose."""
    return _attacked(run, Attack("pgd", steps=20), 0.1, "inf")


def far_projected_gradient(run: Run) -> dict[str, float]:
    """`far_pgd_inf`, at the thesis's size of 0.3, for a model that was trained to resist it."""
    return {"far_pgd_inf": _attacked(run, Attack("pgd", steps=20), 0.3, "inf")["pgd_inf"]}


def universal(run: Run) -> dict[str, float]:
    """`universal_inf`, at size 0.2."""
    return _attacked(run, Attack("universal"), 0.2, "inf")


def _attacked(run: Run, attack: Attack, size: float, *norms: str) -> dict[str, float]:
    data = rows.own_data(run)
    _, *outcomes = scoring.measure(run, rows.held_out(data), [size], norms, attack, data.x)
    return {f"{attack.method}_{outcome.norm}": outcome.error for outcome in outcomes}
