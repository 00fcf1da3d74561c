"""From a partly labelled file to predictions, a report and exports, through the commands."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tf_ssl import export, exporting, fit, predict, predictions
from tf_ssl.errors import InputError
from tf_ssl.results import train_and_report
from tf_ssl.training.run import Run

SPECIES = np.array(["=1+1", "<script>alert(1)</script>", "Müller's $x_"])
ROWS, BLANK_ROW = 240, 200
QUICK = {"model": "supervised", "widths": [8], "compiled": False, "learning_rate": 0.1, "epochs": 8}
OPTIONS = ["--set", *(f"{name}={value}" for name, value in QUICK.items())]


def plants():
    random = np.random.default_rng(0)
    kind = random.integers(3, size=ROWS)
    frame = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "height": 10 * kind + random.normal(size=ROWS),
            "width": np.where(random.random(ROWS) < 0.1, np.nan, kind + random.normal(size=ROWS)),
            "soil": np.array(["Clay", "sand", "loam"])[kind],
            "serial": 1e9 + random.integers(99, size=ROWS),
            "species": np.where(np.arange(ROWS) < 70, SPECIES[kind], None),
        }
    )
    frame.loc[BLANK_ROW, ["height", "width", "soil", "serial"]] = np.nan
    return frame, SPECIES[kind]


def command(module, *arguments):
    with redirect_stdout(io.StringIO()) as printed:
        assert module.main(list(map(str, arguments))) == 0
    return printed.getvalue()


def fit_plants(home, out="run"):
    data = ["--data", home / "plants.csv", "--target", "species", "--out", home / out]
    return command(fit, *data, *OPTIONS, "validation=25")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("plants")
    plants()[0].to_csv(home / "plants.csv", index=False)
    (home / "printed").write_text(fit_plants(home))
    return home


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Bright and dark PNG files, with too few labels for an estimate, trained from Python."""
    home, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for number in range(30):
        folder = home / "data" / (["dark", "light"][number % 2] if number < 8 else "unlabelled")
        folder.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(100, size=(6, 6, 3)) + 150 * (number % 2)
        Image.fromarray(pixels.astype("uint8")).save(folder / f"{number:02}.png")
    train_and_report(QUICK, home / "data", home / "run", verbose=False)
    return home


def labelled_by(home, frame):
    frame.to_csv(home / "new.csv", index=False)
    return pd.read_csv(io.StringIO(command(predict, home / "run", home / "new.csv")))


def test_fit_names_the_device_first_and_the_error_and_folder_last(home):
    lines = (home / "printed").read_text().splitlines()
    assert lines[0].startswith("Training supervised on ")
    assert re.fullmatch(r"Validation error [\d.]+%\. Saved in .*run", lines[-1])


def test_predictions_hold_every_row_in_order_with_formulas_as_text(home):
    table = pd.read_csv(home / "run/predictions.csv")
    assert list(table.columns) == ["row", "label", "confidence"]
    assert table.row.tolist() == list(range(ROWS))
    assert (table.label.str.removeprefix("'") == plants()[1]).mean() > 0.95
    assert set(table.label.dropna()) == {"'=1+1", *SPECIES[1:]}


def test_a_blank_row_gets_no_label_and_is_named(home):
    table = pd.read_csv(home / "run/predictions.csv")
    assert table.row[table.label.isna()].tolist() == [BLANK_ROW]
    assert f"No label for row {BLANK_ROW}" in (home / "printed").read_text()


def test_a_row_is_predicted_alike_alone_and_with_columns_reordered(home):
    frame, expected = plants()[0], pd.read_csv(home / "run/predictions.csv")
    reordered = labelled_by(home, frame[frame.columns[::-1]].rename(columns=str.upper))
    pd.testing.assert_frame_equal(reordered, expected)
    alone = labelled_by(home, frame.iloc[[7]].drop(columns="species")).iloc[0]
    assert alone.label == expected.label[7]
    assert alone.confidence == pytest.approx(expected.confidence[7], abs=2e-6)


def test_predict_copes_with_an_unseen_category_and_says_so(home, capsys):
    table = labelled_by(home, plants()[0].head(5).assign(soil="peat"))
    assert table.confidence.between(1 / 3, 1).all()
    assert "In 5 of 5 rows, 'soil' holds none of" in capsys.readouterr().err


