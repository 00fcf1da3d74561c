import gzip
import json
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from tf_ssl.data import archives, cells, limits, sources, summary
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError

quick = settings(max_examples=15)


@pytest.fixture
def plants():
    return pd.DataFrame(
        {
            "height": [1.5, 1234.25, np.nan, -4.125, 7.0, 2.5],
            "soil": ["clay", "löss", "clay", None, "sand", "sand"],
            "wild": [True, False, True, True, False, False],
            "seen": pd.to_datetime(
                ["2024-01-02", "2024-03-25", "2023-12-01", None, "2024-02-01", "2024-07-14"]
            ),
            "species": ["rosé", "iris", None, "iris", None, "rosé"],
        }
    )


@pytest.fixture
def read_text(tmp_path):
    def read(text, target="kind", encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return sources.read(path, target)

    return read


def with_labels(labels):
    return "size,kind\n" + "".join(f"{row * row},{name}\n" for row, name in enumerate(labels))


def with_cells(texts, separator=","):
    return f"size{separator}kind\n" + "".join(f"{cell}{separator}a\n" for cell in texts)


def save_picture(path, colour, mode="L", size=(6, 4), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path, **options)


def idx_bytes(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def test_a_table_gives_raw_numbers_codes_and_date_parts(plants, read_text):
    data = read_text(plants.to_csv(index=False), "species")
    assert data.schema.classes == ("iris", "rosé")
    assert data.y.tolist() == [1, 0, -1, 0, -1, 1]
    assert (data.x.dtype, data.y.dtype) == (np.float32, np.int32)
    assert data.x[1].tolist() == [1234.25, 1, 0, 19807, 3, 0]  # a Monday in March
    assert_array_equal(data.x[3], [-4.125, np.nan, 1, np.nan, np.nan, np.nan])
    assert Schema.from_dict(json.loads(json.dumps(data.schema.to_dict()))) == data.schema
    assert summary.describe(data).splitlines() == [
        "Read 6 rows, 4 of them labelled.",
        "Labels per class: iris (2), rosé (2).",
        "Number columns used: height.",
        "Yes/no columns used: wild.",
        "Category columns used: soil.",
        "Date columns used: seen.",
    ]


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


SAVED_AS = {
    "semicolons": lambda f: csv(f, sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "bom and crlf": lambda f: csv(f, lineterminator="\r\n").encode("utf-8-sig"),
    "utf-16 tabs": lambda f: csv(f, sep="\t").encode("utf-16"),
    "title": lambda f: f"Plants, 2024\n\nBy the river,,,,\n{csv(f)}".encode(),
    "empty rows": lambda f: csv(f).replace("\n", "\n\n,,,,\n").encode(),
    "saved index": lambda f: f.set_axis([9, 2, 40, 7, 1, 3]).to_csv().encode(),
    "spaces": lambda f: csv(f).replace(",", " , ").encode(),
    "upper-case header": lambda f: csv(f.rename(columns=str.upper)).encode(),
    "upper-case cell": lambda f: csv(f).replace("clay", "CLAY", 1).encode(),
    "NA": lambda f: csv(f, na_rep="NA").encode(),
    "month first": lambda f: csv(f, date_format="%m/%d/%Y").encode(),
    "day first": lambda f: csv(f, date_format="%d/%m/%y").encode(),
    "month names": lambda f: csv(f, date_format="%B %d, %Y").encode(),
    "thousands": lambda f: csv(f, float_format="${:,}".format).encode(),
    "total": lambda f: f"{csv(f)}Total,,3,,\nSource: the field survey\n".encode(),
    "units": lambda f: csv(f).replace("\n", "\n(cm),,,,\n", 1).encode(),
    "fenced": lambda f: f"```csv\n{csv(f)}```\n".encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them_match_the_clean_file(form, plants, read_text, tmp_path):
    clean = read_text(csv(plants), "species")
    path = tmp_path / "saved.csv"
    path.write_bytes(SAVED_AS[form](plants))
    data = sources.read(path, "species")
    assert data.schema.classes == clean.schema.classes
    assert_array_equal(data.x, clean.x)
    assert_array_equal(data.y, clean.y)
    new = sources.read_inputs(path, clean.schema)
    assert_array_equal(new.x, clean.x)
    assert list(new.row_names) == list(range(6))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_lone_symbol_survives_its_encoding(encoding, read_text):
    assert read_text(with_labels(["€5", "x"]), encoding=encoding).schema.classes == ("x", "€5")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *[("cp932", "あやめ ばら"), ("cp932", "ネコ イヌ"), ("cp932", "犬 猫"), ("gbk", "是 否")],
        *[("big5", "合格 不合格"), ("cp949", "정상 불량"), ("cp1251", "да нет")],
        *[("cp1253", "γάτα σκύλος"), ("cp1256", "قطة كلب"), ("cp850", "Müller x")],
    ],
)
def test_another_legacy_encoding_is_refused(encoding, labels, read_text):
    with pytest.raises(InputError, match="which encoding.*CSV UTF-8"):
        read_text(with_labels(labels.split()), encoding=encoding)


@pytest.mark.parametrize(
    "content", ["rosé,é".encode()[:-1], "é,".encode() + b"\xe9", "a,b".encode("utf-16-le")]
)
def test_torn_or_unmarked_unicode_is_refused(content, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"size,kind\n" + content)
    with pytest.raises(InputError, match="CSV UTF-8"):
        sources.read(tmp_path / "a.csv", "kind")


def test_western_words_are_read_and_the_encoding_is_never_assumed_silently(read_text):
    words = ("25°C", "ação", "ääni", "créé", "don’t", "größe", "«à»")
    data = read_text(with_labels(words), encoding="cp1252")
    assert set(data.schema.classes) == set(words)
    assert "Windows-1252, not UTF-8. If '25°C' is misspelt" in summary.describe(data)
    polish = read_text(with_labels(["mały", "duży"]), encoding="cp1250")
    assert "If 'ma³y' is misspelt" in summary.describe(polish)


def test_a_text_file_may_be_lined_up_with_spaces(tmp_path):
    (tmp_path / "a.txt").write_text('size  soil        kind\n 1.5  "red sand"  a\n12    clay\n')
    data = sources.read(tmp_path / "a.txt", "kind")
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5, 1], [12, 0]], [0, -1])


