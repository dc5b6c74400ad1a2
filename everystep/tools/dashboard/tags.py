"""Tags as one line of text, such as `customer=42, "city=Portland, OR"`."""

import csv
import io


def tag_text(name: str, value: str) -> str:
    csv.writer(line := io.StringIO()).writerow([f"{name}={value}"])
    return line.getvalue().removesuffix("\r\n")


def read_tags(text: str) -> dict[str, str] | None:
    tags: dict[str, str] = {}
    try:
        pairs = next(csv.reader([text], skipinitialspace=True))
    except csv.Error:
        pairs = [text]
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or tags.setdefault(name, value) != value:
            raise ValueError(f"write tags as name=value, with one value for {name!r}")
    return tags or None
