"""Semi-supervised learning for TensorFlow 2 / Keras 3."""

import importlib
import os
from typing import Any

__version__ = "0.1.0"

# Keras reads this on import, and the train steps are written for tf.GradientTape.
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
# TensorFlow's notices about drivers and waiting threads look like faults.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Otherwise TensorFlow claims all of a GPU's memory at once.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# Otherwise a step's scratch memory goes back to the system, and the next step faults it in again.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
os.environ.setdefault(
    "XLA_FLAGS",
    # Convolutions go to Eigen: YNNPACK takes up to three times as long over a kernel's gradient.
    "--xla_cpu_experimental_ynn_fusion_type=-individual_convolution "
    # Neither speeds up a step. The emitters cost 400 MB to compile it, and unrolling seconds.
    "--xla_backend_extra_options="
    "xla_cpu_disable_new_fusion_emitters=true,xla_cpu_disable_loop_unrolling=true",
)

# Imported on first use, so that `--help` does not wait for TensorFlow.
_HOMES = {
    "Config": "tf_ssl.settings.config",
    "Diverged": "tf_ssl.errors",
    "InputError": "tf_ssl.errors",
    "Run": "tf_ssl.training.run",
    "SemiSupervisedClassifier": "tf_ssl.estimator",
    "train": "tf_ssl.training.train",
    "train_and_report": "tf_ssl.results",
}


def __getattr__(name: str) -> Any:
    if name in ("layers", "models"):
        return importlib.import_module(f"tf_ssl.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'tf_ssl' has no attribute {name!r}")
