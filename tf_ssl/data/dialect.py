"""How a text file was saved: its encoding and its separator."""

import csv
import re
from collections import Counter
from pathlib import Path

from tf_ssl.errors import InputError

# What Windows-1252 makes of other scripts, and of torn UTF-8. Western words have few accents.
_HIGH = r"[^\0-\x7f\xa0€£«»“”’–—…]"
_GARBLED = re.compile(
    rf"{_HIGH}{{3}}|(?<![A-Za-z]){_HIGH}{{2}}(?![A-Za-z])|[ÂÃ]{_HIGH}|â€|[ƒ¤¦¨¯¸ˆ˜\ufffd]"
)


def decoded(path: Path) -> tuple[str, list[str]]:
    """Unicode, or else what Excel writes in the West. A table has too few words to guess from."""
    from bs4 import UnicodeDammit

    found = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding or ""
    remedy = "save it as CSV UTF-8, or as .xlsx"
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not plain text. Please {remedy}.")
    if encoding.startswith("utf") and not found.contains_replacement_characters:
        return text, []
    first = re.search(r"[^\0-\x7f]", text)
    sample = text[max(first.start() - 20, 0) : first.start() + 1_000_000] if first else ""
    example = re.search(r"\w*[^\0-\x7f]+\w{0,20}", sample)
    if encoding != "cp1252" or not example or _GARBLED.search(sample):
        raise InputError(
            f"{path} is neither Unicode nor Western European text, and does not say which encoding "
            f"it has. Please {remedy}."
        )
    return text, [f"Read as Windows-1252, not UTF-8. If {example[0]!r} is misspelt, {remedy}."]


def separator(lines: list[str], or_spaces: bool) -> str:
    """The one that splits the most lines alike. csv.Sniffer is misled by titles and decimals."""

    def alike(mark: str) -> int:
        widths = Counter(map(len, csv.reader(lines, delimiter=mark, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    # A comma comes last, to lose a tie against the separator in a file of decimal commas.
    best = max("\t;|,", key=alike)
    return " " if or_spaces and alike(" ") > 2 * alike(best) else best
