"""Tries and visits against one named person, along the path that `enroll` and `verify` take."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from edge_spkr import Verifier
from edge_spkr.attempt import Scoring
from edge_spkr.cli.common import note
from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.header import MODES, VERDICTS
from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr.evaluation.trials import KINDS, TrialRun, TrialSet
from edge_spkr.terms import Mode
from edge_spkr_tools.calibration import excerpts
from edge_spkr_tools.calibration.evidence import Evidence

from .. import sites
from ..work import Work
from .at_sites import LONG, at_site
from .folds import Rows, folds_of, speaker_of, trial_folder

MAIN_FOLDERS = ("free", "free-doorway", "pin", "pin-doorway", "challenge", "challenge-doorway")
OTHER_FOLDERS = ("free-others", "free-counting", "sentence", "pin-near", "challenge-narrowband")
SITE_FOLDERS: dict[str, Mode] = {"free": "free", "pin": "phrase", "challenge": "challenge"}


@dataclass(frozen=True)
class Tally:
    """The trials of a refused enrolment count as refused. Only those whose audio was judged have a score."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by what is counted, and the kind of trial
    owners_scores: tuple[float, ...] = ()
    strangers_scores: tuple[float, ...] = ()

    @classmethod
    def of(cls, evidence: Evidence, rule: np.ndarray) -> Tally:
        counts, accepted, scores = Counter[tuple[str, str]](), evidence.accepted(rule), evidence.scores(rule)
        for kind in KINDS:
            opened = (evidence.visits(kind, rule)["verdict"] == VERDICTS.index("accept")).any(1)
            counts["tries", kind] = np.sum(evidence.kinds == kind)
            counts["accepted", kind] = accepted[evidence.kinds == kind].sum()
            counts["visits", kind], counts["opened", kind] = len(opened), opened.sum()
        return cls(counts, *(tuple(scores[evidence.is_judged & (evidence.kinds == kind)]) for kind in KINDS[:2]))

    def __add__(self, other: Tally) -> Tally:
        scores = self.owners_scores + other.owners_scores, self.strangers_scores + other.strangers_scores
        return Tally(self.counts + other.counts, *scores)

    def _share(self, part: str, whole: str, kind: str, digits: int) -> str:
        return percent(self.counts[part, kind] / self.counts[whole, kind], digits) if self.counts[whole, kind] else ""

    def equal_error_rate(self) -> str:
        owners, strangers = np.array(self.owners_scores), np.array(self.strangers_scores)
        return percent(eer(owners, strangers)) if len(owners) and len(strangers) else ""

    def refused(self) -> str:
        return percent(1 - self.counts["accepted", "owner"] / self.counts["tries", "owner"], 0)

    def accepts(self, kind: str, digits: int) -> str:
        return self._share("accepted", "tries", kind, digits)

    def opens(self, kind: str, digits: int) -> str:
        return self._share("opened", "visits", kind, digits)


def heard(trials: TrialSet, scoring: Scoring, mode: Mode) -> tuple[Evidence, list[bool]]:
    """And whether each enrolment was stored."""
    run = TrialRun(trials, scoring, mode)
    speakers = {name: speaker_of(name) for name in {*trials.takes, *(trial.file for trial in trials.trials)}}
    return Evidence.collect(run, speakers=speakers), [True] * len(run.profiles) + [False] * len(run.refusals)


def _held_out(work: Work, network: str, trials: TrialSet, mode: Mode) -> tuple[Tally, list[bool]]:
    """The audio is heard once, and the core then judges each half's trials by that half's rule."""
    evidence, stored = heard(trials, Scoring(Model.load(work.model(network))), mode)
    halves = (Tally.of(evidence.among(set(fold.speakers)), fold.rules[mode]) for fold in folds_of(work, network))
    return sum(halves, Tally()), stored


def as_fitted(trials: TrialSet, scoring: Scoring, mode: Mode) -> Tally:
    rule = read_table(scoring.model)["rules"][MODES.index(mode), 0]
    return Tally.of(heard(trials, scoring, mode)[0], rule)


def tries(work: Work) -> Rows:
    """One named person, on speakers left out of the fit"""
    owners = ["Owners refused, one try", "Owners' visits that open"]
    others = ["Strangers accepted, one try", "Strangers' visits that open", "Wrong phrase accepted"]
    yield ["Folder", "Network", "Enrolled", "EER", *owners, *others]
    for name, network in product(MAIN_FOLDERS + OTHER_FOLDERS, work.networks):
        trials = trial_folder(work, name)
        found, stored = _held_out(work, network, trials, trials.mode)
        own = [percent(float(np.mean(stored)), 0), found.equal_error_rate(), found.refused(), found.opens("owner", 0)]
        let_in = [found.accepts("stranger", 3), found.opens("stranger", 3), found.accepts("wrong-phrase", 2)]
        yield [f"`{name}`", f"`{network}`", *own, *let_in]


def _site_row(title: str, network: str, by_mode: list[Tally], stored: list[bool]) -> list[object]:
    found, opened = sum(by_mode, Tally()), " / ".join(each.opens("owner", 0) for each in by_mode)
    strangers = [found.accepts("stranger", 3), found.opens("stranger", 3)]
    return [title, f"`{network}`", percent(float(np.mean(stored)), 0), opened, *strangers]


def places(work: Work) -> Rows:
    """At awkward sites that no fit has met, on speakers left out of the fit"""
    owners = f"Owners' visits that open: {' / '.join(SITE_FOLDERS)}"
    yield ["Site", "Network", "Enrolled", owners, "Strangers accepted, one try", "Strangers' visits that open"]
    for network in work.networks:
        everywhere, all_stored = [Tally()] * len(SITE_FOLDERS), []
        for kind in sites.KINDS:
            found = [
                _held_out(work, network, at_site(work, name, kind).without("wrong-phrase"), mode)
                for name, mode in SITE_FOLDERS.items()
            ]
            here, stored = [tally for tally, _ in found], [each for _, its in found for each in its]
            everywhere = [total + part for total, part in zip(everywhere, here, strict=True)]
            all_stored += stored
            yield _site_row(f"`{kind}`", network, here, stored)
        yield _site_row("All of these", network, everywhere, all_stored)
        counting, stored = _held_out(work, network, at_site(work, f"free-counting{LONG}", "phone-call"), "free")
        yield _site_row("`phone-call`, with `free-counting` at full length", network, [counting], stored)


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
            scorings = Scoring(Model.load()), verifier.scoring()
            alone, together = (as_fitted(trials, scoring, whole.mode) for scoring in scorings)
            rates = [alone.equal_error_rate(), together.equal_error_rate(), alone.refused(), together.refused()]
            yield [f"`{name}`", *rates, together.accepts("stranger", 3)]
