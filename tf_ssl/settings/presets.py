"""Published settings, read from the YAML files of `hparams/`.

A preset is a list of rules, applied in order. A rule's `set` holds where its `when` does.
A preset that `extends` another comes after that one's rules, and serves the same models.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from tf_ssl.errors import unknown
from tf_ssl.settings.config import Config

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it at the top level.
FOLDER = _PACKAGE / "hparams" if (_PACKAGE / "hparams").is_dir() else _PACKAGE.parent / "hparams"


@cache
def available() -> dict[str, dict[str, Any]]:
    files = {path.stem: yaml.safe_load(path.read_bytes()) for path in sorted(FOLDER.glob("*.yaml"))}

    def whole(name: str) -> dict[str, Any]:
        own = files[name]
        base = whole(own["extends"]) if "extends" in own else {"automatic": {}, "rules": []}
        # Its data sets are never inherited, or two presets would claim them.
        scope = base["automatic"] | {"data": []} | own.get("automatic", {})
        return {"automatic": scope, "rules": base["rules"] + own["rules"]}

    return {name: whole(name) for name in files}


def automatic(data_name: str | None, model: str) -> str | None:
    """The preset written for this named data set and model, if there is one."""
    unversioned = data_name and data_name.partition(":")[0]
    for name, preset in available().items():
        scope = preset["automatic"]
        if unversioned in scope["data"] and model in scope.get("model", ()):
            return name
    return None


def values(name: str, config: Config, labels: int, earlier: dict[str, Any]) -> dict[str, Any]:
    """What the preset sets, for the label count nearest to `labels` and the `earlier` settings."""
    if name not in available():
        raise unknown("preset", name, available())
    rules = available()[name]["rules"]
    counts = {count for rule in rules for count in rule.get("when", {}).get("labels", ())}
    nearest = min(counts, key=lambda count: abs(math.log(count / max(labels, 1))), default=None)
    settings: dict[str, Any] = {}
    for rule in rules:
        facts = config.over(earlier | settings).to_dict() | {"labels": nearest}
        if all(facts.get(key) in allowed for key, allowed in rule.get("when", {}).items()):
            settings |= rule["set"]
    return settings


def layers(
    config: Config, data_name: str | None, labels: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What the automatic preset sets, and what the named one sets over it. Either may be empty."""
    defaults, name = dict(config.method.defaults), automatic(data_name, config.model)
    beneath = values(name, config, labels, defaults) if name else {}
    named = values(config.preset, config, labels, defaults | beneath) if config.preset else {}
    return beneath, named


def changed(given: Config, stored: Config, data_name: str | None) -> list[str]:
    """The settings that today's presets give otherwise than when `given` became `stored`."""
    if not stored.labels:
        return []
    beneath, named = layers(given, data_name, stored.labels)
    today, had = given.over(beneath | named).given(), stored.to_dict()
    return [key for key in today if key not in given.given() and had[key] != today[key]]
