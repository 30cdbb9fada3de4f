"""Reads trial lists and manifests as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError


@dataclass(frozen=True)
class Row:
    where: str  # file and line, for messages
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def read_list(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names every required column, whatever their case or order."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it again as CSV UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    for delimiter in "\t,;":
        try:
            rows = _rows_under_header(path, text, delimiter, required)
        except csv.Error as error:
            raise UsageError(f"{path}: {error}") from None
        if rows is not None:
            return rows
    raise UsageError(
        f"{path} needs a header line with the columns {', '.join(required)}, between tabs, commas or semicolons"
    )


def _rows_under_header(path: Path, text: str, delimiter: str, required: Sequence[str]) -> list[Row] | None:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        header = [cell.strip().lower() for cell in cells]
        if set(required) <= set(header):
            break
    else:
        return None
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise UsageError(f"{path} has two columns named {repeated[0]!r}")
    rows = []
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = Row(f"{path}, line {reader.line_num}", dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise UsageError(
                f"{row.where}: more cells than the header has; put quotes around text with a {delimiter!r}"
            )
        for column in required:
            if not row[column]:
                raise UsageError(f"{row.where}: the {column} is missing")
        rows.append(row)
    return rows


def listed_file(folder: Path, cell: str) -> Path:
    """The file that a cell names, relative to the list's folder, with either kind of slash."""
    return folder / cell.replace("\\", "/")


def as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def as_name_cell(name: str) -> str:
    """Nor may it turn a name such as 007 or 1-2 into a number or a date."""
    return f"'{name}" if name[:1].isdigit() or name.startswith(".") else as_text_cell(name)
