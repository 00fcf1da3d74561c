"""Which attacks there are. It needs no TensorFlow, so a bad call fails at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from tf_ssl.errors import InputError, unknown

NORMS = {"fgm": ("1", "2", "inf"), "pgd": ("2", "inf"), "universal": ("2", "inf")}
MAX_SIZE, MAX_STEPS = 1e6, 10_000


@dataclass(frozen=True)
class Attack:
    """Everything about an attack but its norm and size. The defaults are the thesis's (§6.2)."""

    method: str = "fgm"
    steps: int = 40  # of pgd and universal
    clip: bool = False  # keep pixels in [0, 1]
    true_labels: bool = False  # move away from the true class instead of the predicted one

    def __post_init__(self) -> None:
        if self.method not in NORMS:
            raise unknown("attack", self.method, NORMS)
        if not 1 <= self.steps <= MAX_STEPS:
            raise InputError(f"Cannot take {self.steps} steps. Choose from 1 to {MAX_STEPS:,}.")
        if self.true_labels and self.method == "universal":
            raise InputError("The universal attack sees no labels. Leave out --true-labels.")

    def cases(self, norms: Sequence[str], sizes: Sequence[float]) -> list[tuple[str, float]]:
        """Each norm with each size, once. No norms means all that the method has."""
        able = NORMS[self.method]
        for norm in set(norms) - set(able):
            choices = " or ".join(able)
            raise InputError(f"The {self.method} attack has no norm {norm!r}. Choose {choices}.")
        for size in sizes:
            if not 0 <= size <= MAX_SIZE:
                raise InputError(f"Cannot attack at size {size}. Choose from 0 to {MAX_SIZE:,.0f}.")
        return list(dict.fromkeys((norm, size) for norm in norms or able for size in sizes))

    def traits(self) -> list[str]:
        """How it differs from the thesis's attack."""
        present = {
            f"{self.method}{self.steps}": self.method != "fgm",
            "clip": self.clip,
            "true-labels": self.true_labels,
        }
        return [trait for trait, holds in present.items() if holds]
