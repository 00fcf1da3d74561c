import csv
import math
import threading
from dataclasses import replace
from types import SimpleNamespace

import digits
import keras_tuner
import numpy as np
import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

import tf_ssl
from tf_ssl import attack, fit, tune
from tf_ssl.data import sources
from tf_ssl.search import OBJECTIVE, HyperModel, shared, space
from tf_ssl.search.shared import Search
from tf_ssl.settings.methods import METHODS, Method
from tf_ssl.training import resolve

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras_tuner")

LAMBDAS, EPSILONS = ([f"{stem}_{layer}" for layer in range(3)] for stem in ("lambda", "epsilon"))
SMALL = {"widths": [8], "epochs": 1, "unlabelled_batch": 150, "compiled": False}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return digits.write(tmp_path_factory.mktemp("tune") / "digits.npz")


@pytest.fixture(scope="module")
def vat(source):
    return HyperModel(SMALL | {"model": "vat", "epochs": 9}, source)


@pytest.fixture(autouse=True)
def no_collecting(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # it is slow, and there is little to collect


@pytest.fixture
def bowl(vat, monkeypatch):
    """In place of training: an error that is lowest at 3 times the start, and a list of calls."""
    start = vat.ranges["epsilon_0"].start
    fake = SimpleNamespace(calls=[], before=lambda config: None, start=start)

    def train(config, data, out, verbose):
        fake.before(config)
        fake.calls.append(config)
        error = 5 + math.log(config.epsilon_0 / (3 * start)) ** 2
        return SimpleNamespace(metrics={"validation_error": error})

    monkeypatch.setattr(shared, "train", train)
    return fake


def searched(hypermodel, folder, algorithm="random", trials=None):
    search = Search(hypermodel, folder, algorithm, trials)
    list(search.work())
    return search


def table(folder):
    return list(csv.DictReader((folder / "trials.csv").read_text().splitlines()))


def ranges(model, data_name=None, **settings):
    config = tf_ssl.Config(model=model, **settings)
    return space.ranges(config, config.over(config.method.defaults), data_name)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("supervised", ["learning_rate", "noise"]),
        ("at", ["at_epsilon"]),
        ("vat", ["epsilon_0"]),
        ("gamma", ["lambda_top"]),
        ("ladder-bottom", ["lambda_0"]),
        ("lvac", [*LAMBDAS, "epsilon_0"]),
        ("lvan-lw", LAMBDAS + EPSILONS),
        ("pi", ["regulariser_weight"]),
        ("sdae", ["learning_rate"]),
        ("ssgan", ["learning_rate", "noise"]),
    ],
)
def test_the_space_follows_from_the_methods_row(model, names):
    assert list(ranges(model)) == names


@pytest.mark.parametrize(("noise", "names"), [(0, []), (0.1, ["noise"])])
def test_autos_noise_is_searched_only_where_it_chose_some(noise, names):
    auto = tf_ssl.Config(model="auto")
    assert list(space.ranges(auto, auto.replace(noise=noise), None)) == ["learning_rate", *names]


def test_new_rows_need_no_edit(monkeypatch):
    monkeypatch.setitem(METHODS, "new", Method("", "top", adversarial_noise="input"))
    monkeypatch.setitem(METHODS, "bare", Method("", groups=()))
    assert list(ranges("new")) == ["lambda_top", "epsilon_0"]
    assert list(ranges("bare")) == ["learning_rate"]


def test_given_settings_are_not_searched():
    assert list(ranges("ladder", lambda_1=3)) == ["lambda_0", "lambda_2"]
    with pytest.raises(tf_ssl.InputError, match="Nothing is left.*epsilon_0, learning_rate"):
        ranges("vat", epsilon_0=1, learning_rate=0.1)


def test_ranges_are_the_thesis_on_mnist_and_centred_elsewhere(vat):
    assert ranges("ladder", "mnist")["lambda_0"] == (500, 1000, 5000)
    assert ranges("vat", "mnist")["epsilon_0"] == (0.01, 5, 10)
    low, start, high = vat.ranges["epsilon_0"]
    assert start == vat.untuned["epsilon_0"] != tf_ssl.Config(model="vat").epsilon_0
    assert start == pytest.approx(math.sqrt(low * high))


@given(st.integers(40, 5000), st.integers(2, 10), st.none() | st.integers(10, 5000))
def test_validation_rows_can_always_be_held_out(available, classes, labels):
    assume((labels or 0) <= available)
    y = np.concatenate([np.arange(available) % classes, np.full(50, -1)])
    data = sources.from_memory(np.arange(len(y), dtype="float32")[:, None], y)
    config = space.with_validation(tf_ssl.Config(model="vat", labels=labels), data)
    seen = resolve.visible(config, data)
    assert 10 <= len(seen.validation.x) <= 1000
    assert len(seen.labelled) == min(labels or available, available - len(seen.validation.x))
    assert not np.isin(seen.validation.x, seen.x).any()


def test_too_few_labels_are_refused(vat):
    few = replace(vat.data, y=np.where(np.arange(300) < 20, vat.data.y, -1))
    with pytest.raises(tf_ssl.InputError, match="With 20 labels"):
        space.with_validation(tf_ssl.Config(), few)


