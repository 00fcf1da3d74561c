"""The numbers, dates and names that people type into cells."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from tf_ssl.errors import InputError

# "None" is absent on purpose: it is a common name for a class or a category.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?", "--", "–", "—"}
)
NO_VALUE = MISSING | {"none", "-", ".", "missing", "unknown"}  # among numbers or dates
BOOLEANS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"
_GROUP = {".": r"[, '’]", ",": r"[. '’]"}
_NUMBER = {
    mark: rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"
    for mark, group in _GROUP.items()
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(?:\d{4}|\d\d)"
_DATE = (
    rf"(?:[a-z]+day,? |[a-z]{{3}}, )?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_YEAR_LAST}"
    rf"|\d\d?(?:st|nd|rd|th)?[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}})"
    r"(?:[t, ]+\d\d?:\d\d.*)?"
)


def tidy(name: object) -> str:
    """A name without stray spaces or invisible marks."""
    visible = re.sub("[\u200b\ufeff\u200e\u200f]", "", str(name))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def key(name: object) -> str:
    """What two spellings of one name share."""
    return tidy(name).lower()


def spellings(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """A column's distinct cells as keys, and which of them each row holds."""
    rows, distinct = pd.factorize(column.astype("string").fillna(""))
    text = pd.Series(distinct, dtype="string").str.lower()
    unusual = text.str.contains("[^ -~]|^ | $|  ").to_numpy(bool)
    if unusual.any():
        text[unusual] = text[unusual].map(key)
    return text, rows


def decimal_mark(frame: pd.DataFrame, usual: str | None) -> str | None:
    """The mark that the first rows' unambiguous numbers agree on, or else the usual one."""
    head = frame.head(1000).select_dtypes(["object", "string"]).to_numpy().ravel()
    text = _bare(spellings(pd.Series(head, dtype=object))[0])
    point, comma = (_matches(text, _NUMBER[mark]) for mark in ".,")
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return shown[0] if len(shown) == 1 else usual


def plain_numbers(column: pd.Series, mark: str | None) -> np.ndarray | None:
    """The usual column in one step, or None unless each cell is blank or like 1.5."""
    if mark != "." or not isinstance(column.dtype, pd.StringDtype):
        return None
    text = pa.array(column)
    try:
        return np.asarray(compute.if_else(compute.equal(text, ""), None, text).cast("float64"))
    except pa.ArrowInvalid:
        return None


def numbers(text: pd.Series, mark: str | None, column: str) -> np.ndarray:
    """Keys as float64, NaN where they are no number. The mark settles only the likes of 1,234."""
    values = np.full(len(text), np.nan)
    plain = _matches(text, _PLAIN if mark == "." else r"[+-]?\d+")
    values[plain] = text[plain].astype("float64")
    rest = ~plain & ~text.isin(NO_VALUE).to_numpy(bool)
    if rest.any():
        values[rest] = _formatted_numbers(text[rest], mark, column)
    return values


def _formatted_numbers(text: pd.Series, mark: str | None, column: str) -> np.ndarray:
    bare = _bare(text)
    point, comma = _read_with(bare, "."), _read_with(bare, ",")
    ambiguous = (point != comma) & ~np.isnan(point) & ~np.isnan(comma)
    if mark is None and ambiguous.any():
        raise InputError(
            f"Column {column!r} holds {text[ambiguous].iloc[0]!r}, and nothing shows whether that "
            "mark starts decimals or groups thousands. Save the numbers without thousands "
            "separators, in a comma-separated file with decimal points."
        )
    first, second = (comma, point) if mark == "," else (point, comma)
    values = np.where(np.isnan(first), second, first)
    return np.where(text.str.endswith("%").to_numpy(bool), values / 100, values)


def _read_with(text: pd.Series, mark: str) -> np.ndarray:
    values = np.full(len(text), np.nan)
    fits = _matches(text, _NUMBER[mark])
    digits = text[fits].str.replace(_GROUP[mark], "", regex=True)
    values[fits] = digits.str.replace(",", ".").astype("float64")
    return values


def _bare(text: pd.Series) -> pd.Series:
    """Without currency and percent signs, and with an accountant's (12) as -12."""
    text = text.str.replace("^'| ?[$€£¥] ?| ?%$", "", regex=True).str.replace("−", "-")
    return text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)


def look_like_dates(text: pd.Series) -> np.ndarray:
    return _matches(text, _DATE)


def day_comes_first(text: pd.Series, known: bool | None, column: str) -> bool | None:
    """The order in dates such as 01/02/2024: as the column shows it, or else as already known."""
    year_last = text[_matches(text, _YEAR_LAST + r"(?:\D.*)?")]
    if year_last.empty:
        return known
    parts = year_last.str.extract(_YEAR_LAST)
    first, second = parts[0].astype(int), parts[2].astype(int)
    if first.max() > 12 and second.max() > 12:
        example = f"both {year_last[first > 12].iloc[0]!r} and {year_last[second > 12].iloc[0]!r}"
    elif max(first.max(), second.max()) > 12:
        return bool(first.max() > 12)
    elif (parts[1] == ".").all():  # nobody writes month.day.year
        return True
    elif known is not None or (first == second).all():
        return known
    else:
        example = repr(year_last[first != second].iloc[0])
    raise InputError(
        f"Column {column!r} holds {example}, so it is unclear whether the day or the month comes "
        "first. Write its dates as YYYY-MM-DD."
    )


def dates(text: pd.Series, day_first: bool | None) -> pd.Series:
    """Keys as UTC times, NaT where they are no date."""
    is_date = look_like_dates(text)
    # pandas reads the year-first form many times faster than any other.
    iso = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    text = text.str.replace(r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}),?", iso, regex=True)
    year_first = _matches(text, r"\d{4}.*")  # pandas would apply dayfirst to these too
    times = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us, UTC]")
    for chosen, order in ((is_date & year_first, False), (is_date & ~year_first, bool(day_first))):
        times[chosen] = pd.to_datetime(
            text[chosen].str.upper(), format="mixed", dayfirst=order, utc=True, errors="coerce"
        ).dt.as_unit("us")
    return times


def _matches(text: pd.Series, pattern: str) -> np.ndarray:
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(bool)
