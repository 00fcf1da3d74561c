import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import digits
import pytest
import yaml
from matplotlib.figure import Figure

import tf_ssl
from tf_ssl import markdown, reproduce
from tf_ssl.experiments import definition, estimate, measures, page, results, runner
from tf_ssl.experiments.definition import run_name
from tf_ssl.robustness import attacks, rows, scoring
from tf_ssl.settings import presets

COMMITTED = Path(__file__).parents[1] / "docs" / "results"
TABLE = {"title": "Error", "values": {"Error": "test_error"}}


def width(run):
    return {"width": run.config.widths[0]}


def write(place, name="mine", **changes):
    settings = digits.QUICK | {"data": str(place / "digits.npz"), "epochs": 1, "compiled": False}
    fields = {
        "title": "Mine",
        "settings": settings,
        "seeds": [4, 5],
        "variants": {"plain": {"model": "supervised"}},
        "columns": {"20 labels": {"labels": 20}},
        "tables": [TABLE | {"published": {"paper": {"plain": ["9.90 ± 1"]}}, "figure": "bars"}],
    }
    (place / f"{name}.yaml").write_text(yaml.safe_dump(fields | changes))
    return str(place / f"{name}.yaml")


@pytest.fixture(scope="module", autouse=True)
def quickly():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gc.collect", lambda: 0)  # it is slow, and there is little to collect
        patch.setattr(estimate, "TIMED_STEPS", 1)
        yield


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """A folder with the data, and in `out` the finished experiment."""
    place = tmp_path_factory.mktemp("reproduce")
    digits.write(place / "digits.npz")
    assert reproduce.main([write(place), "--out", str(place / "out")]) == 0
    return place


@pytest.fixture
def out(place, tmp_path, monkeypatch):
    """A copy of the finished experiment, which has already timed real steps and drawn a figure."""
    monkeypatch.setattr(estimate, "pace", lambda config: estimate.Pace(5, 2, 1))
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, dpi: path.touch())
    return shutil.copytree(place / "out", tmp_path / "out")


@pytest.fixture
def no_training(monkeypatch):
    for module in (runner, estimate):
        monkeypatch.setattr(module, "train", lambda *_, **__: pytest.fail("It trained."))


def test_the_page_gives_the_runs_errors_beside_the_published(place):
    runs = place.glob("out/*/metrics.json")
    errors = [json.loads(path.read_text())["test_error"] for path in runs]
    text = (place / "out/results/mine.md").read_text()
    assert f"{statistics.mean(errors):.2f} ± {statistics.stdev(errors):.2f} (2)" in text
    assert "9.90 ± 1" in text and "Epochs: 1. Seeds: 4, 5." in text
    assert "(mine-1.png)" in text and (place / "out/results/mine-1.png").exists()


def test_result_files_alone_give_the_same_page(place, tmp_path, no_training):
    kept = shutil.copytree(place / "out/results/measured", tmp_path / "kept/measured").parent
    assert reproduce.main([write(place), f"--out={tmp_path / 'new'}", f"--results={kept}"]) == 0
    assert (kept / "mine.md").read_text() == (place / "out/results/mine.md").read_text()


def test_another_experiment_takes_its_own_measures_of_the_same_runs(place, out, no_training):
    source = write(
        place,
        "other",
        seeds=[4],
        measures=[f"{__name__}:width", "tf_ssl.experiments.measures:fast_gradient"],
        tables=[{"title": "More", "values": {"W": "width", "A": "fgm_inf"}, "figure": "trend"}],
    )
    assert reproduce.main([source, "--out", str(out)]) == 0
    values = results.read(out / "results", definition.load(source).configs()[0]).values
    assert values["fgm_inf"] > values["test_error"]
    text = (out / "results/other.md").read_text()
    assert "32.00 (1)" in text and f"{values['fgm_inf']:.2f} (1)" in text


def test_renormalising_undoes_a_step_that_all_rows_share(place, monkeypatch):
    run = tf_ssl.Run.open(next(place.glob("out/*/metrics.json")).parent)
    assert measures.renormalised(run)["renormalised_inf"] > run.metrics["test_error"]
    monkeypatch.setattr(attacks, "fast_gradient", lambda logits, x, labels: {"inf": 10.0})
    assert measures.renormalised(run)["renormalised_inf"] == pytest.approx(
        run.metrics["test_error"], abs=1e-3
    )
    run.config = run.config.replace(encoder="conv-small")
    with pytest.raises(tf_ssl.InputError, match="dense encoder"):
        measures.renormalised(run)