@pytest.mark.parametrize(
    ("algorithm", "trials"), [("bayesian", 5), ("random", 5), ("hyperband", 12)]
)
def test_a_stopped_search_ends_as_an_unbroken_one_does(vat, bowl, tmp_path, algorithm, trials):
    whole = searched(vat, tmp_path / "whole", algorithm, trials)
    assert bowl.calls[0].epsilon_0 == bowl.start
    assert algorithm != "bayesian" or whole.best().score < 5.2 < whole.trials()[0].score

    def stop(config):
        if len(bowl.calls) == trials + 3:
            bowl.before = lambda config: None
            raise KeyboardInterrupt

    bowl.before = stop
    with pytest.raises(KeyboardInterrupt):
        searched(vat, tmp_path / "broken", algorithm, trials)
    searched(vat, tmp_path / "broken", algorithm, trials)
    assert bowl.calls[trials:] == bowl.calls[:trials]
    (tmp_path / "broken/trials.csv").unlink()  # the same command writes it again
    searched(vat, tmp_path / "broken", algorithm, trials)
    assert table(tmp_path / "broken") == table(tmp_path / "whole")


def test_diverged_trials_are_marked_and_the_search_goes_on(vat, bowl, tmp_path):
    failures = iter(range(4))

    def diverge(config):
        if next(failures, None) is not None:
            raise tf_ssl.Diverged("No longer finite.")

    bowl.before = diverge
    assert searched(vat, tmp_path, "bayesian", 4).best() is None
    assert not (tmp_path / "best.yaml").exists()
    searched(vat, tmp_path, "bayesian", 8)
    assert [row["status"] for row in table(tmp_path)] == ["failed"] * 4 + ["completed"] * 4
    best = min(table(tmp_path)[4:], key=lambda row: float(row["validation_error"]))
    assert yaml.safe_load((tmp_path / "best.yaml").read_text())["epsilon_0"] == float(
        best["epsilon_0"]
    )


def test_hyperband_chooses_among_its_full_length_trials(vat, bowl, tmp_path):
    search = searched(vat, tmp_path, "hyperband")
    assert {config.epochs for config in bowl.calls} == {1, 3, 9}
    assert (bowl.calls[0].epochs, bowl.calls[0].epsilon_0) == (9, bowl.start)
    assert search.epochs(search.best()) == 9


def test_two_workers_share_the_trials(vat, bowl, tmp_path):
    both_are_training = threading.Barrier(2, timeout=600)
    bowl.before = lambda config: both_are_training.wait()
    other = threading.Thread(target=searched, args=(vat, tmp_path, "random", 4))
    other.start()
    searched(vat, tmp_path, "random", 4)
    other.join()
    assert len({config.epsilon_0 for config in bowl.calls}) == len(bowl.calls) == 4
    assert [row["status"] for row in table(tmp_path)] == ["completed"] * 4


def test_a_folder_with_anything_else_is_refused_and_left_alone(vat, bowl, tmp_path, monkeypatch):
    searched(vat, tmp_path / "search", trials=1)
    before = (tmp_path / "search/search.json").read_text()
    with pytest.raises(tf_ssl.InputError, match="other files"):
        Search(vat, tmp_path)
    with pytest.raises(tf_ssl.InputError, match="other search"):
        Search(vat, tmp_path / "search", "bayesian")
    monkeypatch.setitem(vat.ranges, "epsilon_0", space.Range(1, 2, 3))
    with pytest.raises(tf_ssl.InputError, match="other ranges"):
        Search(vat, tmp_path / "search", "random")
    assert (tmp_path / "search/search.json").read_text() == before
    (tmp_path / "search/search.json").write_text(before[:-9])
    with pytest.raises(tf_ssl.InputError, match="search.json is damaged"):
        Search(vat, tmp_path / "search", "random")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trials 0", "from 1 to 1,000"),
        ("--model vae", "does not classify"),
        ("--set strategy=multi-worker", "start this command several times"),
    ],
)
def test_a_bad_call_starts_no_search(source, tmp_path, capsys, options, message):
    assert tune.main(["--data", source, "--out", str(tmp_path / "out"), *options.split()]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_real_search_sees_no_test_rows_and_fit_runs_its_best(source, tmp_path, capsys):
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(SMALL | {"data": source, "labels": 50}))
    call = ["--config", str(tmp_path / "small.yaml"), "--model", "supervised", "--trials", "2"]
    assert tune.main([*call, "--set", "noise=0.1", "--out", str(tmp_path / "search")]) == 0
    assert "140 labels: 50 to train on and 90 to validate on" in capsys.readouterr().out
    for trial in ("1", "2"):
        metrics = (tmp_path / "search/trials" / trial / "metrics.json").read_text()
        assert "validation_error" in metrics and "test_error" not in metrics
    assert attack.main([str(tmp_path / "search/trials/1")]) == 2
    assert "attack its validation rows with --validation" in capsys.readouterr().err

    assert (
        fit.main([f"--config={tmp_path}/search/best.yaml", f"--out={tmp_path}/run", "--no-report"])
        == 0
    )
    ran = yaml.safe_load((tmp_path / "run/config.yaml").read_text())
    best = min(table(tmp_path / "search"), key=lambda row: float(row["validation_error"]))
    assert ran["learning_rate"] == float(best["learning_rate"])
    assert (ran["noise"], ran["validation"]) == (0.1, 0)


def test_a_stock_tuner_drives_the_hypermodel(source, tmp_path):
    own = HyperModel(SMALL | {"model": "supervised"}, source, {"hidden_noise": (0.1, 0.2, 0.5)})
    tuner = keras_tuner.RandomSearch(own, OBJECTIVE, max_trials=1, seed=1, directory=tmp_path)
    tuner.search(verbose=0)
    (trial,), (model,) = tuner.oracle.get_best_trials(), tuner.get_best_models()
    assert model.config.hidden_noise == pytest.approx(trial.hyperparameters["hidden_noise"], 1e-4)
    x, y = own.visible.validation
    assert 100 * np.mean(model(x).numpy().argmax(1) != y) == pytest.approx(trial.score, abs=1e-3)