def test_predict_writes_utf_8_in_any_locale(home):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as printed:
        assert predict.main([f"{home}/run", f"{home}/plants.csv"]) == 0
    assert printed.buffer.getvalue() == (home / "run/predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.drop(columns="height"), "missing: 'height'"),
        (lambda frame: frame.assign(width=frame.width.mask(frame.id == 3, np.inf)), "Row 3"),
    ],
)
def test_predict_names_the_fault_and_keeps_the_old_file(home, capsys, change, cause):
    change(plants()[0]).to_csv(home / "bad.csv", index=False)
    (home / "old.csv").write_text("old")
    assert predict.main([f"{home}/run", f"{home}/bad.csv", "--out", f"{home}/old.csv"]) == 2
    assert cause in capsys.readouterr().err
    assert (home / "old.csv").read_text() == "old"


@pytest.mark.parametrize("out", ["copy.csv", "plants.csv", "run/history.csv", "run/model.keras"])
def test_predict_overwrites_neither_its_source_nor_the_run_and_its_data(home, out):
    shutil.copy(home / "plants.csv", home / "copy.csv")
    before = (home / out).read_bytes()
    assert predict.main([f"{home}/run", f"{home}/copy.csv", "--out", f"{home}/{out}"]) == 2
    assert (home / out).read_bytes() == before


def test_nan_never_becomes_a_label(home):
    run = Run.open(home / "run")
    last = run.model.get_layer("network").layers[-1]
    last.set_weights([np.full_like(weights, np.nan) for weights in last.get_weights()])
    with pytest.raises(InputError, match="row b is not a number"):
        list(predictions.table(run, np.zeros((1, *run.schema.shape)), ["b"]))


@given(st.text("=+-@\t\r\n ,\"'1.a", min_size=1, max_size=5))
def test_no_cell_is_read_back_as_a_formula(text):
    file = io.StringIO()
    predictions.write_csv(file, [(0, text)])
    [(_, cell)] = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert cell.endswith(text.replace("\r", "\n"))
    assert not cell.lstrip().startswith(("=", "@", "+a", "-a", "+=", "-1+"))


def test_the_same_command_writes_only_what_a_kill_left_missing(home):
    shutil.copytree(home / "run", home / "killed")
    (home / "killed/predictions.csv").unlink()
    (home / "killed/report.html").write_text("kept")
    assert "Already finished" in fit_plants(home, "killed")
    assert (home / "killed/report.html").read_text() == "kept"
    (home / "killed/report.html").unlink()
    fit_plants(home, "killed")
    for name in ("predictions.csv", "label_next.csv", "report.html"):
        assert (home / "killed" / name).read_bytes() == (home / "run" / name).read_bytes()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("src", "href")}

    def handle_data(self, data):
        self.text += data


def test_the_report_answers_in_order_and_keeps_text_as_text(home):
    page = Page(home / "run/report.html")
    questions = ["How accurate", "unlabelled rows help", "get confused", "be trusted"]
    questions += ["label next", "look wrong", "Learning curves", "A map of"]
    places = [page.text.index(question) for question in questions]
    assert places == sorted(places)
    assert "the 25 validation rows" in page.text
    assert f"{100 - Run.open(home / 'run').metrics['validation_error']:.1f}% correct" in page.text
    assert "script" not in page.tags and all(name in page.text for name in SPECIES)
    assert {link for link in page.links if not link.startswith("data:")} == {"label_next.csv"}


def test_suggested_rows_are_unlabelled_rows_of_the_input(home):
    suggested = pd.read_csv(home / "run/label_next.csv")
    predicted = pd.read_csv(home / "run/predictions.csv").iloc[suggested.row]
    assert suggested.row.is_unique and suggested.row.min() >= 70
    assert suggested.guess.tolist() == predicted.label.tolist()
    np.testing.assert_allclose(suggested.confidence, predicted.confidence, atol=1e-5)


def test_pictures_go_by_file_name_and_few_labels_are_admitted(pictures):
    table = pd.read_csv(pictures / "run/predictions.csv")
    assert sorted(table.row) == sorted(
        str(path.relative_to(pictures / "data")) for path in pictures.rglob("*.png")
    )
    assert table.label.tolist() == [["dark", "light"][int(row[-6:-4]) % 2] for row in table.row]
    text = Page(pictures / "run/report.html").text
    assert text.count("Too few labels to tell") == 5 and "% correct" not in text


