"""The package and stored runs stay in step with the code."""

import configparser
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tf_ssl import Run

ROOT = Path(__file__).parents[1]
STORED = sorted((ROOT / "tests" / "stored").glob("format-*/*"))


def test_the_wheel_lists_every_folder():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    files = [*(ROOT / "tf_ssl").rglob("*.py"), *(ROOT / "hparams").rglob("*.yaml")]
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in files}
    wanted = {re.sub("^hparams", "tf_ssl.hparams", folder) for folder in folders}
    assert wanted <= set(setup["options"]["packages"].split())


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_run_of_an_earlier_release_gives_the_same_answers(folder):
    """These folders are never made again: a new format adds its own beside them."""
    run, recorded = Run.open(folder), np.load(folder / "recorded.npz")
    assert run.config.model == folder.name and len(run.history) == run.config.epochs
    assert_allclose(run.model(recorded["inputs"]), recorded["outputs"], atol=1e-5)
