"""Attacking a run: which rows, which part of its model, and how many it then gets wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_ssl.data.dataset import Rows
from tf_ssl.errors import InputError
from tf_ssl.robustness import attacks
from tf_ssl.robustness.attacks import Logits
from tf_ssl.robustness.kinds import Attack
from tf_ssl.training.run import BATCH_VALUES, Run, traced

EXAMPLES = 10
UNIVERSAL_BATCH = 500


@dataclass(frozen=True)
class Outcome:
    norm: str  # "1", "2" or "inf"; "" for the rows as they are
    eps: float
    error: float  # percent
    examples: np.ndarray  # the first rows, scaled and attacked
    guesses: np.ndarray  # their predicted classes


def measure(
    run: Run,
    rows: Rows,
    sizes: Sequence[float] = (0.3,),
    norms: Sequence[str] = (),
    attack: Attack | None = None,
    training: np.ndarray | None = None,
) -> list[Outcome]:
    """The clean outcome, then one for each norm and size. Sizes are in the scaled space.

    Args:
        rows: As the model takes them, with their true classes.
        norms: By default, all that the attack has.
        training: The rows that the universal attack is fitted on.
    """
    attack = attack or Attack()
    cases = attack.cases(norms, sizes)
    if attack.clip and not run.schema.is_picture:
        raise InputError("Only pictures have a range to clip to. Leave out --clip.")
    scale, logits = halves(run, rows.x)
    shared = {}
    if attack.method == "universal":
        shared = {
            c: attacks.universal(logits, _batches(training, scale), *c, attack) for c in cases
        }
    if attack.method == "pgd":
        tf.random.set_seed(run.config.seed)  # the only way to seed CleverHans's random start

    guesses: dict[tuple[str, float], list[np.ndarray]] = {}
    examples: dict[tuple[str, float], np.ndarray] = {}

    def classify(case: tuple[str, float], x: tf.Tensor) -> np.ndarray:
        examples.setdefault(case, x[:EXAMPLES].numpy())
        guesses.setdefault(case, []).append(logits(x).numpy().argmax(axis=-1))
        return guesses[case][-1]

    size = max(EXAMPLES, BATCH_VALUES // rows.x[0].size)
    for start in range(0, len(rows.x), size):
        x = scale(rows.x[start : start + size])
        predicted = classify(("", 0.0), x)
        labels = tf.constant(rows.y[start : start + size] if attack.true_labels else predicted)
        steps = attacks.fast_gradient(logits, x, labels) if attack.method == "fgm" else {}
        for norm, eps in cases:
            if attack.method == "fgm":
                r = eps * steps[norm]
            elif attack.method == "pgd":
                r = attacks.projected_gradient(logits, x, labels, norm, eps, attack)
            else:
                r = shared[norm, eps]
            classify((norm, eps), attacks.moved(x, r, attack))

    outcomes = []
    for case, parts in guesses.items():
        error = rows.error(np.concatenate(parts))
        outcomes.append(Outcome(*case, error, examples[case], parts[0][:EXAMPLES]))
    return outcomes


def caveat(run: Run) -> str:
    """What to say beside the errors of a model that the gradient describes only in part."""
    if not run.config.forest_share:
        return ""
    return (
        f"A forest has {run.config.forest_share:.0%} of this model's vote. It has no gradient, so "
        "the attack aims at the rest only, and these errors understate the model's weakness. "
        "For a model that can be attacked whole, train with --set forest_share=0."
    )


def halves(run: Run, x: np.ndarray) -> tuple[Callable[[np.ndarray], tf.Tensor], Logits]:
    """Rows as read -> scaled rows, and scaled rows -> logits."""
    run.require_classifier()
    layers = {layer.name: layer for layer in run.model.layers}
    if {"scaling", "network"} <= layers.keys():
        scaling, logits = traced(layers["scaling"]), traced(layers["network"])
        if _has_gradient(logits, scaling(x[:256].astype("float32"))):
            return lambda rows: scaling(rows.astype("float32")), logits
    raise InputError(
        f"This {run.config.model} model has no usable gradient with respect to its input, as with "
        "a forest, so these attacks would call it robust without testing it. "
        "Train a network, such as --model vat, and attack that."
    )


def _has_gradient(logits: Logits, x: tf.Tensor) -> bool:
    try:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(x)
            scores = logits(x)
            loss = attacks.log_odds_against(tf.argmax(scores, axis=-1), scores)
        gradient = np.asarray(tape.gradient(loss, x, unconnected_gradients="zero"))
    except LookupError:  # an operation with no gradient at all
        return False
    return bool(np.isfinite(gradient).all() and gradient.any())


def _batches(
    x: np.ndarray | None, scale: Callable[[np.ndarray], tf.Tensor]
) -> Callable[[], tf.Tensor]:
    if x is None:
        raise InputError("The universal attack is fitted on training rows. Pass them too.")
    generator = np.random.default_rng(0)
    size = min(UNIVERSAL_BATCH, max(EXAMPLES, BATCH_VALUES // x[0].size))
    return lambda: scale(x[generator.integers(len(x), size=size)])
