"""The classifiers' settings, in groups. Defaults are the thesis's where it has one."""

from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tf_ssl.settings.methods import DEFAULT

Width = Annotated[int, Field(ge=1, le=16_384)]
Widths = Annotated[
    tuple[Width, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, int) else value),
    Field(max_length=64),
]
Location = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, PurePath) else v)]
Norm = Annotated[Literal["2", "inf"], BeforeValidator(str)]


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Training(Group):
    model: str = setting(DEFAULT, "The method.")
    data: Location | None = setting(None, "A TensorFlow Datasets name or a path.")
    target: str | None = setting(None, "A table's label column.", coerce_numbers_to_str=True)
    test: Location | None = setting(None, "A path to labelled test rows.")
    labels: int | None = setting(None, "Hide all but this many labels.", ge=1)
    validation: int = setting(0, "Labelled rows held out of training and scored.", ge=0)
    preset: str | None = setting(None, "A file of `hparams/`, applied over the automatic one.")
    seed: int = setting(0, "Fixes the split, the weights and the noise.", ge=0, lt=2**31)
    epochs: int = setting(250, "Passes over all rows.", ge=1, le=1_000_000)
    learning_rate: float = setting(0.002, "Adam's.", gt=0)
    beta_1: float = setting(0.9, "Adam's.", ge=0, lt=1)
    decay: float = setting(0.2, "Closing share of the run, as the rate falls to 0.", ge=0, le=1)
    labelled_batch: int = setting(100, "Labelled rows per step, at most.", ge=2)
    unlabelled_batch: int = setting(250, "Rows per step from all rows, at most.", ge=2)
    compiled: bool = setting(True, "Compile the step with XLA; false runs it eagerly.")
    precision: Literal["float32", "bfloat16"] = setting("float32", "Of the matrix products.")
    strategy: Literal["single", "mirrored", "multi-worker"] = setting(
        "single", "One device, every local device, or the machines in `TF_CONFIG`."
    )


class Network(Group):
    encoder: Location = setting("dense", "`dense`, `conv-small`, `conv-large` or a `.keras` file.")
    widths: Widths = setting((1000, 500, 250, 250, 250), "The dense encoder's hidden layers.")
    slope: float = setting(0.1, "Of the leaky ReLU, below zero.", ge=0, lt=1)
    noise: float = setting(0.3, "σ of the Gaussian noise on the input.", ge=0)
    hidden_noise: float = setting(0.3, "σ in every other layer.", ge=0)
    noise_after_activation: bool = setting(
        False, "The VAT baseline's layers: γ everywhere, noise after φ, none on the logits."
    )
    shift: int = setting(0, "Move pictures by up to this many pixels.", ge=0)
    flip: bool = setting(False, "Mirror half of the pictures.")
    zca: bool = setting(False, "Normalise each picture's contrast, then whiten by ZCA.")


class Ladder(Group):
    labelled_moments: Literal["own", "clean"] = setting(
        "own", "Which pass's moments normalise the corrupted labelled rows."
    )
    combinator: Literal["vanilla", "mlp", "amlp"] = setting("vanilla", "The decoder's g.")
    lambda_0: float = setting(1000.0, "Weight of the input's denoising cost.", ge=0)
    lambda_1: float = setting(10.0, "The same for layer 1.", ge=0)
    lambda_2: float = setting(0.1, "The same for every higher layer.", ge=0)
    lambda_top: float = setting(0.5, "The same for `gamma`'s only cost.", ge=0)
    epsilon_0: float = setting(1.0, "Size of the input's virtual adversarial step.", ge=0)
    epsilon_1: float = setting(0.1, "The same for layer 1.", ge=0)
    epsilon_2: float = setting(0.001, "The same for every higher layer.", ge=0)
    vat_norm: Norm = setting("2", "The norm that `epsilon_0` bounds.")
    alpha: float = setting(1.0, "Weight of the adversarial costs.", ge=0)
    power_iterations: int = setting(1, "K; 0 leaves the direction random.", ge=0, le=100)
    probe_noise: Literal["shared", "fresh"] = setting(
        "shared", "Whether the first power iteration reuses the reference pass's noise."
    )
    cost_noise: Literal["shared", "fresh"] = setting(
        "fresh", "The same for the pass that the adversarial cost compares."
    )
    site_noise: float = setting(0.0, "σ of extra noise where that pass is perturbed.", ge=0)
    cost_sigma: float = setting(0.0, "σ of its fresh noise above there; 0 keeps the model's.", ge=0)
    cost_site: Literal["latent", "activation"] = setting(
        "latent", "Whether it perturbs a hidden layer before or after φ."
    )
    at_epsilon: float = setting(0.0, "Size of the adversarial step on labelled rows.", ge=0)
    at_norm: Norm = setting("2", "The norm that `at_epsilon` bounds.")
    universal_epsilon: float = setting(0.0, "L∞ size of one learned step for all rows.", ge=0)
    entropy: float = setting(0.0, "Weight of the unlabelled predictions' entropy.", ge=0)
    regulariser_weight: float = setting(1.0, "Weight of the method's own further cost.", ge=0)
    ramp_up: float = setting(
        0.0, "Opening share of the run, as that and the virtual adversarial cost rise.", ge=0, le=1
    )