def test_a_file_that_ends_within_a_row_is_said_to(read_text):
    assert "cut short" in summary.describe(read_text("size,width,kind\n1,2,a\n3,4,b\n5,6"))
    assert "cut short" not in summary.describe(read_text("size,width,kind\n1,2,a\n5,6,"))


def test_excel_parquet_and_a_frame_match_the_csv(plants, read_text, tmp_path):
    clean = read_text(csv(plants), "species")
    with pd.ExcelWriter(tmp_path / "plants.xlsx") as book:
        pd.DataFrame({"about": range(20)}).to_excel(book, sheet_name="cover")
        plants.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    plants.set_axis([9, 2, 40, 7, 1, 3]).to_parquet(tmp_path / "plants.parquet")
    for data in (
        sources.read(tmp_path / "plants.xlsx", "species"),
        sources.read(tmp_path / "plants.parquet", "species"),
        sources.from_memory(plants.drop(columns="species"), plants["species"]),
    ):
        assert data.schema.columns == clean.schema.columns
        assert_array_equal(data.x, clean.x)
        assert_array_equal(data.y, clean.y)


@quick
@given(
    st.lists(st.floats(-1e6, 1e6, width=32), max_size=6),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (",", ","), ("|", ".")]),
)
def test_numbers_survive_any_separator_and_decimal_mark(tmp_path_factory, values, marks):
    frame = pd.DataFrame({"size": [0.5, -0.25, *values], "kind": "a"})
    path = tmp_path_factory.mktemp("marks") / "table.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    assert_array_equal(sources.read(path, "kind").x[:, 0], frame["size"].astype(np.float32))


@quick
@given(st.text('ab1.,;"\n\t -é', max_size=40))
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "table.csv"
    path.write_text(f"size,kind\n1,a\n{text}", encoding="utf-8")
    try:
        data = sources.read(path, "kind")
    except InputError as error:
        assert isinstance(error.__cause__, pd.errors.ParserError | None)
    else:
        assert data.x.shape == (len(data.y), *data.schema.shape)


