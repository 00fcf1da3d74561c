"""The benchmarks' arithmetic and plumbing. Nothing here depends on a speed."""

import json
import sys
from collections import Counter

import numpy as np
import pytest
import tiny

from benchmarks import command, peers, products, record, steps, timing
from benchmarks.__main__ import main
from benchmarks.floors import floor
from benchmarks.products import Map, Product
from tf_ssl import models

KINDS = ("forward", "input gradient", "weight gradient")


def operations(model):
    return sum(product.operations for product in floor(model))


def test_the_thesis_ladder_has_a_floor_of_7_66_gflop():
    assert products.gigaflop(floor(models.create("ladder", (784,), 10))) == pytest.approx(
        7.66, abs=0.001
    )


# A 6-7-3 network, on 100 + 250 rows. These are one row's operations in a pass.
FIRST, TOP = 2 * 6 * 7, 2 * 7 * 3
FORWARD = FIRST + TOP
TRAINED = 3 * FORWARD - FIRST
SUPERVISED = 100 * (FORWARD + TRAINED)
LADDER = 2 * 350 * TRAINED + 250 * 3 * FORWARD


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("supervised", SUPERVISED),
        ("at", SUPERVISED + 100 * (2 * FORWARD + TRAINED)),
        ("vat", SUPERVISED + 250 * (3 * FORWARD + TRAINED)),
        ("pi", SUPERVISED + 2 * 250 * TRAINED),
        ("gamma", 2 * 350 * TRAINED),
        ("ladder", LADDER),
        ("lvac-lw", LADDER + 250 * (2 * FORWARD + TRAINED + 5 * TOP)),
        ("lvan-lw", LADDER + 250 * 3 * (FORWARD + TOP)),
    ],
)
def test_floors_match_a_count_by_hand(model, expected):
    assert operations(tiny.network(model, widths=[7], rows=8)) == expected


@pytest.mark.parametrize("name", steps.LADDERS + steps.GENERATIVE)
def test_a_floor_trains_all_of_its_models_kernels(name):
    model = tiny.network(name, rows=8, steps=100)
    model.compile()
    trained = set()
    for step in range(0, 100, 10):  # through every phase
        model.optimizer.iterations.assign(step)
        trained |= {p.map.kernel for p in floor(model) if p.kind == "weight gradient"}
    assert trained >= {tuple(w.shape) for w in model.trainable_weights if w.name == "kernel"}


def test_every_engine_computes_the_same_products():
    engines = products.runners([Product(Map.dense(5, 3), kind, 4) for kind in KINDS])
    results = {name: run() for name, run in engines.items()}
    assert [result.shape for result in results["numpy"]] == [(4, 3), (4, 5), (5, 3)]
    for name in ("tensorflow", "xla"):
        for result, expected in zip(results[name], results["numpy"], strict=True):
            np.testing.assert_allclose(result, expected, atol=1e-6)


def test_the_convolutions_have_the_shapes_of_the_networks():
    model = models.create("ladder", (8, 8, 1), 3, **steps.CONVOLUTIONAL)
    textbook = floor(model)
    kernels = {tuple(w.shape) for w in model.trainable_weights if w.name == "kernel"}
    assert {product.map.kernel for product in textbook} == kernels
    for product, result in zip(textbook, products.runners(textbook)["tensorflow"](), strict=True):
        shapes = (product.rows, *product.map.outputs), (product.rows, *product.map.inputs)
        assert result.shape == (*shapes, product.map.kernel)[KINDS.index(product.kind)]


def test_the_baseline_uses_the_stock_generator_and_optimiser():
    model = tiny.network(widths=[4])
    model.compile()
    kinds = Counter(op.type for op in steps.baseline(model, tiny.batch()).graph.get_operations())
    assert kinds["RandomStandardNormal"] == 2 * 3  # S and U, at the input and two layers
    assert "ResourceApplyAdam" not in kinds


def test_contenders_alternate_and_their_first_turns_do_not_count(monkeypatch):
    monkeypatch.setattr(timing, "TURN_SECONDS", 1e-9)
    model = tiny.network("supervised", widths=[4])
    model.compile()
    rival = {"rival": lambda: [float(model.optimizer.iterations)]}
    x = np.ones((8, 6), np.float32)
    race = timing.Race(rival, rounds=3).run(model, x, np.arange(8) % 3)
    assert race.seconds["rival"] == [2, 3, 4]
    assert len(race.seconds[timing.OURS]) == 3
    assert race.milliseconds()["rival"] == 3000


def test_the_common_error_is_one_that_both_sides_reach():
    ours = [(10, 30.0), (20, 8.0), (30, 2.0)]
    theirs = {"slow": [(50, 40.0), (100, 9.0)], "quick": [(30, 20.0), (60, 9.0), (90, 12.0)]}
    expected = {"error": 9.0, "ours_s": 20, "peer_s": 60, "peer_used": "quick"}
    assert peers.compared(ours, theirs) == expected | {"peer_over_ours": 3}


def test_watching_reads_a_progress_bar_and_reports_a_failure():
    script = """
import time, tqdm
bar = tqdm.tqdm(total=4, initial=1, unit="step")
for epoch in (1, 2):
    bar.set_postfix_str(f"epoch {epoch}/2, loss 1")
time.sleep(1)
"""
    seen = command.watch([sys.executable, "-c", script])
    assert list(seen.times) == ["first step", "epoch 1", "epoch 2", "exit"]
    assert max(seen.peaks.values()) > 0.001
    with pytest.raises(RuntimeError, match="failed:\nno room"):
        command.watch([sys.executable, "-c", "raise SystemExit('no ' + 'room')"])


def test_saving_merges_rows_unless_the_machine_changed(tmp_path):
    path = tmp_path / "speed.json"
    for section, row, processor in ["saA", "sbA", "taA", "tbB"]:
        record.save(path, section, row, {"ms": 1}, {"processor": processor})
    saved = json.loads(path.read_text())
    assert {section: list(saved[section]["rows"]) for section in saved} == {
        "s": ["a", "b"],
        "t": ["b"],
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["step"], "Did you mean 'steps'"),
        (["--models", "lader"], "Did you mean 'ladder'"),
        (["peers"], "--peer-python"),
        (["--rounds", "0"], "at least 1"),
        (["--set", "widths"], "KEY=VALUE"),
        (["--save", "--set", "widths=[8]"], "default settings"),
    ],
)
def test_a_bad_call_is_refused_before_anything_runs(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
