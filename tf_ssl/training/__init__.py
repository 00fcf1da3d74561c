"""From settings and data to a trained run."""

import os

# TensorFlow reads this on import. Its notices about drivers and waiting threads look like faults.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
