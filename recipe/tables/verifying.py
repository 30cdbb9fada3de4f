"""Tries and visits against one named person, along the path that `enroll` and `verify` take."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from edge_spkr import Verifier
from edge_spkr.attempt import Scoring
from edge_spkr.cli.common import note
from edge_spkr.core.header import VERDICTS, VISIT_TRIES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr.evaluation.trials import KINDS, TrialRun, TrialSet
from edge_spkr.evaluation.visits import visit_rates
from edge_spkr.terms import Mode
from edge_spkr_tools.calibration import excerpts

from .. import sites
from ..work import Work
from .at_sites import LONG, at_site
from .folds import Rows, among, folds_of, trial_folder

MAIN_FOLDERS = ("free", "free-doorway", "pin", "pin-doorway", "challenge", "challenge-doorway")
OTHER_FOLDERS = ("free-others", "free-counting", "sentence", "pin-near", "challenge-narrowband")
SITE_FOLDERS: dict[str, Mode] = {"free": "free", "pin": "phrase", "challenge": "challenge"}


@dataclass(frozen=True)
class Tally:
    """The trials of a refused enrolment count as refused, and have no score."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by what is counted, and the kind of trial
    owners_scores: tuple[int, ...] = ()
    strangers_scores: tuple[int, ...] = ()

    @classmethod
    def of(cls, run: TrialRun) -> Tally:
        trials, results, visits = run.trials.trials, run.heard.results, visit_rates(run, VISIT_TRIES)
        kinds, is_enrolled = np.array([t.kind for t in trials]), np.array([t.profile in run.profiles for t in trials])
        is_accepted = results["verdict"] == VERDICTS.index("accept")
        counts = Counter({("enrolments", ""): len(run.profiles) + len(run.refusals), ("stored", ""): len(run.profiles)})
        for kind in KINDS:
            counts["tries", kind], counts["accepted", kind] = np.sum(kinds == kind), is_accepted[kinds == kind].sum()
            if kind in visits:
                counts["visits", kind] = visits[kind]["visits"]
                counts["opened", kind] = round(visits[kind]["visits"] * visits[kind]["opened_by_try"][-1])
        return cls(counts, *(tuple(results["score_q12"][is_enrolled & (kinds == kind)]) for kind in KINDS[:2]))

    def __add__(self, other: Tally) -> Tally:
        scores = self.owners_scores + other.owners_scores, self.strangers_scores + other.strangers_scores
        return Tally(self.counts + other.counts, *scores)

    def _share(self, part: str, whole: str, kind: str, digits: int) -> str:
        return percent(self.counts[part, kind] / self.counts[whole, kind], digits) if self.counts[whole, kind] else ""

    def equal_error_rate(self) -> str:
        owners, strangers = np.array(self.owners_scores), np.array(self.strangers_scores)
        return percent(eer(owners, strangers)) if len(owners) and len(strangers) else ""

    def enrolled(self) -> str:
        return self._share("stored", "enrolments", "", 0)

    def refused(self) -> str:
        return percent(1 - self.counts["accepted", "owner"] / self.counts["tries", "owner"], 0)

    def accepts(self, kind: str, digits: int) -> str:
        return self._share("accepted", "tries", kind, digits)

    def opens(self, kind: str, digits: int) -> str:
        return self._share("opened", "visits", kind, digits)

    def strangers_visits(self) -> str:
        opened, visits = self.counts["opened", "stranger"], self.counts["visits", "stranger"]
        return f"{opened:,} of {visits:,}" if visits else ""


def _held_out(work: Work, network: str, trials: TrialSet, mode: Mode) -> Tally:
    folds = folds_of(work, network)
    runs = (TrialRun(among(trials, fold.speakers), Scoring(Model.load(fold.model_file)), mode) for fold in folds)
    return sum(map(Tally.of, runs), Tally())


def tries(work: Work) -> Rows:
    """One named person, on speakers left out of the fit"""
    owners, others = ["Owners refused, one try", "Owners' visits that open"], ["Strangers accepted, one try"]
    yield ["Folder", "Network", "EER", *owners, *others, "Strangers' visits that open", "Wrong phrase accepted"]
    for name, network in product(MAIN_FOLDERS + OTHER_FOLDERS, work.networks):
        trials = trial_folder(work, name)
        found = _held_out(work, network, trials, trials.mode)
        cells = [found.equal_error_rate(), found.refused(), found.opens("owner", 0), found.accepts("stranger", 3)]
        yield [f"`{name}`", f"`{network}`", *cells, found.strangers_visits(), found.accepts("wrong-phrase", 2)]


def _site_row(title: str, network: str, by_mode: list[Tally]) -> list[object]:
    found, opened = sum(by_mode, Tally()), " / ".join(each.opens("owner", 0) for each in by_mode)
    strangers = [found.accepts("stranger", 3), found.opens("stranger", 3), found.strangers_visits()]
    return [title, f"`{network}`", found.enrolled(), opened, *strangers]


def places(work: Work) -> Rows:
    """At awkward sites that no fit has met, on speakers left out of the fit"""
    owners = f"Owners' visits that open: {' / '.join(SITE_FOLDERS)}"
    yield ["Site", "Network", "Enrolled", owners, "Strangers accepted, one try", "Their visits that open", "Count"]
    for network in work.networks:
        everywhere = [Tally()] * len(SITE_FOLDERS)
        for kind in sites.KINDS:
            here = [
                _held_out(work, network, at_site(work, name, kind).without("wrong-phrase"), mode)
                for name, mode in SITE_FOLDERS.items()
            ]
            everywhere = [total + part for total, part in zip(everywhere, here, strict=True)]
            yield _site_row(f"`{kind}`", network, here)
        yield _site_row("All of these", network, everywhere)
        counting = _held_out(work, network, at_site(work, f"free-counting{LONG}", "phone-call"), "free")
        yield _site_row("`phone-call`, with `free-counting` at full length", network, [counting])


def embedder(work: Work) -> Rows:
    """With the outside embedder of WORK/store, against its network alone. The built-in fit has met these speakers."""
    yield ["Folder", "EER: alone", "together", "Owners refused: alone", "together", "Strangers accepted together"]
    if not (work.folder / "store").is_dir():
        note(f"To fill this table, calibrate an embedder in {work.folder / 'store'} (docs/embedders.md).")
        return
    with Verifier(work.folder / "store") as verifier:
        for name in MAIN_FOLDERS:
            whole = trial_folder(work, name)
            trials = excerpts.some_of(whole.without("wrong-phrase"), np.random.default_rng(0))
            alone, together = (
                Tally.of(TrialRun(trials, scoring, whole.mode))
                for scoring in (Scoring(Model.load()), verifier.scoring())
            )
            rates = [alone.equal_error_rate(), together.equal_error_rate(), alone.refused(), together.refused()]
            yield [f"`{name}`", *rates, together.accepts("stranger", 3)]
