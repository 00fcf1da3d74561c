"""Shinoda (2017), Algorithms 3.1 and 3.2 and chapter 4, in float64 NumPy.

It shares no code with tf_ssl, which supplies the weights and the standard normal draws alone.
Convolutions and pooling follow Rasmus et al. (2015).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# The layers with a denoising cost, an adversarial cost and adversarial noise, as slices of 0..L.
NONE, INPUT, TOP, BELOW_TOP, ALL = slice(0), slice(1), slice(-1, None), slice(-1), slice(None)
MODELS = {
    "supervised": (NONE, NONE, NONE),
    "at": (NONE, NONE, NONE),
    "vat": (NONE, INPUT, NONE),
    "ladder": (ALL, NONE, NONE),
    "gamma": (TOP, NONE, NONE),
    "ladder-bottom": (INPUT, NONE, NONE),
    "lvac": (ALL, INPUT, NONE),
    "lvac-lw": (ALL, BELOW_TOP, NONE),
    "lvan": (ALL, NONE, INPUT),
    "lvan-lw": (ALL, NONE, BELOW_TOP),
}


@dataclass
class Settings:
    noise: float = 0.3
    hidden_noise: float = 0.3
    lambda_0: float = 3.0
    lambda_1: float = 2.0
    lambda_2: float = 0.7
    lambda_top: float = 1.3
    epsilon_0: float = 0.8
    epsilon_1: float = 0.6
    epsilon_2: float = 0.4
    alpha: float = 1.5
    power_iterations: int = 1
    labelled_moments: str = "clean"
    cost_noise: str = "fresh"
    site_noise: float = 0.0
    cost_sigma: float = 0.0
    cost_site: str = "latent"
    vat_norm: str = "2"
    at_epsilon: float = 0.0
    at_norm: str = "2"
    entropy: float = 0.0
    combinator: str = "vanilla"


class Pass(NamedTuple):
    z: dict
    moments: dict
    logits: np.ndarray


def moments_of(a):
    axes = tuple(range(a.ndim - 1))
    return a.mean(axes), np.sqrt(a.var(axes) + 1e-10)


def batchnorm(a, moments=None):
    mean, deviation = moments or moments_of(a)
    return (a - mean) / deviation


def leaky_relu(a):
    return np.where(a.real > 0, a, 0.1 * a)


def sigmoid(a):
    return 1 / (1 + np.exp(-a))


def log_softmax(a):
    return a - np.log(np.exp(a).sum(-1, keepdims=True))


def kl(reference_logits, logits):
    """Eq. 3.6, for each row."""
    log_p = log_softmax(reference_logits)
    return (np.exp(log_p) * (log_p - log_softmax(logits))).sum(-1)


def convolve(h, kernel, padding):
    h = np.pad(h, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(h, kernel.shape[:2], axis=(1, 2))
    return np.tensordot(windows, kernel, axes=((4, 5, 3), (0, 1, 2)))


def max_pool(h):
    h = h[:, : h.shape[1] // 2 * 2, : h.shape[2] // 2 * 2]
    corners = np.stack([h[:, i::2, j::2] for i in (0, 1) for j in (0, 1)])
    return np.take_along_axis(corners, corners.real.argmax(0)[None], 0)[0]


def unit(d, norm="2"):
    if norm == "inf":
        return np.sign(d)
    return d / np.sqrt((d**2).sum(tuple(range(1, d.ndim)), keepdims=True))


def gradient(cost_of_each_row, r):
    """By complex steps, which are exact to rounding. Rows must not depend on one another."""
    result = np.zeros_like(r)
    for place in np.ndindex(r.shape[1:]):
        stepped = r.astype(complex)
        stepped[:, *place] += 1e-30j
        result[:, *place] = cost_of_each_row(stepped).imag / 1e-30
    return result


def vanilla(lateral, u, a):
    """Eq. 3.4."""
    mu = a[0] * sigmoid(a[1] * u + a[2]) + a[3] * u + a[4]
    v = a[5] * sigmoid(a[6] * u + a[7]) + a[8] * u + a[9]
    return (lateral - mu) * v + mu


def mlp(inputs, kernel, bias, output_kernel, output_bias):
    """Pezeshki et al. (2016). Kernels are (outputs, inputs, units)."""
    hidden = leaky_relu(np.einsum("oiu,i...u->...ou", kernel, np.stack(inputs)) + bias)
    return (hidden * output_kernel[0]).sum(-2) + output_bias[0]


class Ladder:
    """One batch's costs. Whatever the thesis holds constant is kept from the first `costs`.

    Args:
        kinds: Of layers 1 to L: "dense", "pool", "mean", or a convolution's padding.
        weights: By (name, layer): W, beta, gamma and V; and by ("g", layer, number).
        draw: (shape, *names) -> standard normals.
    """

    def __init__(self, model, kinds, weights, draw, settings):
        self.kinds, self.weights, self.draw = dict(enumerate(kinds, 1)), weights, draw
        self.settings, self.top, self.constants = settings, len(kinds), {}
        layers = range(self.top + 1)
        self.denoised, self.cost_sites, self.noise_sites = (layers[s] for s in MODELS[model])
        self.is_gamma = model == "gamma"
        # The VAT baseline corrupts its hidden activations, and not its logits.
        self.noise_comes_last = model == "vat"

    def constant(self, name, compute):
        if name not in self.constants:
            self.constants[name] = compute()
        return self.constants[name]

    def up(self, layer, h):
        kind = self.kinds[layer]
        if kind == "dense":
            return h.reshape(len(h), -1) @ self.weights["W", layer]
        if kind == "pool":
            return max_pool(h)
        return h.mean((1, 2)) if kind == "mean" else convolve(h, self.weights["W", layer], kind)

    def down(self, layer, z, shape):
        kind = self.kinds[layer]
        if kind == "dense":
            return (z @ self.weights["V", layer]).reshape(shape)
        if kind == "mean":
            return np.broadcast_to(z[:, None, None], shape)
        if kind == "pool":
            u = np.zeros(shape)
            u[:, : 2 * z.shape[1], : 2 * z.shape[2]] = z.repeat(2, 1).repeat(2, 2)
            return u
        kernel = self.weights["V", layer]
        return convolve(z, kernel, len(kernel) - 1 - kind)

    def noise(self, like, layer, stream):
        sigma = self.settings.hidden_noise if layer else self.settings.noise
        if stream and stream[0] == "cost":
            sigma = self.settings.cost_sigma or sigma
        return sigma * self.draw(like.shape, *stream, layer) if stream else 0

    def activate(self, layer, z, stream):
        if layer == 0:
            return z
        h = self.weights.get(("gamma", layer), 1) * (z + self.weights.get(("beta", layer), 0))
        if layer == self.top:
            return h
        h = h if self.kinds[layer] in ("pool", "mean") else leaky_relu(h)
        return h + self.noise(h, layer, stream) if self.noise_comes_last else h

    def climb(self, first, z, stream, moments=None, added_to_h=0):
        """The encoder from z at layer `first` upwards; clean when there is no `stream`."""
        zs, used, h = {first: z}, {}, self.activate(first, z, stream) + added_to_h
        for layer in range(first + 1, self.top + 1):
            pre = self.up(layer, h)
            used[layer] = moments[layer] if moments else moments_of(pre)
            z = batchnorm(pre, used[layer])
            zs[layer] = z if self.noise_comes_last else z + self.noise(z, layer, stream)
            h = self.activate(layer, zs[layer], stream)
        return Pass(zs, used, h)

    def perturbed(self, layer, z, r, stream, moments=None):
        if self.settings.cost_site == "activation":
            return self.climb(layer, z, stream, moments, added_to_h=r).logits
        return self.climb(layer, z + r, stream, moments).logits

    def encode(self, x, stream=None, moments=None):
        return self.climb(0, x + self.noise(x, 0, stream), stream, moments)

    def combine(self, layer, lateral, u):
        g = [value for key, value in self.weights.items() if key[:2] == ("g", layer)]
        if self.settings.combinator == "vanilla":
            return vanilla(lateral, u, *g)
        product = [lateral * u] if self.settings.combinator == "amlp" else []
        return mlp([lateral, u, *product], *g)

    def denoising(self, clean, corrupted):
        """Eq. 3.3."""
        s, total, estimate = self.settings, 0, None
        for layer in range(self.top, self.denoised[0] - 1, -1):
            lateral = corrupted.z[layer]
            if layer == self.top:
                u = np.exp(log_softmax(corrupted.logits))
            else:
                u = self.down(layer + 1, estimate, lateral.shape)
            estimate = self.combine(layer, lateral, batchnorm(u))
            if layer in self.denoised:
                weight = (s.lambda_0, s.lambda_1, s.lambda_2)[min(layer, 2)]
                normalised = batchnorm(estimate, clean.moments[layer]) if layer else estimate
                error = ((clean.z[layer] - normalised) ** 2).mean()
                total += (s.lambda_top if self.is_gamma else weight) * error
        return total

    def virtual_adversarial(self, reference, layer):
        """Eq. 3.13, 3.14 and 4.4, with the reference pass's noise and moments."""
        s, z = self.settings, reference.z[layer]

        def logits(r):
            return self.perturbed(layer, z, r, ["U"], reference.moments)

        def divergence(r):
            return kl(reference.logits, logits(r))

        def towards_the_boundary(r):
            ahead, behind = (log_softmax(logits(step)).max(-1) for step in (r, -r))
            return (r.T * np.where(ahead > behind, -1, 1)).T

        def search():
            q = self.draw(z.shape, "direction", layer, "start")
            for _ in range(s.power_iterations):
                q = gradient(divergence, towards_the_boundary(1e-7 * unit(q)))
            epsilon = (s.epsilon_0, s.epsilon_1, s.epsilon_2)[min(layer, 2)]
            return epsilon * unit(q, "2" if layer else s.vat_norm)

        return self.constant(("r", layer), search)

    def costs(self, labelled, labels, unlabelled):
        s = self.settings

        def cross_entropy(logits):
            return -log_softmax(logits)[np.arange(len(labels)), labels]

        held = self.encode(labelled).moments if s.labelled_moments == "clean" else None
        noisy_s, noisy_u = self.encode(labelled, ["S"], held), self.encode(unlabelled, ["U"])
        costs = {"classification": cross_entropy(noisy_s.logits).mean()}  # Eq. 3.2

        for layer in self.noise_sites:  # §4.4, §4.5
            z = noisy_u.z[layer] + self.virtual_adversarial(noisy_u, layer)
            above = self.climb(layer, z, ["U"])
            noisy_u = Pass(noisy_u.z | above.z, noisy_u.moments | above.moments, above.logits)

        if self.denoised:
            costs["denoising"] = self.denoising(self.encode(unlabelled), noisy_u)

        for layer in self.cost_sites:  # Eq. 4.1, 4.3
            z, r = noisy_u.z[layer], self.virtual_adversarial(noisy_u, layer)
            r = r + s.site_noise * self.draw(z.shape, "site", layer)
            stream = ["cost", layer] if s.cost_noise == "fresh" else ["U"]
            target = self.constant("p", lambda: noisy_u.logits)
            term = s.alpha * kl(target, self.perturbed(layer, z, r, stream)).mean()
            costs["virtual_adversarial"] = costs.get("virtual_adversarial", 0) + term

        if s.at_epsilon:  # Eq. 3.7, 3.8

            def attacked(r, moments=noisy_s.moments):
                return cross_entropy(self.climb(0, noisy_s.z[0] + r, ["S"], moments).logits)

            g = self.constant("g", lambda: gradient(attacked, np.zeros_like(labelled)))
            r = s.at_epsilon * unit(g, s.at_norm)
            costs["adversarial"] = s.alpha * attacked(r, held).mean()

        if s.entropy:
            log_p = log_softmax(noisy_u.logits)
            costs["entropy"] = -s.entropy * (np.exp(log_p) * log_p).sum(-1).mean()
        return costs
