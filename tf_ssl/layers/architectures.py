"""The encoders that the `encoder` setting names."""

from pathlib import Path
from typing import Any

import keras

from tf_ssl.errors import InputError, unknown
from tf_ssl.layers.backbone import Backbone
from tf_ssl.layers.convolution import NoisyConv2D, NoisyGlobalPool, NoisyMaxPool
from tf_ssl.layers.encoder import Encoder
from tf_ssl.layers.noisy import NoisyDense, NoisyLayer, Shape
from tf_ssl.settings.config import Config

# Rasmus et al. (2015), as (filters, size, padding). Both end with a 1 × 1 convolution to the
# classes and a global mean.
POOL = None
CONVOLUTIONS: dict[str, list[tuple[int, int, int] | None]] = {
    "conv-small": [(32, 5, 4), POOL, (64, 3, 0), (64, 3, 2), POOL, (128, 3, 0)],
    "conv-large": [
        *[(96, 3, 0), (96, 3, 2), (96, 3, 2), POOL],
        *[(192, 3, 0), (192, 3, 2), (192, 3, 0), POOL],
        *[(192, 3, 0), (192, 1, 0)],
    ],
}


def build_encoder(config: Config, shape: Shape, classes: int) -> Encoder:
    """The built encoder for rows of `shape`."""
    vat_style = config.noise_after_activation
    hidden = {"sigma": config.hidden_noise, "slope": config.slope}
    hidden |= {"scale": vat_style, "noise_after_activation": vat_style}
    rungs: list[NoisyLayer]
    if config.encoder == "dense":
        rungs = [NoisyDense(width, **hidden) for width in config.widths]
    elif config.encoder in CONVOLUTIONS:
        rungs = _convolutions(config.encoder, shape, classes, hidden)
    elif config.encoder.endswith(".keras"):
        rungs = [Backbone(_own_network(config, shape), **hidden)]
    else:
        raise unknown("encoder", config.encoder, ["dense", *CONVOLUTIONS, "a .keras file"])
    top = NoisyDense(classes, sigma=0 if vat_style else config.hidden_noise, slope=1, scale=True)
    encoder = Encoder([*rungs, top], config.noise, config.precision)
    encoder.build((None, *shape))
    return encoder


def _convolutions(name: str, shape: Shape, classes: int, style: dict[str, Any]) -> list[NoisyLayer]:
    if len(shape) != 3:
        raise InputError(f"The encoder {name} needs pictures, and these rows are flat. Use dense.")
    rungs: list[NoisyLayer] = []
    shape = (None, *shape)
    for convolution in [*CONVOLUTIONS[name], (classes, 1, 0)]:
        side = min(shape[1:3])
        if convolution:
            filters, size, padding = convolution
            padding = padding if side + 2 * padding >= size else size // 2  # a tiny picture
            rungs.append(NoisyConv2D(filters, size, padding, **style))
        elif side >= 2:
            rungs.append(NoisyMaxPool(**style))
        else:
            continue
        shape = rungs[-1].compute_output_shape(shape)
    return [*rungs, NoisyGlobalPool(**style)]


def _own_network(config: Config, shape: Shape) -> keras.Model:
    if config.method.denoising not in ("none", "top"):
        raise InputError(
            f"The model {config.model} mirrors its encoder in a decoder, so it cannot use yours. "
            "Use supervised, at, vat, gamma, pi or temporal-ensembling."
        )
    try:
        network = keras.saving.load_model(Path(config.encoder), compile=False)
        features = network(keras.Input(shape))
    except (ValueError, TypeError, OSError) as error:
        raise InputError(f"Cannot use {config.encoder} on rows of shape {shape}: {error}") from None
    if not isinstance(features, keras.KerasTensor):
        raise InputError(f"{config.encoder} has several outputs. Save it with one output.")
    return network
