"""What the generative experiments' `measures` name: functions from a Run to values by name."""

from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import ks_2samp

from tf_ssl.data import scaling, sources
from tf_ssl.generation import judge, quality
from tf_ssl.generation.sampler import Sampler
from tf_ssl.robustness.rows import own_data
from tf_ssl.training.run import Run


def judged(
    run: Run, path: Path | None = None, source: str | None = None, seed: int = 0
) -> dict[str, float]:
    """`quality.measure`. By default, runs in one folder share a judge for each data set."""
    data = own_data(run, source)
    quality.held_out(data)  # refuse before the judge is trained
    labelled = sources.read(str(source or run.config.data), run.config.target)  # none hidden
    path = path or Path(run.folder or ".").parent / "judges" / f"{labelled.fingerprint()}.keras"
    return quality.measure(run, data, judge.load_or_train(path, labelled), seed)


def one_column(run: Run) -> dict[str, float]:
    """A GAN against its single column of data, in units of that column's standard deviation."""
    data, sampler = own_data(run), Sampler(run)
    x = data.sample(20_000).astype("float32")
    real, fake = scaling.fit(data)(x).numpy()[:, 0], sampler.sample(20_000)[:, 0]
    return {
        "mean_gap": abs(fake.mean() - real.mean()) / real.std(),
        "deviation_gap": abs(fake.std() - real.std()) / real.std(),
        "kolmogorov_smirnov": ks_2samp(real, fake, method="asymp").statistic,
        "discriminator": np.mean(expit(sampler.apply(run.models["discriminator"], x, None))),
        "discriminator_loss": run.history[-1]["discriminator"],
    }
