"""Prints the tables of the docs as Markdown, and keeps each in a file."""

from __future__ import annotations

import importlib

from edge_spkr.errors import UsageError

from .work import Work

# Each table's function, and its module in tables/.
TABLES = {
    "tries": "verifying",
    "places": "verifying",
    "unmet_kinds": "unmet_kinds",
    "classical": "classical",
    "old_profiles": "old_profiles",
    "households": "naming",
    "families": "naming",
    "kiosk": "naming",
    "learning": "doors",
    "year": "doors",
    "embedder": "verifying",
    "rounding": "rounding",
    "relay": "relay",
}


def _line(cells: list[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def run(work: Work) -> None:
    if unknown := [name for name in work.tables if name not in TABLES]:
        raise UsageError(f"there is no table {unknown[0]!r}; choose from: {', '.join(TABLES)}")
    for name in work.tables or TABLES:
        table = getattr(importlib.import_module(f"recipe.tables.{TABLES[name]}"), name)
        rows = table(work)
        header = next(rows)
        lines = [f"## {table.__doc__}", "", _line(header), "|---" * len(header) + "|"]
        print("", *lines, sep="\n", flush=True)
        for row in rows:
            lines.append(_line(row))
            print(lines[-1], flush=True)
        work.made(f"{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
