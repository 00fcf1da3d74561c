"""How a user's rows and labels map to a model's inputs and outputs."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Schema:
    classes: tuple[Any, ...]
    shape: tuple[int, ...]  # of one row: (columns,) or (height, width, channels)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Schema":
        return cls(tuple(fields["classes"]), tuple(fields["shape"]))