def test_the_adapted_attack_moves_only_what_the_threshold_lets_through(place, monkeypatch):
    settings = {"model": "auto", "data": str(place / "digits.npz"), "labels": 30, "epochs": 1}
    run = tf_ssl.train(settings | {"contrast": 50, "compiled": False}, verbose=False)
    assert measures.past_threshold(run)["past_threshold_inf"] > run.metrics["test_error"]

    test = rows.held_out(rows.own_data(run))
    scale, logits = scoring.halves(run, test.x)
    for corner in (-1, 1):
        monkeypatch.setattr(attacks, "projected_gradient", lambda *_, corner=corner: corner)
        error = test.error(logits(scale(test.x) + 0.3 * corner).numpy().argmax(axis=-1))
        assert measures.past_threshold(run)["past_threshold_inf"] == error
    run.config = run.config.replace(contrast=0)
    with pytest.raises(tf_ssl.InputError, match="contrast"):
        measures.past_threshold(run)


def test_another_budget_shows_only_where_it_was_measured_for_the_experiment(place):
    longer = digits.QUICK | {"data": str(place / "digits.npz"), "epochs": 9, "compiled": False}
    for taken, is_shown in (([], True), ([f"{__name__}:width"], False)):
        experiment = definition.load(write(place, "longer", settings=longer, measures=taken))
        assert ("## Epochs: 1" in page.text(experiment, place / "out/results")) == is_shown


def test_a_stopped_experiment_resumes_and_each_budget_has_a_table(place, out, monkeypatch, capsys):
    call = [write(place), "--out", str(out), "--epochs", "2"]
    real = runner.train

    def stop_at_second_seed(config, data, out):
        if config.seed == 5:
            raise KeyboardInterrupt
        return real(config, data, out)

    monkeypatch.setattr(runner, "train", stop_at_second_seed)
    assert reproduce.main(call) == 130
    printed = capsys.readouterr().out
    assert printed.index("will take about") < printed.index("Run 1 of 2")
    text = (out / "results/mine.md").read_text()
    assert "Epochs: 1. Seeds: 4, 5." in text and "Epochs: 2. Seeds: 4." in text
    assert reproduce.main([*call, "--estimate"]) == 0
    assert "Runs: 2, of which 1 need training" in capsys.readouterr().out


def test_the_estimate_counts_the_epochs_that_are_left(place, tmp_path, monkeypatch):
    timed = []
    monkeypatch.setattr(estimate, "pace", lambda c: timed.append(c) or estimate.Pace(5, 2, 0))
    configs = definition.load(write(place)).configs(epochs=10)
    (tmp_path / run_name(configs[0])).mkdir()
    (tmp_path / run_name(configs[0]) / "history.csv").write_text("epoch\n1\n2\n3\n")
    (tmp_path / "pace.json").write_text('{"torn')
    assert estimate.seconds(configs, tmp_path, "here") == (5 + 2 * 7) + (5 + 2 * 10)
    assert estimate.seconds(configs[1:], tmp_path, "here") == 5 + 2 * 10
    assert len(timed) == 1


def test_only_a_run_with_the_same_settings_is_adopted(place, tmp_path, no_training):
    same, other = (place / "out" / run_name(c) for c in definition.load(write(place)).configs())
    other = shutil.copytree(other, tmp_path / "other")
    settings = yaml.safe_load((other / "config.yaml").read_text())
    (other / "config.yaml").write_text(yaml.safe_dump(settings | {"slope": 0.5}))
    call = [write(place), f"--out={tmp_path / 'new'}", "--no-training"]
    assert reproduce.main([*call, "--adopt", str(same), str(other)]) == 0
    assert "Seeds: 4. " in (tmp_path / "new/results/mine.md").read_text()


def test_a_diverged_run_is_counted_and_not_repeated(place, out, capsys):
    source = write(place, "wild", seeds=[4], columns={"wild": {"learning_rate": 1e38}})
    for _ in range(2):
        assert reproduce.main([source, "--out", str(out)]) == 0
    assert "of which 0 need training" in capsys.readouterr().out
    assert "1 diverged" in (out / "results/wild.md").read_text()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"variants": {"plain": {"lamda_0": 1}}}, [], "lambda_0"),
        ({"seeds": []}, [], "seeds"),
        ({"seeds": [1, 1]}, [], "repeats a seed"),
        ({"extends": "eror"}, [], "Did you mean 'error'"),
        ({"tables": [TABLE | {"published": {"paper": {"plain": [1, 2]}}}]}, [], "needs 1 figures"),
        ({"measures": ["tf_ssl:nothing"]}, [], "Cannot find the measure"),
        ({"measures": ["tf_ssl:__version__"]}, [], "Cannot find the measure"),
        ({"settings": {"strategy": "multi-worker"}}, [], "Only `fit`"),
        ({}, ["--seeds", "3"], "from 1 to 2"),
        ({}, ["--epochs", "0"], "epochs"),
        ({}, ["--only", "plian"], "Did you mean 'plain'"),
    ],
)
def test_a_bad_experiment_is_refused_before_it_starts(tmp_path, capsys, changes, options, message):
    call = [write(tmp_path, **changes), "--out", str(tmp_path / "out"), *options]
    assert reproduce.main(call) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_thesis_experiments_share_their_runs():
    def names(experiment):
        return {run_name(config) for config in definition.load(experiment).configs(epochs=25)}

    assert len(names("error")) == 6 * 3 * 5
    assert names("time") < names("error") == names("attacks") == names("renormalised")
    assert len(names("power-iterations") & names("error")) == 2 * 5
    only = definition.load("error").configs(seeds=1, only=["vat", "100 labels"])
    assert only == [tf_ssl.Config(model="vat", data="mnist", labels=100, epochs=250, seed=8340)]