def test_ids_constants_and_free_text_are_left_out_by_name():
    rows = np.arange(30)
    frame = pd.DataFrame({"width": rows % 7, "humid": rows % 3, "PlantId": rows * 7})
    frame = frame.assign(no=rows[::-1] + 5, site="north", remark=[f"seen {row}x" for row in rows])
    frame["case_no"] = rows**2
    data = sources.from_memory(frame, rows % 2)
    assert "'case_no': named like a serial number" in summary.describe(data)
    assert [column.name for column in data.schema.columns] == ["width", "humid"]
    assert all(repr(name) in summary.describe(data) for name in ("PlantId", "no", "site", "remark"))
    assert_array_equal(sources.encode(frame.to_numpy(), data.schema), data.x)


def test_a_column_that_only_labelled_rows_have_is_left_out():
    y = pd.Series(["a", "b"] * 5 + [None] * 10, name="kind")
    frame = pd.DataFrame({"size": np.arange(20) % 7, "remark": y.map({"a": "tall", "b": "short"})})
    data = sources.from_memory(frame, y)
    assert [column.name for column in data.schema.columns] == ["size"]
    assert "'remark': blank wherever the label is" in summary.describe(data)
    with pytest.raises(InputError, match="still hold their labels, in 'kind'"):
        sources.from_memory(frame.assign(kind=y), y)


@given(st.lists(st.text("019.e+-n a", max_size=4), min_size=1, max_size=2))
def test_the_quick_way_with_numbers_agrees_with_the_general_one(texts):
    column = pd.Series([*texts, "", "1e3"], dtype="string")
    if (quickly := cells.plain_numbers(column, ".")) is not None:
        text, rows = cells.spellings(column)
        assert_array_equal(quickly, cells.numbers(text, ".", "size")[rows])


def test_none_and_na_stay_distinct_categories(read_text):
    data = read_text(with_cells(["NA", "EU", "", "None", "NA", "EU"]))
    assert_array_equal(data.x[:, 0], [1, 0, np.nan, 2, 1, 0])


def test_levels_that_are_mostly_numbers_are_categories(read_text):
    data = read_text(with_cells(["1", "2"] * 15 + ["3+"] * 2))
    assert data.schema.columns[0].categories == ("1", "2", "3+")
    x = sources.encode(pd.DataFrame({"size": [2, None]}), data.schema)
    assert_array_equal(x[:, 0], [1, np.nan])


def test_timestamps_keep_their_seconds():
    stamps = 1_700_000_000 + np.array([[0], [1], [3], [7]])
    for x in (stamps, pd.DataFrame(stamps, columns=["time"])):
        data = sources.from_memory(x, [0, 1, 0, 1])
        assert np.diff(data.x[:, 0]).tolist() == [1, 2, 4]
        assert_array_equal(sources.encode(x[2:3], data.schema), data.x[2:3])


