"""What `export` refuses. test_own_data.py runs each format in its own runtime."""

import json
import resource
from dataclasses import replace
from pathlib import Path

import pytest

from tf_ssl import InputError, Run, export, exporting

STORED = Path(__file__).parent / "stored" / "format-1"


def test_a_generator_is_refused(capsys):
    assert export.main([str(STORED / "vae-gan"), "--format", "onnx"]) == 2
    assert "does not classify" in capsys.readouterr().err


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path):
    run, limits = Run.open(STORED / "ladder"), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="No room"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
            exporting.export(run, "savedmodel", tmp_path / "out")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (tmp_path / "out").exists()


def test_a_model_that_stays_keeps_its_class_names(tmp_path, monkeypatch):
    run = Run.open(STORED / "ladder")
    for name in ("a", "b"):
        plain = name, (), lambda *given: given[-1].touch(), lambda _, x: run.probabilities(x)
        monkeypatch.setitem(exporting.FORMATS, name, exporting.Format(*plain))
    renamed = replace(run, schema=replace(run.schema, classes=run.schema.classes[::-1]))
    for model, form in ((renamed, "a"), (run, "a"), (run, "b")):
        exporting.export(model, form, tmp_path)
    with pytest.raises(InputError, match="holds a, and its about.json describes other"):
        exporting.export(renamed, "b", tmp_path)
    assert tuple(json.loads((tmp_path / "about.json").read_text())["classes"]) == run.schema.classes
