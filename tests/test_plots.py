"""What each figure shows, read back from its axes."""

from types import SimpleNamespace

import numpy as np
import pytest
import tiny
from numpy.testing import assert_allclose

from tf_ssl import plots

PICTURES = tiny.pictures()[0].astype("float32") / 255


def rows_of(figure, side=8):
    """A grid's pictures, as (rows, columns, side, side)."""
    mosaic = np.asarray(figure.axes[0].images[0].get_array())[..., 0]
    tiles = mosaic.reshape(-1, side + 1, plots.SHOWN, side + 1)
    return tiles[:, :side, :, :side].swapaxes(1, 2)


def two_classes(second):
    """A run whose probability of the second class is `second(x)`."""
    return SimpleNamespace(
        predict_proba=lambda x: np.stack([1 - second(x), second(x)], axis=1),
        schema=SimpleNamespace(classes=("dark", "light")),
        model=SimpleNamespace(get_layer=lambda name: np.asarray),
    )


@pytest.fixture(scope="module")
def ladder():
    return tiny.network("ladder", (8, 8, 1), widths=[5])


def test_the_history_has_a_panel_for_each_term_and_skips_unscored_epochs():
    rows = [{"epoch": 1, "loss": 3}, {"epoch": 2, "loss": 1, "test_error": 9, "seconds": 5}]
    panels = plots.history(SimpleNamespace(history=rows)).axes
    drawn = {axes.get_title(): axes.lines[0].get_xydata().tolist() for axes in panels}
    assert drawn == {"loss": [[1, 3], [2, 1]], "test error": [[2, 9]]}


def test_each_class_runs_from_its_surest_picture_to_its_least_sure():
    greys = np.linspace(0, 1, 40)[:, None, None, None] * np.ones((8, 8, 1))
    dark, light = rows_of(plots.by_class(two_classes(lambda x: x[:, 0, 0, 0]), greys))[..., 0, 0]
    assert_allclose([dark[[0, -1]], light[[0, -1]]], [[0, 19 / 39], [1, 20 / 39]], atol=1e-6)
    assert (np.diff(dark) >= 0).all() and (np.diff(light) <= 0).all()


def test_a_boundary_lies_across_the_feature_that_decides():
    x, y = np.array([[-1.0, 5], [0, 7], [1, 9]]), np.array([0, -1, 1])
    (axes,) = plots.boundaries({"run": two_classes(lambda x: 1.0 * (x[:, 0] > 0))}, x, y).axes
    plane, unlabelled, labelled = axes.collections
    assert not plane.get_array()[:, :60].any() and plane.get_array()[:, 60:].all()
    assert unlabelled.get_offsets().tolist() == [[0, 7]] and len(labelled.get_offsets()) == 2


def test_denoising_is_shown_beside_the_clean_input_and_its_noise(ladder):
    clean, noisy, _ = rows_of(plots.denoised_pictures(ladder, PICTURES))
    assert_allclose(clean, PICTURES[: plots.SHOWN, ..., 0])
    assert not np.allclose(clean, noisy)
    panels = plots.denoised_layers(ladder, PICTURES).axes
    assert [axes.get_title() for axes in panels] == ["layer 0", "layer 1", "layer 2"]
    error = float(panels[0].get_legend().get_texts()[0].get_text().removeprefix("noisy: "))
    assert error == pytest.approx(ladder.config.noise**2, rel=0.15)


def test_an_adversarial_step_has_its_size_and_the_direction_shown(ladder):
    x, d, moved = rows_of(plots.adversarial_directions(ladder, 0.25 + PICTURES / 2, size=0.2))
    assert_allclose(np.linalg.norm(moved - x, axis=(1, 2)), 0.2, rtol=1e-3)
    assert ((moved - x) * (d - 0.5) >= 0).all()
