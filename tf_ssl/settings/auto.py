"""`auto`'s settings. It reads most of them off the data, and records what it chose."""

from typing import Literal

from pydantic import PositiveInt

from tf_ssl.settings.groups import Group, Widths, setting


class Auto(Group):
    minutes: float = setting(5.0, "The wall time to aim for, unless `epochs` is given.", gt=0)
    plans: tuple[tuple[int, PositiveInt], ...] = setting(
        (), "The clock's `[epochs done, epochs planned]`. They hold if the last matches `epochs`."
    )
    permutation_invariant: bool = setting(False, "Treat pictures as plain features.")
    graph: Literal["upright-strokes", "strokes", "values"] = setting(
        "values", "What the neighbour graph compares."
    )
    trust: float = setting(1.0, "Weight of the first guesses at the labels.", ge=0, le=1)
    warm_start: float = setting(0.1, "Opening share of the run, led by the guesses.", gt=0, le=1)
    warm_steps: int = setting(0, "The fewest steps that this share may be.", ge=0)
    anchor: float = setting(0.0, "Their pull on later targets, fading to 0.", ge=0)
    balance: float = setting(0.0, "The pull towards their class shares.", ge=0)
    confidence: float = setting(0.0, "Leave out targets less sure than this.", ge=0, le=1)
    temperature: float = setting(0.7, "Sharpens the network's own targets.", gt=0)
    components: int = setting(0, "Principal components that a dense network takes; 0 is all.", ge=0)
    filters: Widths = setting((), "The convolutions; none for a dense network.")
    widths: Widths = setting((256, 128), "The dense hidden layers.")
    noise: float = setting(0.0, "σ of the Gaussian noise on the input.", ge=0)
    epsilon_0: float = setting(0.0, "Size of the step towards a rival class.", ge=0)
    robust_epsilon: float = setting(0.0, "L∞ size of a last such step, against attacks.", ge=0)
    contrast: float = setting(0.0, "Slope of a soft threshold at mid-grey; 0 is none.", ge=0)
    warp: float = setting(0.0, "Strength of the pictures' random affine distortion.", ge=0, le=2)
    flow: float = setting(0.0, "Strength of the learned changes between neighbours.", ge=0, le=3)
    flip: bool = setting(False, "Mirror half of the pictures.")
    forest_share: float = setting(0.0, "A random forest's share of the vote.", ge=0, lt=1)
    linear_share: float = setting(0.0, "A logistic regression's share.", ge=0, lt=1)
    forest_leaves: int = setting(256, "Leaves in a tree, at most.", ge=2, le=16_384)
    reasons: tuple[str, ...] = setting((), "Why it chose as it did. It only records this.")
