"""Bare float32 products and convolutions, with nothing between them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import tensorflow as tf

Kind = Literal["forward", "input gradient", "weight gradient"]


@dataclass(frozen=True)
class Map:
    """A layer's linear part, by the shapes of one row. A kernel of rank 4 is a convolution."""

    inputs: tuple[int, ...]
    kernel: tuple[int, ...]
    outputs: tuple[int, ...]
    padding: int = 0

    @classmethod
    def dense(cls, inputs: int, outputs: int) -> Map:
        return cls((inputs,), (inputs, outputs), (outputs,))

    @property
    def is_dense(self) -> bool:
        return len(self.kernel) == 2

    def mirrored(self) -> Map:
        """The decoder's map, from the outputs back to the inputs."""
        *window, below, above = self.kernel
        padding = window[0] - 1 - self.padding if window else 0
        return Map(self.outputs, (*window, above, below), self.inputs, padding)


@dataclass(frozen=True)
class Product:
    map: Map
    kind: Kind
    rows: int

    @property
    def operations(self) -> int:
        return 2 * self.rows * math.prod(self.map.outputs[:-1]) * math.prod(self.map.kernel)


def gigaflop(products: Sequence[Product]) -> float:
    return sum(product.operations for product in products) / 1e9


def runners(products: Sequence[Product]) -> dict[str, Callable[[], Any]]:
    """A function that computes all of `products`, on each engine that can."""
    operands = _operands(products, np.asarray)
    variables = _operands(products, tf.Variable)  # constants would be multiplied out in advance

    def in_tensorflow() -> list[tf.Tensor]:
        return [_in_tensorflow(p, *pair) for p, pair in zip(products, variables, strict=True)]

    engines = {
        name: tf.function(in_tensorflow, autograph=False, jit_compile=xla).get_concrete_function()
        for name, xla in (("tensorflow", False), ("xla", True))
    }
    if all(product.map.is_dense for product in products):
        pairs = [
            (a.T if p.kind == "weight gradient" else a, b.T if p.kind == "input gradient" else b)
            for p, (a, b) in zip(products, operands, strict=True)
        ]
        results = [np.empty((len(a), b.shape[1]), np.float32) for a, b in pairs]
        engines["numpy"] = lambda: [
            np.matmul(a, b, out=out) for (a, b), out in zip(pairs, results, strict=True)
        ]
    return engines


def _operands(products: Sequence[Product], hold: Callable[..., Any]) -> list[tuple[Any, Any]]:
    """Kernels are shared, as in a step. Rows are not, or a compiler would merge equal products."""
    rng = np.random.default_rng(0)

    def draw(*shape: int) -> Any:
        return hold(rng.random(shape, np.float32) - 0.5)

    kernels = {map_: draw(*map_.kernel) for map_ in dict.fromkeys(p.map for p in products)}
    return [
        (
            draw(p.rows, *(p.map.outputs if p.kind == "input gradient" else p.map.inputs)),
            draw(p.rows, *p.map.outputs) if p.kind == "weight gradient" else kernels[p.map],
        )
        for p in products
    ]


def _in_tensorflow(product: Product, a: tf.Variable, b: tf.Variable) -> tf.Tensor:
    map_, kind = product.map, product.kind
    if map_.is_dense:
        return tf.matmul(a, b, kind == "weight gradient", kind == "input gradient")
    sides = [map_.padding] * 2
    window = {"strides": [1] * 4, "padding": [[0, 0], sides, sides, [0, 0]]}
    if kind == "input gradient":
        return tf.compat.v1.nn.conv2d_backprop_input((product.rows, *map_.inputs), b, a, **window)
    if kind == "weight gradient":
        return tf.compat.v1.nn.conv2d_backprop_filter(a, map_.kernel, b, **window)
    return tf.nn.conv2d(a, b, **window)
