"""What every section takes, and what it gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
Rows = Iterator[tuple[str, Figures]]  # each under its name, as soon as it is measured


@dataclass(frozen=True)
class Options:
    models: Sequence[str] = ()  # all of a section's, if empty
    rounds: int = 5
    epochs: int = 10
    error_epochs: int = 3
    peer_python: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # over every model's own

    def chosen(self, *models: str) -> list[str]:
        return [name for name in models if not self.models or name in self.models]