@pytest.mark.parametrize(
    ("labels", "classes", "y"),
    [
        (["None", "Mild", "NA", "", "?"], ("Mild", "None"), [1, 0, -1, -1, -1]),
        (["Iris", "iris ", "Iris.", "Iris", "Rose"], ("Iris", "Rose"), [0, 0, 0, 0, 1]),
        (["a", "A"], ("A", "a"), [1, 0]),
        (["10", "2.0", "2", ""], (2, 10), [1, 0, 0, -1]),
        (["007", "7"], ("007", "7"), [0, 1]),
        (["0", "-1", "1"], (0, 1), [0, -1, 1]),
        (["cat", "-1", "", "dog"], ("cat", "dog"), [0, -1, -1, 1]),
        (["-1", "1"], (-1, 1), [0, 1]),
        (["-1", "0", "1", ""], (-1, 0, 1), [0, 1, 2, -1]),
    ],
)
def test_labels_in_a_file(labels, classes, y, read_text):
    data = read_text(with_labels(labels))
    assert (data.schema.classes, data.y.tolist()) == (classes, y)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["b", -1, "a", None], ("a", "b")),
        (np.array(["b", -1, "a", np.nan]), ("a", "b")),
        (pd.Series(["b", None, "NA", None], dtype="category"), ("NA", "b")),
        (np.array([[7.0], [np.nan], [3.0], [-1.0]]), (3, 7)),
        (pd.array([True, None, False, None]), (False, True)),
    ],
)
def test_labels_in_memory(labels, classes):
    data = sources.from_memory(np.eye(4), labels)
    assert json.dumps(data.schema.classes) == json.dumps(classes)
    assert data.y.tolist() == [1, -1, 0, -1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("size,kind\n", "no rows"),
        ("size,kinds\n1,a\n", "Did you mean 'kinds'"),
        ("size,size,kind\n1,2,a\n", "2 columns are called 'size'"),
        ("size,kind\n1,a\n2,5,b\n", "Row 1 .* more cells"),
        ('size,kind\n1,a\n"2,b\n', "Check its quotes"),
        ("id,kind\n1,a\n2,b\n", "No column can be learned from"),
        (with_cells([1, 2, "tall", 4]), "Row 2 .* 'size' holds 'tall'"),
        (with_cells([1, "inf"]), "Row 1 .* 'size' holds inf"),
        (with_cells(["1.234", "5"], ";"), "'1.234'.* decimals or groups thousands"),
        (with_cells(["1,234", "5"], "\t"), "'1,234'.* decimals or groups thousands"),
        (with_cells(["01/02/2024", "03/04/2024"]), "day or the month"),
        (with_cells(["2024-02-01", "2024-02-30"]), "Row 1 .* not a date"),
        (with_labels([0.5, 1.25, 7.5]), "continuous"),
        (with_labels(range(1000, 9000, 100)), "continuous"),
        (with_labels(range(21)), "a label of its own"),
        (with_labels(["a", "a", ""]), "one class only, 'a'"),
        (with_labels(["", "NA"]), "no labels. Fill in 'kind'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause, read_text):
    with pytest.raises(InputError, match=cause):
        sources.require_classes(read_text(text))


def test_a_table_needs_no_target_until_it_is_classified(read_text):
    data = read_text("a,b\n1,5\n3,2\n", target=None)
    assert (data.x.tolist(), data.y.tolist()) == ([[1, 5], [3, 2]], [-1, -1])
    with pytest.raises(InputError, match="--target. The columns: a, b"):
        sources.require_classes(data)


def test_a_missing_path_suggests_its_neighbour(tmp_path):
    (tmp_path / "plants.csv").touch()
    with pytest.raises(InputError, match="no file or folder .* Did you mean .*plants.csv"):
        sources.read(str(tmp_path / "plant.csv"))


def test_prediction_matches_columns_by_name(plants):
    data = sources.from_memory(plants.drop(columns="species"), plants["species"])
    shuffled = plants.iloc[:, ::-1].rename(columns=lambda name: f" {name.title()}")
    for row in range(len(plants)):
        assert_array_equal(sources.encode(shuffled.iloc[[row]], data.schema), data.x[[row]])
    assert sources.encode(plants.assign(soil="peat"), data.schema)[:, 1].tolist() == [-1] * 6
    with pytest.raises(InputError, match="missing: 'height'. Rename 'hieght'"):
        sources.encode(plants.rename(columns={"height": "hieght"}), data.schema)
    with pytest.raises(InputError, match="Row 0 .* 'height' holds 'tall'"):
        sources.encode(plants.assign(height="tall"), data.schema)


def test_a_lone_date_is_read_in_the_training_order(read_text):
    data = read_text(with_cells(["01/02/2024", "25/03/2024"]))
    alone = pd.DataFrame({"size": ["01/02/2024"]})
    assert_array_equal(sources.encode(alone, data.schema), data.x[:1])


def test_test_rows_use_the_training_schema(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    train.write_text("size,soil,kind\n1,clay,iris\n2,sand,rose\n")
    test.write_text("Kind,soil,size\nRose,sand,5\n,clay,6\n")
    data = sources.read(train, "kind", test)
    assert (data.test.x.tolist(), data.test.y.tolist()) == ([[5, 1]], [1])
    assert "1 test rows with no label" in summary.describe(data)
    assert_array_equal(sources.read_test(test, data.schema).x, data.test.x)
    held = sources.from_memory(pd.read_csv(train), target="kind", test=test)
    assert held.fingerprint() == data.fingerprint()
    test.write_text("kind,soil,size\nfern,sand,5\n")
    with pytest.raises(InputError, match="class 'fern'"):
        sources.read(train, "kind", test)


def test_npz_with_test_rows(tmp_path):
    x = np.arange(48).reshape(3, 4, 4)
    np.savez(tmp_path / "a.npz", x_train=x, y_train=["b", "-1", "a"], x_test=x[:1], y_test=["b"])
    data = sources.read(tmp_path / "a.npz")
    assert (data.x.dtype, data.schema.shape) == (np.uint8, (4, 4, 1))
    assert (data.y.tolist(), data.test.y.tolist()) == ([1, -1, 0], [1])
    assert_array_equal(sources.read_inputs(tmp_path / "a.npz", data.schema).x[..., 0], x)


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(2), y=np.array(["a", None]))
    with pytest.raises(InputError, match="allow_pickle=False"):
        sources.read(tmp_path / "a.npz")


def test_an_idx_folder_keeps_t10k_for_testing(tmp_path):
    x, y = np.arange(24, dtype=np.uint8).reshape(4, 2, 3), np.array([5, 3, 5, 3], np.uint8)
    for name, rows in (("train", slice(3)), ("t10k", slice(3, 4))):
        (tmp_path / f"{name}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx_bytes(x[rows])))
        (tmp_path / f"{name}-labels-idx1-ubyte").write_bytes(idx_bytes(y[rows]))
    data = sources.read(tmp_path)
    assert_array_equal(np.concatenate([data.x, data.test.x])[..., 0], x)
    assert (data.schema.classes, data.y.tolist(), data.test.y.tolist()) == ((3, 5), [1, 0, 1], [0])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "no IDX header"),
        (idx_bytes(np.zeros(9, np.uint8))[:-1], "stated shape"),
        (b"\0\0\x08\x02" + struct.pack(">II", 2**31, 2**31), "past the limit"),
    ],
)
def test_a_bad_idx_file_is_refused(content, cause, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    with pytest.raises(InputError, match=cause):
        archives.read_idx(tmp_path / "a.gz")


def test_a_picture_folder_with_mixed_sizes_and_modes(tmp_path):
    save_picture(tmp_path / "cat/a.png", (255, 0, 0), "RGB")
    save_picture(tmp_path / "cat/b.png", 0x8000, "I;16", (60, 9))
    save_picture(tmp_path / "dog/young/c.PNG", (0, 0, 0, 0), "RGBA")
    save_picture(tmp_path / "loose.bmp", 10)
    save_picture(tmp_path / "unlabelled/d.gif", 20, size=(2, 2))
    (tmp_path / "cat/._a.png").write_text("metadata")
    (tmp_path / "notes.txt").touch()
    data = sources.read(tmp_path)
    assert (data.schema, data.x.dtype) == (Schema(("cat", "dog"), (4, 6, 3)), np.uint8)
    assert data.y.tolist() == [0, 0, 1, -1, -1]
    assert data.x[:, 0, 0].tolist() == [[255, 0, 0], [128] * 3, [255] * 3, [10] * 3, [20] * 3]
    assert "notes.txt" in summary.describe(data)
    new = sources.read_inputs(tmp_path, data.schema)
    assert_array_equal(new.x, data.x)
    assert new.row_names == data.row_names and new.row_names[2] == "dog/young/c.PNG"


def test_train_and_test_folders_of_large_turned_grey_photos(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    for name in ("train/cat/a.jpg", "train/dog/b.jpg", "test/dog/c.jpg", "test/d.jpg"):
        save_picture(tmp_path / name, (90, 90, 90), "RGB", (256, 128), exif=turned)
    data = sources.read(tmp_path)
    assert data.schema == Schema(("cat", "dog"), (64, 32, 1))
    assert (data.y.tolist(), data.test.y.tolist()) == ([-1, 0, 1], [1])


def test_an_unreadable_picture_is_named(tmp_path):
    save_picture(tmp_path / "cat/a.png", 0)
    (tmp_path / "cat/b.png").write_bytes((tmp_path / "cat/a.png").read_bytes()[:45])
    with pytest.raises(InputError, match="b.png as a picture"):
        sources.read(tmp_path)


@pytest.mark.parametrize("white", [1, 16, 255])
def test_whole_and_fractional_pixels_get_the_same_scale(white):
    x = white * np.eye(4, dtype="uint8")[None].repeat(2, axis=0)
    for pictures in (x, x.astype("float32")):
        assert sources.from_memory(pictures).schema.pixel_range == (0, white)


def test_pixels_must_be_on_the_training_scale(tmp_path):
    whole = np.full((2, 4, 6), 153, np.uint8)
    fractions = sources.from_memory(whole / 255, [0, 1])
    save_picture(tmp_path / "a.png", 153)
    assert_array_equal(sources.read_inputs(tmp_path, fractions.schema).x, fractions.x[:1])
    with pytest.raises(InputError, match="from 0 to 1"):
        sources.encode(whole, fractions.schema)
    with pytest.raises(InputError, match="from 0 to 255"):
        sources.encode(whole / 255, sources.from_memory(whole).schema)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("MAX_TEXT_BYTES", "a.csv"),
        ("MAX_TEXT_BYTES", "a.xlsx"),
        ("MAX_CELLS", "a.csv"),
        ("MAX_CELLS", "a.parquet"),
        ("MAX_ARRAY_BYTES", "a.npz"),
        ("MAX_PICTURE_PIXELS", "a.png"),
        ("MAX_VALUES", "a.png"),
    ],
)
def test_data_past_a_limit_is_refused(limit, name, plants, tmp_path, monkeypatch):
    {
        "a.csv": plants.to_csv,
        "a.xlsx": plants.to_excel,
        "a.parquet": plants.to_parquet,
        "a.npz": lambda path: np.savez_compressed(path, x=np.eye(9)),
        "a.png": lambda path: save_picture(path, 0),
    }[name](tmp_path / name)
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(InputError, match="past the limit of 20"):
        sources.read(tmp_path / name)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.ones(3), None, r"shape \(3,\)"),
        ([[1, 2], [3]], None, "differ in shape"),
        (np.eye(3), [0, 1], "3 rows but 2 labels"),
        (np.eye(3), np.eye(3), "not one-hot"),
        (np.eye(2), [0.5, 1.5], "continuous"),
        ([[1, 2], [3, np.inf]], None, "Row 1 .* column 1"),
        (np.full((1, 2, 2), np.nan), None, "Picture 0"),
    ],
)
def test_bad_arrays_are_refused(x, y, cause):
    with pytest.raises(InputError, match=cause):
        sources.from_memory(x, y)


