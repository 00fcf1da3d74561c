"""The manual runs as written, though every training in it is cut to one step on a few rows."""

import importlib
import os
import re
import shlex
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import digits
import numpy as np
import pytest
import tiny

import tf_ssl
from tf_ssl import isolation, report, terminal
from tf_ssl.__main__ import COMMANDS, main
from tf_ssl.data import named
from tf_ssl.data.dataset import Rows
from tf_ssl.experiments import definition
from tf_ssl.models import Model
from tf_ssl.robustness.kinds import Attack
from tf_ssl.settings.__main__ import page as settings_page
from tf_ssl.settings.methods import METHODS
from tf_ssl.training import resolve

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras_tuner")

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:tf-ssl |-m tf_ssl\.(?!settings))(?!lab )([a-z][^;&|#\n]*)")
PLACEHOLDER = re.compile(r"[ =]([A-Z]+\b|\.\.\.)")
EVERY_COMMAND = bool(os.environ.get("TF_SSL_QUICK"))


def unrolled(shell):
    """Its lines, with continuations joined and each `for` loop written out."""

    def unroll(loop):
        name, values, body = loop.groups()
        return "\n".join(body.replace(f"${name}", value) for value in values.split())

    shell = re.sub(r"(?s)for (\w+) in ([^;]+); do\s(.*?)\sdone", unroll, shell.replace("\\\n", ""))
    return shell.splitlines()


def commands(page):
    """In its shell blocks and in its prose."""
    blocks = [code for language, code in BLOCK.findall(page) if language in ("", "sh")]
    spans = [" ".join(span.split()) for span in re.findall("`([^`]+)`", BLOCK.sub("", page))]
    lines = [line for code in blocks + spans for line in unrolled(code)]
    return [command.strip() for line in lines for command in COMMAND.findall(line)]


@pytest.fixture
def small(tmp_path, monkeypatch):
    """An empty folder, and settings that win over any that a page gives."""

    def load(config, data=None, real=resolve.load):
        config, data = real(config, data)
        given = config.given() | {"epochs": 1, "widths": [8], "compiled": False}
        given |= {name: 20 for name in ("labels", "validation") if given.get(name)}
        stand_in = config.model == "auto" and not EVERY_COMMAND  # its choices take seconds
        model = tf_ssl.Config(model="supervised" if stand_in else config.model)
        return model.over(given), data

    def compile_eagerly(model, *arguments, real=Model.compile, **options):
        real(model, *arguments, **options | {"run_eagerly": True})

    def fit_briefly(model, *arguments, real=Model.fit, **options):
        return real(model, *arguments, **options | {"epochs": 1, "steps_per_epoch": 1})

    @cache
    def first_rows(name, real=named.read):
        data = real(name)
        test = Rows(data.test.x[:100], data.test.y[:100])
        return replace(data, x=data.x[:300], y=data.y[:300], test=test)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resolve, "load", load)
    monkeypatch.setattr(Model, "compile", compile_eagerly)
    monkeypatch.setattr(Model, "fit", fit_briefly)
    monkeypatch.setattr(named, "read", first_rows)
    monkeypatch.setattr(isolation, "apart", lambda function, *arguments: function(*arguments))
    monkeypatch.setattr("gc.collect", lambda: 0)
    if not EVERY_COMMAND:
        monkeypatch.setattr(report, "write", lambda *arguments: None)
    yield
    METHODS.pop("steady", None)


def test_the_settings_page_is_current():
    assert PAGES["docs/settings.md"] == settings_page()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_commands_are_found_in_loops_and_prose():
    page = "`tf-ssl tune\n--seed 1`\n```sh\nfor m in a b; do tf-ssl fit \\\n--model $m; done\n```"
    assert commands(page) == ["fit --model a", "fit --model b", "tune --seed 1"]


@pytest.mark.parametrize("command", sorted({c for page in PAGES.values() for c in commands(page)}))
def test_a_command_has_valid_options_and_settings(command, monkeypatch):
    name, *options = shlex.split(command)
    assert name in COMMANDS
    monkeypatch.setattr(terminal, "execute", lambda parser, *rest: parser)
    parser = main([name])
    if PLACEHOLDER.search(command) or not options:
        assert set(re.findall(r"--[\w-]+", command)) <= set(
            re.findall(r"--[\w-]+", parser.format_help())
        )
        return
    asked = parser.parse_args(options)
    if name in ("fit", "tune"):
        asked.config = None  # an earlier command writes it
        terminal.read_settings(asked)
    if name == "attack":
        Attack(asked.method, asked.steps, asked.clip, asked.true_labels).cases(
            asked.norm, asked.eps
        )
    if name == "reproduce":
        assert definition.load(asked.experiment).configs(asked.epochs, asked.seeds, asked.only)


def runs_here(command, page):
    """In the usual suite, only the commands whose run folder a Python block then reads."""
    if "multi-worker" in command or PLACEHOLDER.search(command):
        return False
    python = "".join(code for language, code in BLOCK.findall(page) if language == "python")
    wanted = any(folder in python for folder in re.findall(r"runs/[\w-]+", command))
    return EVERY_COMMAND or (wanted and command.startswith(("fit", "export")))


# A page of results holds only the command for its whole experiment, which may be ninety runs.
MANUAL = {name: page for name, page in PAGES.items() if not name.startswith("docs/results/")}


@pytest.mark.parametrize(
    "page", [name for name, page in MANUAL.items() if ("```" if EVERY_COMMAND else "```py") in page]
)
def test_a_page_runs_from_top_to_bottom(page, small, monkeypatch):
    for name in ("plants.csv", "new_plants.csv"):  # the reader's own
        rows = (f"{row % 7},{row % 3},{['fern', 'moss', '', ''][row % 4]}" for row in range(40))
        Path(name).write_text("\n".join(["height,width,species", *rows]))
    session = type(sys)("page")
    monkeypatch.setitem(sys.modules, "page", session)
    for language, code in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(compile(code, page, "exec"), vars(session))
        if language == "yaml" and "variants:" in code:
            Path("mine.yaml").write_text(code)
            assert definition.load("mine.yaml").configs()
        for line in unrolled(code) if language in ("", "sh") else ():
            if line.startswith("python -c"):
                exec(shlex.split(line)[2], {})
            for command in COMMAND.findall(line):
                assert not runs_here(command, PAGES[page]) or main(shlex.split(command)) == 0


def test_the_guides_new_method_works_with_fit_tune_attack_and_the_estimator(small, monkeypatch):
    (code,) = [c for _, c in BLOCK.findall(PAGES["docs/architecture.md"]) if "class Steady" in c]
    Path("steady.py").write_text(code)
    monkeypatch.syspath_prepend(Path.cwd())
    importlib.import_module("steady")
    given = ["--model", "steady", "--data", digits.write("digits.npz", rows=100, test_rows=20)]

    assert main(["tune", *given, "--trials", "1", "--out", "search"]) == 0
    assert "regulariser_weight" in Path("search/best.yaml").read_text()
    assert main(["fit", "--config", "search/best.yaml", "--out", "run", "--no-report"]) == 0
    assert main(["attack", "run", "--norm", "2"]) == 0 and Path("run/attack.json").exists()
    x, y = tiny.pictures()
    classifier = tf_ssl.SemiSupervisedClassifier("steady").fit(x, y)
    assert classifier.run_.history[-1]["regulariser"] > 0
    np.testing.assert_allclose(classifier.predict_proba(x).sum(axis=1), 1, atol=1e-5)
