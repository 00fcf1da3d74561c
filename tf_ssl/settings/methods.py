"""The table of methods: each `--model` name is one row."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tf_ssl.errors import InputError, unknown

Sites = Literal["none", "input", "top", "below top", "all"]


def layers_at(sites: Sites, top: int) -> range:
    """The layer numbers that `sites` names, where 0 is the input and `top` the logits."""
    return {
        "none": range(0),
        "input": range(1),
        "top": range(top, top + 1),
        "below top": range(top),
        "all": range(top + 1),
    }[sites]


@dataclass(frozen=True)
class Method:
    summary: str
    denoising: Sites = "none"  # layers that carry a denoising cost
    adversarial_cost: Sites = "none"  # layers that carry a virtual adversarial cost
    adversarial_noise: Sites = "none"  # layers that get virtual adversarial noise
    regulariser: str | None = None  # "module:Class" of a further cost; see layers.Regulariser
    defaults: dict[str, Any] = field(default_factory=dict)  # where it differs from Config's
    model: str = "tf_ssl.models.ladder:LadderNetwork"  # the class with its update rule
    groups: tuple[str, ...] = ("network", "ladder")  # the settings it reads, besides training's
    derive: str | None = "tf_ssl.training.derive:for_ladder"  # reads settings off the data
    # Settings that only `adapt` and prediction read, so a change needs no new compiled step.
    outside_step: tuple[str, ...] = ()
    classifies: bool = True


def _generative(summary: str, model: str, group: str, **defaults: Any) -> Method:
    """The GAN and the VAEs share their networks and batches, so that they can be compared."""
    shared = {"widths": (512, 256), "unlabelled_batch": 100, "learning_rate": 5e-4, "beta_1": 0.5}
    return Method(
        summary,
        defaults=shared | defaults,
        model=f"tf_ssl.models.{model}",
        groups=(group,),
        derive="tf_ssl.training.derive_generative:for_generators",
        classifies=False,
    )


METHODS: dict[str, Method] = {
    "auto": Method(
        "our own recipe, chosen from the data: the most accurate for the wait",
        defaults={"learning_rate": 0.006, "decay": 0.7, "labelled_batch": 16}
        | {"unlabelled_batch": 128, "widths": (256, 128), "noise": 0.0, "epsilon_0": 0.0},
        model="tf_ssl.models.auto:Auto",
        groups=("auto",),
        derive="tf_ssl.training.plan:for_auto",
        outside_step=("forest_share", "linear_share", "reasons"),
    ),
    "supervised": Method("the labels alone, with batch norm and noise"),
    "at": Method("adversarial training on the labelled rows", defaults={"at_epsilon": 2.0}),
    "vat": Method(
        "virtual adversarial training",
        adversarial_cost="input",
        defaults={"noise": 0.0, "hidden_noise": 0.5, "noise_after_activation": True},
    ),
    "ladder": Method("the Ladder network", denoising="all"),
    "gamma": Method("Ladder with the top cost only, and no decoder", denoising="top"),
    "ladder-bottom": Method("Ladder with the input's cost only", denoising="input"),
    "lvac": Method("Ladder with a virtual adversarial cost", "all", adversarial_cost="input"),
    "lvac-lw": Method("LVAC at every layer", "all", adversarial_cost="below top"),
    "lvan": Method("Ladder with virtual adversarial noise", "all", adversarial_noise="input"),
    "lvan-lw": Method("LVAN at every layer", "all", adversarial_noise="below top"),
    "pi": Method(
        "the Π model: two noisy passes must agree",
        regulariser="tf_ssl.layers.regularisers:Pi",
        defaults={"regulariser_weight": 30.0, "ramp_up": 0.25},
    ),
    "temporal-ensembling": Method(
        "each row must agree with its earlier predictions",
        regulariser="tf_ssl.layers.regularisers:TemporalEnsemble",
        defaults={"regulariser_weight": 30.0, "ramp_up": 0.25},
    ),
    "sdae": Method(
        "stacked denoising autoencoders, then fine-tuning on the labels",
        defaults={"widths": (500, 500, 500), "unlabelled_batch": 100, "learning_rate": 0.001},
        model="tf_ssl.models.sdae:StackedAutoencoder",
        groups=("sdae",),
        derive="tf_ssl.training.derive_generative:for_sdae",
    ),
    "ssgan": Method(
        "a GAN's discriminator with K + 1 classes, and feature matching",
        defaults={"hidden_noise": 0.5, "latents": 100, "prior": "uniform"}
        | {"unlabelled_batch": 100, "learning_rate": 0.003, "beta_1": 0.5},
        model="tf_ssl.models.ssgan:SemiSupervisedGan",
        groups=("ssgan",),
        derive="tf_ssl.training.derive_generative:for_ssgan",
    ),
    "gan": _generative("a generative adversarial network", "gan:Gan", "gan"),
    "vae": _generative(
        "a variational autoencoder", "vae:Vae", "vae", learning_rate=0.001, beta_1=0.9
    ),
    "vae-disl": _generative("a VAE that compares a GAN's features", "vae:VaeDisl", "vae-disl"),
    "vae-gan": _generative("a VAE whose decoder is a GAN's generator", "vae:VaeGan", "vae-gan"),
}
DEFAULT = "auto"


def find(name: str) -> Method:
    if name not in METHODS:
        raise unknown("model", name, METHODS)
    return METHODS[name]


def require_classifier(name: str) -> None:
    if not find(name).classifies:
        able = ", ".join(other for other, method in METHODS.items() if method.classifies)
        raise InputError(f"A {name} does not classify. These models do: {able}.")