@pytest.mark.parametrize("name", definition.available())
def test_a_committed_page_is_what_the_committed_results_give(name):
    experiment = definition.load(name)
    for path in experiment.measures:
        assert callable(runner.pkgutil.resolve_name(path))
    if (COMMITTED / f"{name}.md").exists():
        assert (COMMITTED / f"{name}.md").read_text() == page.text(experiment, COMMITTED)


def test_our_other_pages_follow_the_results_and_a_users_page_is_kept(place, out, no_training):
    folder, error = out / "results", definition.load("error")
    page.write(error, folder)
    (folder / "time.md").write_text("# My timings\n")
    result = results.read(folder, definition.load(write(place)).configs()[0])
    config = error.configs()[0]
    shared = {"given": config.given(), "values": {"test_error": 12.34}}
    results.write(folder, config, result.model_copy(update=shared))
    assert reproduce.main([write(place), "--out", str(out)]) == 0
    assert "12.34 (1)" in (folder / "error.md").read_text()
    assert (folder / "time.md").read_text() == "# My timings\n"
    assert not (folder / "attacks.md").exists()


def test_no_committed_result_is_older_than_its_preset():
    checked = 0
    for path in COMMITTED.glob("measured/*.json"):
        result = results.Result.model_validate_json(path.read_bytes())
        given, stored = tf_ssl.Config(**result.given), tf_ssl.Config(**result.settings)
        assert presets.changed(given, stored, stored.data) == [], path.name
        if given.preset or presets.automatic(given.data, given.model):
            assert given.given().items() <= result.settings.items(), path.name
            checked += 1
    assert checked


@pytest.mark.parametrize("kept", ["result", "folder"])
def test_a_run_of_an_older_preset_is_refused(kept, tmp_path, capsys, no_training):
    config = definition.load("error").configs(25, 1, ["lvac", "100 labels"])[0]
    result = results.read(COMMITTED, config)
    del result.settings["site_noise"]
    if kept == "result":
        results.write(tmp_path / "results", config, result)
    else:
        (tmp_path / run_name(config)).mkdir()
        stored = yaml.safe_dump(result.settings | {"run": {"format": 1}})
        (tmp_path / run_name(config) / "config.yaml").write_text(stored)
    assert reproduce.main(["error", "--epochs=25", "--only=vat", f"--out={tmp_path}"]) != 0
    assert f"changed site_noise since {run_name(config)}" in capsys.readouterr().err


def test_a_named_preset_does_not_hide_a_change_in_the_one_beneath_it():
    given = tf_ssl.Config(model="lvac", labels=100, preset="rasmus")
    thesis, rasmus = (presets.values(name, given, 100, {}) for name in ("thesis", "rasmus"))
    stored = given.over(thesis | rasmus)
    assert presets.changed(given, stored, "mnist") == []
    assert presets.changed(given, stored.replace(site_noise=0.1), "mnist") == ["site_noise"]


def test_a_folder_named_like_a_data_set_has_no_preset_to_change(tmp_path, monkeypatch):
    error = definition.load("error")
    config = error.configs(25, 1, ["lvac", "100 labels"])[0]
    result = results.read(COMMITTED, config)
    del result.settings["site_noise"]
    results.write(tmp_path, config, result)
    monkeypatch.chdir(tmp_path)
    check = runner.Runner(error, tmp_path, tmp_path).require_current
    with pytest.raises(tf_ssl.InputError, match="site_noise"):
        check(config)
    (tmp_path / "mnist").mkdir()
    check(config)


def test_a_name_stays_text_in_a_table():
    assert markdown.table(["a|b"], [["<i>\nx"]]) == "| a\\|b   |\n| ------ |\n| \\<i> x |"


def test_help_imports_no_tensorflow():
    script = (
        "import contextlib, sys, tf_ssl.__main__ as m\n"
        "for command in ('attack', 'tune', 'reproduce'):\n"
        "    with contextlib.suppress(SystemExit): m.main([command, '--help'])\n"
        "assert 'tensorflow' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"power-iterations" in done.stdout
