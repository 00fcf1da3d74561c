"""Validation, precedence, and the presets against their sources."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_ssl import terminal
from tf_ssl.data import scaling, sources
from tf_ssl.data.dataset import Dataset
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError
from tf_ssl.settings import presets
from tf_ssl.settings.config import Config
from tf_ssl.settings.methods import METHODS
from tf_ssl.training import resolve


def resolved(model, labels=100, name="mnist", **given):
    """For a named set with a preset, of which only the name and the label count are read."""
    data = Dataset(np.zeros((labels, 1)), np.zeros(labels), Schema((0, 1), (1,)), name=name)
    return resolve.resolve(Config(model=model, **given), data, None)


def from_command_line(*argv):
    parser = terminal.new_parser("fit", None)
    terminal.add_settings(parser)
    return terminal.read_settings(parser.parse_args(argv))


def values(config, names):
    return tuple(getattr(config, name) for name in names.split())


# Shinoda (2017), Appendix A: λ(0), λ(1), λ(≥2), then ε(0), ε(1), ε(≥2) where the model has them.
APPENDIX_A = [
    ("lvac", 50, (1504, 16.15, 0.0381, 0.0733)),
    ("lvac", 100, (1966, 14.20, 0.1563, 0.0731)),
    ("lvac", 1000, (3883, 12.35, 0.0539, 2.5206)),
    ("lvac-lw", 50, (1000, 10.00, 0.1000, 1.0000, 0.1000, 1.00e-3)),
    ("lvac-lw", 100, (1966, 14.20, 0.1563, 0.0731, 0.4822, 1.402e-3)),
    ("lvac-lw", 1000, (3883, 12.35, 0.0539, 2.5206, 0.0143, 6.002e-4)),
    ("lvan", 50, (1504, 16.15, 0.0381, 0.0733)),
    ("lvan", 100, (1966, 14.20, 0.1563, 0.0731)),
    ("lvan", 1000, (3883, 12.35, 0.0539, 2.5206)),
    ("lvan-lw", 50, (1504, 16.15, 0.0381, 0.0733, 0.3897, 8.372e-2)),
    ("lvan-lw", 100, (1966, 14.20, 0.1563, 0.0731, 0.4822, 1.402e-3)),
    ("lvan-lw", 1000, (3883, 12.35, 0.0539, 2.5206, 0.0143, 6.002e-4)),
    ("ladder", 50, (1504, 16.15, 0.0381)),
    ("ladder", 100, (1966, 14.20, 0.1563)),
    ("ladder", 1000, (3883, 12.35, 0.0539)),
]


@pytest.mark.parametrize(("model", "labels", "expected"), APPENDIX_A)
def test_mnist_gets_appendix_a_and_chapter_5(model, labels, expected):
    config = resolved(model, labels)
    found = values(config, "lambda_0 lambda_1 lambda_2 epsilon_0 epsilon_1 epsilon_2")
    assert found[: len(expected)] == expected
    assert values(config, "widths noise hidden_noise") == ((1000, 500, 250, 250, 250), 0.3, 0.3)
    assert values(config, "epochs decay learning_rate beta_1") == (250, 50 / 250, 0.002, 0.9)
    assert values(config, "alpha power_iterations") == (1, 1)


def test_vat_gets_appendix_a():
    assert [resolved("vat", labels).epsilon_0 for labels in (50, 100, 1000)] == [5.0, 5.0, 2.5]


def test_only_the_dense_vat_has_the_authors_probe():
    assert resolved("vat").probe_noise == "fresh"
    assert resolved("vat", encoder="conv-small").probe_noise == "shared"
    assert resolved("lvac").probe_noise == "shared"


def test_lvac_lw_has_the_authors_cost_pass():
    names = "site_noise cost_sigma cost_site"
    assert values(resolved("lvac-lw"), names) == (0.5, 0.5, "activation")
    assert values(resolved("lvac"), names) == (0.5, 0, "latent")


def test_a_convolutional_vat_has_settings_of_its_own():
    names = "entropy hidden_noise labelled_batch unlabelled_batch"
    assert values(resolved("vat", encoder="conv-small"), names) == (1, 0.2, 32, 64)
    assert values(resolved("vat"), names) == (0, 0.5, 100, 250)


def test_the_rasmus_settings():
    counts = (100, 1000, 60000)
    assert [resolved("gamma", n).lambda_top for n in counts] == [0.5, 10, 2]
    assert [resolved("ladder-bottom", n).lambda_0 for n in counts] == [5000, 2000, 2000]
    full = [resolved("ladder", n, preset="rasmus") for n in counts]
    assert [values(config, "lambda_0 lambda_1 lambda_2 hidden_noise") for config in full] == [
        (1000, 10, 0.1, 0.3),
        (2000, 20, 0.1, 0.2),
        (1000, 1, 0.01, 0.3),
    ]
    baseline = values(resolved("supervised"), "noise hidden_noise slope epochs unlabelled_batch")
    assert baseline == (0.3, 0.5, 0, 150, 100)
    assert resolved("gamma", encoder="conv-small").lambda_top == 1


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_the_cifar_settings(name):
    gamma, vat = resolved("gamma", 4000, name), resolved("vat", 4000, name)
    assert values(gamma, "encoder zca shift flip") == ("conv-large", True, 0, False)
    assert values(gamma, "lambda_top epochs decay unlabelled_batch") == (4, 70, 0.14, 100)
    assert values(vat, "encoder zca shift flip epsilon_0") == ("conv-large", True, 2, True, 8)
    assert values(vat, "learning_rate labelled_batch unlabelled_batch") == (0.001, 32, 128)
    assert resolved("vat", 4000, name, shift=0, flip=False).epsilon_0 == 10


def test_the_svhn_settings():
    vat = resolved("vat", 1000, "svhn_cropped")
    assert values(vat, "encoder zca shift flip epsilon_0") == ("conv-large", False, 2, False, 3.5)
    assert resolved("vat", 1000, "svhn_cropped", shift=0).epsilon_0 == 2.5


def test_a_named_sets_version_does_not_hide_its_preset():
    assert resolved("ladder", name="mnist:3.0.1") == resolved("ladder")


def test_another_label_count_takes_the_nearest_row():
    found = [resolved("ladder", labels).lambda_0 for labels in (10, 70, 300, 400, 60000)]
    assert found == [1504, 1504, 1966, 3883, 3883]


@pytest.mark.parametrize("name", presets.available())
def test_a_preset_names_only_real_settings_and_models(name):
    """A setting that a model does not read is skipped, and so would a mistyped one be."""
    preset = presets.available()[name]
    assert set(preset.get("automatic", {}).get("model", ())) <= set(METHODS)
    for rule in preset["rules"]:
        assert {*rule["set"], *rule.get("when", {})} <= set(Config.model_fields)
        assert set(rule.get("when", {}).get("model", ())) <= set(METHODS)


def test_the_command_line_beats_the_file_which_beats_the_preset(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("model: lvan\nepochs: 7\nlambda_0: 1\nlambda_1: 2\n")
    given = from_command_line("--config", str(path), "--set", "lambda_0=3", "--epochs", "9")
    config = resolved(**given.given())
    assert values(config, "epochs lambda_0 lambda_1 lambda_2 alpha") == (9, 3, 2, 0.1563, 1)


def test_a_given_value_holds_even_if_it_is_the_default():
    assert resolved("ladder", lambda_0=Config().lambda_0).lambda_0 == Config().lambda_0 != 1966
    assert resolved("vat", noise=0.3).noise == 0.3 != resolved("vat").noise


def test_other_data_gets_settings_of_its_own_under_the_given_ones():
    data = sources.from_memory(*tiny.pictures())
    scaler = scaling.fit(data)
    config = resolve.resolve(Config(model="lvac", epochs=3), data, scaler)
    assert config.epochs == 3 and config.lambda_0 not in (1000, 1966)
    fainter = resolve.resolve(Config(model="lvac"), replace(data, x=data.x / 2), scaler)
    assert fainter.noise == pytest.approx(config.noise / 2, rel=0.01)
    assert fainter.epsilon_0 == pytest.approx(config.epsilon_0 / 2, rel=0.01)


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("widths=[8,4]", (8, 4)),
        ("widths=8,4", (8, 4)),
        ("widths=8", (8,)),
        ("widths=[]", ()),
        ("learning_rate=1e-3", 0.001),
        ("flip=true", True),
        ("at_norm=inf", "inf"),
        ("at_norm=2", "2"),
        ("labels=null", None),
        ("encoder=a=b.keras", "a=b.keras"),
    ],
)
def test_set_reads_values_as_people_write_them(assignment, expected):
    config = from_command_line("--model", "vat", "--set", assignment)
    assert getattr(config, assignment.partition("=")[0]) == expected


@pytest.mark.parametrize(
    "assignment",
    [
        *["noise=-1", "noise=.nan", "learning_rate=0", "widths=[0]", "widths=[8", "decay=2"],
        *["combinator=sig", "epochs=1.5", "seed=-1", "seed=2020-13-45", "alpha", "self=1"],
    ],
)
def test_a_bad_value_is_refused_by_name(assignment):
    with pytest.raises(InputError, match=assignment.partition("=")[0]):
        from_command_line("--set", assignment)


values_as_typed = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2**70) | st.floats() | st.text("a1. ", max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=3,
)


@settings(max_examples=150)
@given(st.sampled_from(list(METHODS)), st.data(), values_as_typed)
def test_any_value_is_refused_by_name_or_survives_its_yaml(model, data, value):
    name = data.draw(st.sampled_from(Config(model=model).names()[1:]))
    try:
        config = Config(model=model, **{name: value})
    except InputError as error:
        assert name in str(error)
    else:
        assert Config(**yaml.safe_load(yaml.safe_dump(config.given()))) == config


@pytest.mark.parametrize("text", ["", "a,b", "seed: 2020-13-45", "#" * 1_000_001], ids=len)
def test_a_bad_settings_file_is_refused_by_name(text, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match="mine.yaml"):
        from_command_line("--config", str(tmp_path / "mine.yaml"))


def test_a_mistyped_preset_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'rasmus'"):
        resolved("ladder", preset="rasmos")
