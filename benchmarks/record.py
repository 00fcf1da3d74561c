"""Figures, as they are printed and as they are kept."""

import json
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import tf_ssl
from benchmarks.options import Figures
from tf_ssl.experiments.runner import machine
from tf_ssl.files import write_text
from tf_ssl.settings.config import Config


def conditions() -> dict[str, Any]:
    versions = {"tf_ssl": tf_ssl.__version__, "python": platform.python_version()}
    return {
        "processor": machine(Config()),
        "instructions": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ())),
        "cores_used": len(os.sched_getaffinity(0)),
        "versions": versions | {name: version(name) for name in ("tensorflow", "keras", "numpy")},
    }


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: rounded(inner) for name, inner in value.items()}
    return float(f"{value:.3g}") if isinstance(value, float) else value


def listed(figures: Figures) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {f'({listed(v)})' if isinstance(v, dict) else v}"
        for name, v in figures.items()
    )


def save(path: Path, section: str, row: str, figures: Figures, under: dict[str, Any]) -> None:
    """Adds one row. The section's other rows stay, if they were measured `under` the same."""
    sections = json.loads(path.read_bytes()) if path.exists() else {}
    earlier = sections.get(section, {})
    rows = earlier["rows"] if earlier.get("conditions") == under else {}
    sections[section] = {"conditions": under, "rows": rows | {row: figures}}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, json.dumps(sections, indent=1) + "\n")
