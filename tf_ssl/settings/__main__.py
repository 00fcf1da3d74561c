"""`python -m tf_ssl.settings` prints the page docs/settings.md."""

import json
from typing import Literal, get_args, get_origin

from tf_ssl.settings.config import GROUPS, Config
from tf_ssl.settings.methods import METHODS

INTRODUCTION = """\
# Settings

Give a setting as `--set KEY=VALUE`, in a YAML file for `--config`, or as a keyword of `Config`.
An unknown key, a value out of range, or a setting that the model does not read is an error.

Each of these beats those before it:

1. the defaults below;
2. values read off the data or, for a named set that has one, its preset in `hparams/`;
3. the preset that `preset` names;
4. `--config`;
5. the command line.

A preset takes the values for the label count nearest to yours. A run's `config.yaml` lists what
was used. `python -m tf_ssl.settings` prints this page.
"""


def page() -> str:
    sections = [INTRODUCTION]
    for name, group in GROUPS.items():
        readers = {model: m for model, m in METHODS.items() if name in ("training", *m.groups)}
        whose = "every model" if name == "training" else ", ".join(f"`{m}`" for m in readers)
        lines = [f"## {name}", "", f"For {whose}.", "", "| Setting | Default | Meaning |"]
        lines.append("|---|---|---|")
        for key, field in group.model_fields.items():
            own = {model: m.defaults[key] for model, m in readers.items() if key in m.defaults}
            default = _shown(Config.model_fields[key].default)
            others = [f"{model}: {_shown(value)}" for model, value in own.items()]
            defaults = _shown(*own.values()) if len(readers) == len(own) == 1 else None
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            meaning = f"{field.description} {', '.join(f'`{c}`' for c in choices)}".strip()
            lines.append(f"| `{key}` | {defaults or '; '.join([default, *others])} | {meaning} |")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


def _shown(value: object) -> str:
    return json.dumps(value).strip('"')


if __name__ == "__main__":
    print(page(), end="")