# Encodes a table from about.json alone, and runs each export without tf_ssl.
CONSUMER = """
import csv, json, sys, zipfile
import numpy as np, onnxruntime
from ai_edge_litert.interpreter import Interpreter

session = onnxruntime.InferenceSession("run/onnx/model.onnx")
about = json.loads(session.get_modelmeta().custom_metadata_map["about.json"])
assert about == json.loads(zipfile.ZipFile("run/litert/model.tflite").read("about.json"))
assert about == json.load(open("run/savedmodel/about.json"))

def value(text, column):
    if text and column["kind"] == "category":
        return column["categories"].index(text.lower())
    return float(text or "nan")

table = csv.DictReader(open("plants.csv", encoding="utf-8"))
rows = np.array([[value(row[c["name"]], c) for c in about["columns"]] for row in table])
rows = (rows - about["offsets"]).astype("float32")
onnx = session.run(["probabilities"], {"rows": rows})[0]
litert = Interpreter("run/litert/model.tflite").get_signature_runner()(rows=rows)["probabilities"]
assert not {"tensorflow", "keras", "tf_ssl"} & set(sys.modules)
np.savez("answers.npz", rows=rows, onnx=onnx, litert=litert, classes=about["classes"])
"""


def test_each_export_agrees_in_its_own_runtime(home):
    import tensorflow as tf

    for form in exporting.FORMATS:
        command(export, home / "run", "--format", form)
    subprocess.run([sys.executable, "-c", CONSUMER], cwd=home, check=True)
    answers, run = np.load(home / "answers.npz"), Run.open(home / "run")
    loaded = tf.saved_model.load(home / "run/savedmodel")
    saved = loaded.signatures["serving_default"](rows=tf.constant(answers["rows"]))["probabilities"]
    assert tuple(answers["classes"]) == run.schema.classes and any(run.schema.offsets)
    for theirs in (saved, answers["onnx"], answers["litert"]):
        np.testing.assert_allclose(theirs, run.predict_proba(plants()[0]), atol=1e-4)


def test_a_picture_model_exports_with_its_pixel_range(pictures):
    path, gap = exporting.export(Run.open(pictures / "run"), "litert", pictures / "lite")
    about = json.loads((path.parent / "about.json").read_text())
    assert gap < 1e-4 and about["shape"] == [6, 6, 3] and "to 255" in about["encoding"]


def test_an_export_that_disagrees_is_not_saved(home, monkeypatch):
    wrong = exporting.Format("m", (), lambda *_: None, lambda _, rows: np.zeros((len(rows), 3)))
    monkeypatch.setitem(exporting.FORMATS, "onnx", wrong)
    with pytest.raises(InputError, match="differs from the Keras model"):
        exporting.export(Run.open(home / "run"), "onnx", home / "wrong")
    assert not (home / "wrong").exists()


def test_export_leaves_a_folder_of_other_files_alone(home):
    with pytest.raises(InputError, match="holds other files"):
        exporting.export(Run.open(home / "run"), "savedmodel", home)


def test_bad_input_exits_2_with_its_cause_before_tensorflow_loads(home, tmp_path):
    frame = plants()[0]
    (tmp_path / "empty.csv").touch()
    frame.to_csv(tmp_path / "plants.csv")
    frame.assign(species="fern").to_csv(tmp_path / "one.csv")
    frame.assign(species=None).to_csv(tmp_path / "none.csv")
    (tmp_path / "pictures/cat").mkdir(parents=True)
    (tmp_path / "pictures/cat/torn.png").write_text("not a picture")
    with (tmp_path / "huge.csv").open("w") as sparse:
        sparse.truncate(2 * 10**9)
    causes = {
        "empty.csv --target species": "is empty",
        "plants.csv --target specis": "Did you mean 'species'",
        "one.csv --target species": "one class only",
        "none.csv --target species": "no labels",
        "plants.csv --target height": "continuous",
        "pictures": "torn.png",
        "huge.csv --target species": "past the limit",
        "plant.csv": "Did you mean plants.csv",
        "plants.csv --target species --labels 71": "between 3 and 70",
    }
    causes = {f"fit --data {call}": cause for call, cause in causes.items()}
    causes["predict run empty.csv"] = "is empty"
    (tmp_path / "run").symlink_to(home / "run")
    script = (
        "import sys; from tf_ssl.__main__ import main\n"
        "assert all(main(call.split()) == 2 for call in sys.argv[1:])\n"
        "assert 'tensorflow' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *causes], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for message, cause in zip(done.stderr.splitlines(), causes.values(), strict=True):
        assert cause in message
    assert not (tmp_path / "runs").exists()
