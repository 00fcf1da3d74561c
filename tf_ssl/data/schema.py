"""How a user's rows and labels map to a model's inputs and outputs."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Column:
    """One of a model's inputs. A column of dates gives several, under one name."""

    name: str
    kind: str  # number, boolean, category; or, from a date: days, month, day_of_week, hour
    categories: tuple[str, ...] = ()  # a category's code is its position here, or -1 if unseen
    day_first: bool | None = None  # how training read 01/02/2024, where its dates showed that


@dataclass(frozen=True)
class Schema:
    classes: tuple[Any, ...]
    shape: tuple[int, ...]  # of one row: (columns,) or (height, width, channels)
    columns: tuple[Column, ...] = ()  # one per input; none for pictures and plain arrays
    header: tuple[str, ...] = ()  # the table's columns, used or not, without the target
    target: str | None = None
    offsets: tuple[float, ...] = ()  # subtracted from the inputs, where float32 would lose digits
    pixel_range: tuple[float, ...] = (0.0, 255.0)  # black and white

    @property
    def is_picture(self) -> bool:
        return len(self.shape) == 3

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Schema:
        columns = [Column(**_with_tuples(column)) for column in fields.get("columns", ())]
        return cls(**_with_tuples({**fields, "columns": columns}))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in fields.items()}
