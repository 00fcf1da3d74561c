"""Which models can do what, known from their settings alone."""

from tf_ssl.errors import InputError
from tf_ssl.settings.config import Config

_VAES = ("vae", "vae-disl", "vae-gan")
_ABLE = {
    "draw samples": ("gan", "ssgan", *_VAES),
    "encode and decode": _VAES,
    "give features": ("sdae", *_VAES),
    "show filters": ("sdae",),
}


def can(config: Config, action: str) -> bool:
    return config.model in _ABLE[action]


def require(config: Config, action: str) -> None:
    if not can(config, action):
        able = ", ".join(_ABLE[action])
        raise InputError(f"The model {config.model} cannot {action}. These models can: {able}.")
    if action == "draw samples" and not config.unsupervised_weight:
        raise InputError("This run has no generator. Train with unsupervised_weight above 0.")


def require_conditional(config: Config) -> None:
    if not config.conditional:
        raise InputError(
            f"This {config.model} run cannot draw a given class. These models can, when trained "
            f"with --set conditional=true: {', '.join(('gan', *_VAES))}."
        )
