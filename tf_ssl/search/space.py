"""Which settings a search varies, how far, and what it scores them on."""

from typing import NamedTuple

from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.settings import presets
from tf_ssl.settings.config import Config, read_yaml
from tf_ssl.settings.methods import Method, Sites, layers_at

RANGES = presets.FOLDER / "search" / "ranges.yaml"
FALLBACK = ("learning_rate", "noise")
VALIDATION_SHARE, FEWEST_VALIDATION, MOST_VALIDATION = 0.3, 10, 1000  # the last is the thesis's


class Range(NamedTuple):
    low: float
    start: float
    high: float


def ranges(given: Config, resolved: Config, data_name: str | None) -> dict[str, Range]:
    """For the method's own settings, or else the general ones; never for one that was given."""
    values = resolved.to_dict()
    for candidates in (_own_settings(given.method), FALLBACK):
        # A zero means that the term is off, and has no place on a log scale.
        if names := [n for n in candidates if values.get(n) and n not in given.given()]:
            break
    else:
        fixed = [n for n in (*_own_settings(given.method), *FALLBACK) if values.get(n)]
        raise InputError(f"Nothing is left to tune. Leave one of these unset: {', '.join(fixed)}.")

    table = read_yaml(RANGES)
    preset = given.preset or presets.automatic(data_name, given.model)
    published = table["published"].get(preset, {})
    found = {}
    for name in names:
        if name in published.get("ranges", {}):
            low, start, high = published["ranges"][name]
            start = published["starts"].get(given.model, {}).get(name, start)
        else:
            start, factor = values[name], table["factors"][name]
            low, high = start / factor, start * factor
        found[name] = Range(float(low), float(start), float(high))
    return found


def _own_settings(method: Method) -> list[str]:
    def at(sites: Sites, stem: str) -> list[str]:
        return [f"{stem}_{layer if layer < 2 else 2}" for layer in layers_at(sites, top=3)]

    names = ["lambda_top"] if method.denoising == "top" else at(method.denoising, "lambda")
    names += at(method.adversarial_cost, "epsilon") + at(method.adversarial_noise, "epsilon")
    names += ["regulariser_weight"] if method.regulariser else []
    names += ["at_epsilon", "universal_epsilon", "entropy"] if "ladder" in method.groups else []
    return list(dict.fromkeys(names))


def with_validation(config: Config, data: Dataset) -> Config:
    """Hidden labels are held out first; only when they run short does training give some up."""
    if config.validation:
        return config
    available = len(data.labelled)
    spare = available - len(data.schema.classes)
    count = min(MOST_VALIDATION, int(VALIDATION_SHARE * available), spare)
    if count < FEWEST_VALIDATION:
        raise InputError(
            f"With {available} labels, only {count} rows could be held out, too few to compare "
            "settings on. Label more rows, or insist with --set validation=N."
        )
    fewer = {"labels": min(config.labels, available - count)} if config.labels else {}
    return config.replace(validation=count, **fewer)
