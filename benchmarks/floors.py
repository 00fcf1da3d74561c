"""The products of each model's textbook step. S is the labelled batch, and U the other."""

from collections.abc import Sequence
from typing import Any

import keras

from benchmarks.products import Kind, Map, Product
from tf_ssl import models
from tf_ssl.layers.convolution import NoisyConv2D, Pool

Maps = Sequence[Map | None]  # from the input up; None for a layer with no product


def floor(model: models.Model) -> list[Product]:
    """For the phase that the model is in, with full batches."""
    config = model.config
    return _FLOORS[type(model)](model, config.labelled_batch, config.unlabelled_batch)


def _each(maps: Maps, kind: Kind, rows: int) -> list[Product]:
    return [Product(map_, kind, rows) for map_ in maps if map_]


def _forward(maps: Maps, rows: int) -> list[Product]:
    return _each(maps, "forward", rows)


def _probe(maps: Maps, rows: int) -> list[Product]:
    """Forward, and back to the input alone."""
    return _forward(maps, rows) + _each(maps, "input gradient", rows)


def _trained(maps: Maps, rows: int, from_data: bool = True) -> list[Product]:
    """Forward and back. Data needs no gradient."""
    back = _each(maps[1:] if from_data else maps, "input gradient", rows)
    return _forward(maps, rows) + back + _each(maps, "weight gradient", rows)


def _ladder(model: models.LadderNetwork, s: int, u: int) -> list[Product]:
    config, encoder = model.config, model.encoder
    maps = [_rung(rung, *encoder.shapes[n : n + 2]) for n, rung in enumerate(encoder.rungs)]
    if model.lambdas:  # both encoders over S and U, and the decoder over U
        decoder = [map_.mirrored() for map_ in maps[min(model.lambdas) :] if map_]
        products = 2 * _trained(maps, s + u) + _trained(decoder, u, from_data=False)
    else:  # the clean encoder only keeps the running moments
        products = _forward(maps, s) + _trained(maps, s)
        if model.regulariser or config.entropy:
            products += _trained(maps, u)
        elif model.cost_sites:  # VAT's reference carries no gradient
            products += _forward(maps, u)
    for layer in model.noise_sites:  # a reference pass and the probes come before the real one
        products += _forward(maps[layer:], u) + config.power_iterations * _probe(maps[layer:], u)
    for layer in model.cost_sites:
        products += config.power_iterations * _probe(maps[layer:], u)
        products += _trained(maps[layer:], u, from_data=layer == 0)
    if config.at_epsilon:
        products += _probe(maps, s) + _trained(maps, s)
    if config.model == "pi":
        products += _trained(maps, u)
    return products


def _rung(rung: Any, below: tuple[int, ...], above: tuple[int, ...]) -> Map | None:
    if isinstance(rung, NoisyConv2D):
        return Map(below[1:], tuple(rung.kernel.shape), above[1:], rung.padding)
    return None if isinstance(rung, Pool) else Map.dense(*rung.kernel.shape)


def _dense(*layers: keras.layers.Layer) -> list[Map]:
    weights = (weight for layer in layers for weight in layer.trainable_weights)
    return [Map.dense(*weight.shape) for weight in weights if weight.name == "kernel"]


def _sdae(model: models.StackedAutoencoder, s: int, u: int) -> list[Product]:
    maps, layer = _dense(*model.stack, model.top), model.phase()
    if layer == len(model.stack):
        return _trained(maps, s)
    return _forward(maps[:layer], u) + _trained([maps[layer], maps[layer].mirrored()], u)


def _ssgan(model: models.SemiSupervisedGan, s: int, u: int) -> list[Product]:
    pair = model.members[0]
    generator, critic = (
        _dense(pair.generator.hidden, pair.generator.top),
        _dense(pair.discriminator),
    )
    first = _forward(generator, u) + _trained(critic, s + 2 * u)
    matching = _trained(generator, u) + _forward(critic[:-1], u) + _probe(critic[:-1], u)
    return len(model.members) * (first + matching)


def _gan(model: models.Gan, s: int, u: int) -> list[Product]:
    critic = _dense(model.discriminator)
    return _trained(_dense(model.generator), u) + _trained(critic, 2 * u) + _probe(critic, u)


def _vae(model: models.Vae, s: int, u: int) -> list[Product]:
    return _trained(_dense(model.encoder, model.generator), u)


def _vae_disl(model: models.VaeDisl, s: int, u: int) -> list[Product]:
    if model.phase_starts and model.phase() == 0:
        return _gan(model, s, u)
    features = _dense(model.discriminator)[:-1]
    return _vae(model, s, u) + _forward(features, u) + _probe(features, u)


def _vae_gan(model: models.VaeGan, s: int, u: int) -> list[Product]:
    """Each of the three networks has its own loss, and so its own way back."""
    generator, critic = _dense(model.generator), _dense(model.discriminator)
    return [
        *_trained(critic, 3 * u),
        *_trained(generator, 2 * u),
        *_each(critic, "input gradient", 2 * u),
        *_trained(_dense(model.encoder), u),
        *_each(generator + critic[:-1], "input gradient", u),
    ]


_FLOORS: dict[type, Any] = {
    models.LadderNetwork: _ladder,
    models.StackedAutoencoder: _sdae,
    models.SemiSupervisedGan: _ssgan,
    models.Gan: _gan,
    models.Vae: _vae,
    models.VaeDisl: _vae_disl,
    models.VaeGan: _vae_gan,
}
