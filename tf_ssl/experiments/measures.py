"""What an experiment's `measures` can name: functions from a Run to values by name."""

import statistics

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.errors import InputError
from tf_ssl.layers.moments import batch_moments, normalise
from tf_ssl.robustness import attacks, rows, scoring
from tf_ssl.robustness.kinds import Attack
from tf_ssl.training.run import Run, in_batches, traced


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


def renormalised(run: Run) -> dict[str, float]:
    """`renormalised_inf`: Table 6.4's attack, scored on the attacked rows' own batch moments."""
    if "ladder" not in run.config.method.groups or run.config.encoder != "dense" or run.config.zca:
        raise InputError("`renormalised` is for the thesis's dense encoder. Leave it out.")
    test = rows.held_out(rows.own_data(run))
    scale, logits = scoring.halves(run, test.x)
    clean = scale(test.x)
    step = attacks.fast_gradient(logits, clean, tf.argmax(logits(clean), axis=-1))["inf"]
    attacked = clean + 0.3 * step
    for layer in run.model.get_layer("network").layers[1:]:
        clean, attacked = layer(clean), layer(attacked)
        if isinstance(layer, keras.layers.Dense):
            # γ and β are folded into the layer, so they show as the clean rows' moments.
            mean, variance = batch_moments(clean)
            attacked = normalise(attacked) * tf.sqrt(variance) + mean
    return {"renormalised_inf": test.error(np.argmax(attacked, axis=-1))}


def projected_gradient(run: Run) -> dict[str, float]:
    """`pgd_inf`, at size 0.1, since 0.3 leaves no undefended model anything to lose."""
    return _attacked(run, Attack("pgd", steps=20), 0.1, "inf")


def far_projected_gradient(run: Run) -> dict[str, float]:
    """`far_pgd_inf`, at the thesis's size of 0.3, for a model that was trained to resist it."""
    return {"far_pgd_inf": _attacked(run, Attack("pgd", steps=20), 0.3, "inf")["pgd_inf"]}


def past_threshold(run: Run) -> dict[str, float]:
    """`past_threshold_inf`: that PGD on the threshold's outputs, which its flat tails cannot slow.

    The threshold is monotonic in each pixel, so the L∞ ball maps onto a box.
    """
    if run.config.model != "auto" or not run.config.contrast:
        raise InputError("`past_threshold` is for auto with a `contrast`. Leave it out.")
    test, network = rows.held_out(rows.own_data(run)), run.model.get_layer("network")
    scale, whole = scoring.halves(run, test.x)
    cut = next(x.output for x in network.layers if isinstance(x, keras.layers.Activation))
    threshold, rest = keras.Model(network.input, cut), traced(keras.Model(cut, network.output))
    tf.random.set_seed(run.config.seed)

    def attacked_logits(x: np.ndarray) -> tf.Tensor:
        clean = scale(x)
        low, high = threshold(clean - 0.3), threshold(clean + 0.3)

        def logits(place: tf.Tensor) -> tf.Tensor:  # from −1 to 1 across the box
            return rest((high + low + place * (high - low)) / 2)

        predicted = tf.argmax(whole(clean), axis=-1)
        centre, attack = tf.zeros_like(low), Attack("pgd", steps=20)
        return logits(attacks.projected_gradient(logits, centre, predicted, "inf", 1.0, attack))

    return {"past_threshold_inf": test.error(in_batches(attacked_logits, test.x).argmax(axis=-1))}


def universal(run: Run) -> dict[str, float]:
    """`universal_inf`, at size 0.2."""
    return _attacked(run, Attack("universal"), 0.2, "inf")


def _attacked(run: Run, attack: Attack, size: float, *norms: str) -> dict[str, float]:
    data = rows.own_data(run)
    _, *outcomes = scoring.measure(run, rows.held_out(data), [size], norms, attack, data.x)
    return {f"{attack.method}_{outcome.norm}": outcome.error for outcome in outcomes}
