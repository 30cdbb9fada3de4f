"""The page that `evaluate --report` writes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np

from ..core.header import LOWEST_SCORE
from . import pages
from .metrics import Outcomes, eer, percent, summary_lines

_COLOURS = {"owner": "#0b7a5c", "stranger": "#c2452d", "wrong-phrase": "#5a55c7"}
_DET_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50, 80])
_SECONDS = (0, 1, 1.5, 2, 2.5, 3, 5, 8, np.inf)


def render(title: str, outcomes: Outcomes) -> str:
    summary = outcomes.summary()
    labels = {"eer": "Voice EER", "false_accepts": "Strangers accepted", "refusals": "Owners refused"}
    intervals = [
        (labels[name], percent(low, 3), percent(high, 3)) for name, (low, high) in outcomes.intervals().items()
    ]
    columns = ["Owner trials", "Owners refused", "Stranger trials", "Strangers accepted", "Voice EER"]
    by_speaker = ((name, outcomes.claimed == name) for name in np.unique(outcomes.claimed))
    seconds = outcomes.speech_seconds
    by_length = ((f"{low:g} to {high:g} s", (seconds >= low) & (seconds < high)) for low, high in pairwise(_SECONDS))
    return pages.page(
        title,
        [
            ("Summary", pages.table(["Measure", "Value"], summary_lines(summary))),
            ("95% confidence intervals, from resampling speakers", pages.table(["Measure", "From", "To"], intervals)),
            ("DET curve and scores", _plots(outcomes, summary)),
            ("Errors by seconds of speech", pages.table(["Speech", *columns], _error_rows(outcomes, by_length))),
            (
                "Errors by speaker",
                pages.table(["Speaker's first profile", *columns], _error_rows(outcomes, by_speaker)),
            ),
        ],
    )


def _error_rows(outcomes: Outcomes, groups: Iterator[tuple[str, np.ndarray]]) -> Iterator[list[object]]:
    accepted = outcomes.verdicts == "accept"
    for label, chosen in groups:
        owners, strangers = chosen & (outcomes.kinds == "owner"), chosen & (outcomes.kinds == "stranger")
        if chosen.any():
            refused = np.mean(~accepted[owners]) if owners.any() else None
            equal = (
                eer(outcomes.scores[owners], outcomes.scores[strangers]) if owners.any() and strangers.any() else None
            )
            yield [
                label,
                owners.sum(),
                percent(refused, 1),
                strangers.sum(),
                accepted[strangers].sum(),
                percent(equal, 1),
            ]


def _plots(outcomes: Outcomes, summary: dict[str, Any]) -> str:
    histograms = [("Voice score", outcomes.scores, summary["threshold"], "stranger")]
    if outcomes.word_scores is not None:
        histograms.append(("Word score", outcomes.word_scores, summary["word_threshold"], "wrong-phrase"))
    figure = pages.new_figure(10, 4.6)
    axes = figure.subplot_mosaic([["det", label] for label, *_ in histograms])
    deviate = np.vectorize(lambda rate: NormalDist().inv_cdf(min(max(rate, 1e-6), 1 - 1e-6)))
    for label, scores, threshold, against in histograms:
        if curve := outcomes.curve(scores, against):
            misses, false_accepts = curve.rates()
            axes["det"].plot(
                deviate(false_accepts), deviate(misses), color=_COLOURS[against], label=f"{label}, against {against}"
            )
        scored = scores > LOWEST_SCORE
        edges = np.histogram_bin_edges(scores[scored], 60)
        for kind in ("owner", against):
            if (chosen := scored & (outcomes.kinds == kind)).any():
                axes[label].hist(scores[chosen], edges, density=True, alpha=0.6, color=_COLOURS[kind], label=kind)
        axes[label].axvline(threshold, color="black", linestyle="--", label="threshold")
        axes[label].set(xlabel=label, yticks=[])
        axes[label].legend(frameon=False)
    ticks, names = deviate(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS]
    axes["det"].set(
        xticks=ticks, yticks=ticks, xticklabels=names, yticklabels=names, xlim=ticks[[0, -1]], ylim=ticks[[1, -1]]
    )
    axes["det"].set(xlabel="False accepts, %", ylabel="Owners missed, %")
    axes["det"].grid(alpha=0.3)
    if axes["det"].lines:
        axes["det"].legend(frameon=False)
    return pages.inline(figure)
