"""The lab's table and its report."""

from __future__ import annotations

import csv
from collections import defaultdict
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

import numpy as np

from edge_spkr.evaluation import pages
from edge_spkr.evaluation.trials import as_text_cell

from .decisions import Rates
from .experiment import Scored
from .grid import System

HEADER = [
    *("comparison", "system", "trials", "eer_percent", "identified_percent", "closed_set_cost", "open_set_cost"),
    *("model_kb", "profile_kb", "cpu_ms_a_second"),
]


@dataclass(frozen=True)
class Row:
    comparison: str
    label: str
    folder: str
    system: System
    rates: Rates
    scored: Scored

    def cells(self) -> list[str]:
        error_rate, identified, closed_set, open_set = astuple(self.rates)
        figures = [f"{100 * error_rate:.2f}", f"{100 * identified:.1f}", f"{closed_set:.3f}", f"{open_set:.3f}"]
        sizes = [f"{size / 1000:.1f}" for size in (self.scored.shared_bytes, self.scored.profile_bytes)]
        return [self.comparison, self.label, self.folder, *figures, *sizes, f"{self.scored.cpu_ms:.2f}"]


def write_table(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow([*HEADER, *(option.name for option in fields(System))])
        writer.writerows([*map(as_text_cell, row.cells()), *asdict(row.system).values()] for row in rows)


def _bars(rows: list[Row]) -> str:
    labels, folders = list(dict.fromkeys(row.label for row in rows)), list(dict.fromkeys(row.folder for row in rows))
    figure = pages.new_figure(10, 1.3 + len(labels) * (0.16 * len(folders) + 0.14))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, title, rate in zip(panels, ("EER, %", "Identified, %"), ("eer", "identified"), strict=True):
        for number, folder in enumerate(folders):
            own = [row for row in rows if row.folder == folder]
            places = [labels.index(row.label) + 0.8 * (number + 0.5) / len(folders) - 0.4 for row in own]
            axes.barh(places, [100 * getattr(row.rates, rate) for row in own], 0.8 / len(folders))
        axes.set_xlabel(title)
    panels[0].set_yticks(np.arange(len(labels)), labels, parse_math=False)
    panels[0].invert_yaxis()
    for text in figure.legend(panels[0].containers, folders, loc="outside upper center", ncols=4).get_texts():
        text.set_parse_math(False)
    return pages.inline(figure)


def write_report(path: Path, title: str, rows: list[Row]) -> None:
    comparisons = defaultdict(list)
    for row in rows:
        comparisons[row.comparison].append(row)
    header = [name.replace("_", " ") for name in HEADER[1:]]
    sections = [
        (name, _bars(own) + pages.table(header, [row.cells()[1:] for row in own])) for name, own in comparisons.items()
    ]
    path.write_text(pages.page(title, sections), encoding="utf-8")
