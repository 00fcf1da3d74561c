"""The settings of the slides' models: one group per model, from parts that they share."""

from typing import Literal

from tf_ssl.settings.groups import Group, Location, Network, Widths, setting


class _Layers(Group):
    widths: Widths = Network.model_fields["widths"]  # type: ignore[assignment]
    bounded: bool = setting(True, "Scaled rows lie in [0, 1], so outputs end in a sigmoid.")


class _Likelihood(Group):
    likelihood: Literal["bernoulli", "gaussian"] = setting(
        "bernoulli", "Cross-entropy or squared error. Unbounded rows always take the latter."
    )


class _Pretraining(Group):
    pretraining: float = setting(0.5, "Opening share of the run, spent pretraining.", ge=0, lt=1)


class _Latents(Group):
    latents: int = setting(32, "The size of z.", ge=1, le=16_384)


class _Prior(Group):
    prior: Literal["normal", "uniform"] = setting("normal", "z is Normal(0, 1) or Uniform(0, 1).")


class _Generator(_Latents, _Layers):
    filters: Widths = setting((), "Convolutions of stride 2, between the picture and `widths`.")
    conditional: bool = setting(False, "Give every network the class, to learn p(x | y, z).")
    use_unlabelled: bool = setting(
        False, "A conditional model also learns from all rows, with zeros for their class."
    )


class _Adversary(Group):
    generator_loss: Literal["non-saturating", "minimax"] = setting(
        "non-saturating", "Maximise log D(G(z)), or minimise log(1 − D(G(z)))."
    )


class _Similarity(_Adversary, _Generator):
    similarity_weight: float = setting(1.0, "Weight of the features' error against the KL.", gt=0)


class Sdae(_Pretraining, _Likelihood, _Layers):
    corruption: float = setting(0.25, "ν: the share of a layer's inputs set to zero.", ge=0, lt=1)


class SsGan(_Prior, _Latents, _Layers):
    noise: float = Network.model_fields["noise"]  # type: ignore[assignment]
    hidden_noise: float = Network.model_fields["hidden_noise"]  # type: ignore[assignment]
    generator_widths: Widths = setting((500, 500), "The generator's hidden layers.")
    unsupervised_weight: float = setting(0.5, "Of the real-or-generated cost; 0 drops it.", ge=0)
    members: int = setting(1, "Train this many on the same labels, as an ensemble.", ge=1, le=32)


class Gan(_Prior, _Adversary, _Generator):
    pass


class Vae(_Likelihood, _Generator):
    pass


class VaeDisl(_Pretraining, _Similarity):
    gan: Location | None = setting(
        None, "A finished `gan` run to use, in place of pretraining one."
    )


class VaeGan(_Similarity):
    content_weight: float = setting(
        0.05, "w: the decoder minimises w·similarity + (1 − w)·its adversarial cost.", ge=0, le=1
    )


class Generative(VaeGan, VaeDisl, Vae, Gan, SsGan, Sdae):
    """Every setting above, for Config to inherit."""


GROUPS: dict[str, type[Group]] = {
    "sdae": Sdae,
    "ssgan": SsGan,
    "gan": Gan,
    "vae": Vae,
    "vae-disl": VaeDisl,
    "vae-gan": VaeGan,
}