@pytest.mark.parametrize("shape", [(5,), (5, 5), (4, 4, 3)])
def test_a_tf_data_set_is_read_batched_or_not(shape):
    import tensorflow as tf

    x, y = np.random.default_rng(0).random((5, *shape)), ["b", "a", "", "a", "b"]
    expected = sources.from_memory(tf.constant(x), y)
    stream = tf.data.Dataset.from_tensor_slices((x, y))
    for form in (stream, stream.batch(2), stream.batch(5, drop_remainder=True)):
        assert sources.from_memory(form).fingerprint() == expected.fingerprint()
        assert_array_equal(sources.encode(form.map(lambda x, _: x), expected.schema), expected.x)
    with pytest.raises(InputError, match="never ends"):
        sources.from_memory(stream.repeat())


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".png"])
@settings(max_examples=5)
@given(share=st.floats(0.01, 0.6))
def test_a_truncated_file_is_refused_by_name(suffix, share, tmp_path_factory):
    x, path = np.arange(12).reshape(4, 3), tmp_path_factory.mktemp("cut") / f"a{suffix}"
    frame = pd.DataFrame(x, columns=list("abc"))
    savers = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
    savers |= {".npz": lambda p: np.savez(p, x=x), ".png": lambda p: save_picture(p, 7)}
    savers[suffix](path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        sources.read(path)
