"""Tries and visits against one named person, along the path that `enroll` and `verify` take."""

from __future__ import annotations

from collections import Counter, defaultdict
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

from .. import sites
from ..work import Work
from .at_sites import LONG, at_site
from .folds import Rows, among, folds_of, trial_folder

MAIN_FOLDERS = ("free", "free-doorway", "pin", "pin-doorway", "challenge", "challenge-doorway")
OTHER_FOLDERS = ("free-others", "free-counting", "sentence", "pin-near", "challenge-narrowband")
SITE_FOLDERS: dict[str, Mode] = {"free": "free", "pin": "phrase", "challenge": "challenge"}


@dataclass
class Tally:
    """By kind of trial. The trials of a refused enrolment count as refused."""

    tries: Counter[str] = field(default_factory=Counter)
    accepted: Counter[str] = field(default_factory=Counter)
    visits: Counter[str] = field(default_factory=Counter)
    opened: Counter[str] = field(default_factory=Counter)
    scores: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # against those enrolled
    enrolled: list[bool] = field(default_factory=list)

    def add(self, run: TrialRun) -> Tally:
        trials, results, visits = run.trials.trials, run.heard.results, visit_rates(run, VISIT_TRIES)
        kinds, is_enrolled = np.array([t.kind for t in trials]), np.array([t.profile in run.profiles for t in trials])
        self.enrolled += [True] * len(run.profiles) + [False] * len(run.refusals)
        self.tries.update(kinds.tolist())
        self.accepted.update(kinds[results["verdict"] == VERDICTS.index("accept")].tolist())
        for kind in KINDS:
            self.scores[kind] += results["score_q12"][is_enrolled & (kinds == kind)].tolist()
            if kind in visits:
                self.visits[kind] += visits[kind]["visits"]
                self.opened[kind] += round(visits[kind]["visits"] * visits[kind]["opened_by_try"][-1])
        return self

    def equal_error_rate(self) -> str:
        owners, strangers = (np.array(self.scores[kind]) for kind in ("owner", "stranger"))
        return percent(eer(owners, strangers)) if len(owners) and len(strangers) else ""

    def refused(self) -> str:
        return percent(1 - self.accepted["owner"] / self.tries["owner"], 0)

    def accepts(self, kind: str, digits: int) -> str:
        return percent(self.accepted[kind] / self.tries[kind], digits) if self.tries[kind] else ""

    def opens(self, kind: str, digits: int) -> str:
        return percent(self.opened[kind] / self.visits[kind], digits) if self.visits[kind] else ""

    def strangers_visits(self) -> str:
        return f"{self.opened['stranger']:,} of {self.visits['stranger']:,}" if self.visits["stranger"] else ""


def _held_out(work: Work, network: str, trials: TrialSet, mode: Mode, *tallies: Tally) -> Tally:
    """It also adds to the tallies given."""
    own = Tally()
    for fold in folds_of(work, network):
        run = TrialRun(among(trials, fold.speakers), Scoring(Model.load(fold.model_file)), mode)
        for tally in (own, *tallies):
            tally.add(run)
    return own


def tries(work: Work) -> Rows:
    """One named person, on speakers left out of the fit"""
    owners, others = ["Owners refused, one try", "Owners' visits that open"], ["Strangers accepted, one try"]
    yield ["Folder", "Network", "EER", *owners, *others, "Strangers' visits that open", "Wrong phrase accepted"]
    for name, network in product(MAIN_FOLDERS + OTHER_FOLDERS, work.networks):
        trials = trial_folder(work, name)
        found = _held_out(work, network, trials, trials.mode)
        cells = [found.equal_error_rate(), found.refused(), found.opens("owner", 0), found.accepts("stranger", 3)]
        yield [f"`{name}`", f"`{network}`", *cells, found.strangers_visits(), found.accepts("wrong-phrase", 2)]


def _site_row(title: str, network: str, found: Tally, by_mode: list[Tally]) -> list[object]:
    opened = " / ".join(each.opens("owner", 0) for each in by_mode)
    strangers = [found.accepts("stranger", 3), found.opens("stranger", 3), found.strangers_visits()]
    return [title, f"`{network}`", percent(float(np.mean(found.enrolled)), 0), opened, *strangers]


def places(work: Work) -> Rows:
    """At awkward sites that no fit has met, on speakers left out of the fit"""
    owners = f"Owners' visits that open: {' / '.join(SITE_FOLDERS)}"
    yield ["Site", "Network", "Enrolled", owners, "Strangers accepted, one try", "Their visits that open", "Count"]
    for network in work.networks:
        everywhere, by_mode = Tally(), {name: Tally() for name in SITE_FOLDERS}
        for kind in sites.KINDS:
            here, parts = Tally(), []
            for name, mode in SITE_FOLDERS.items():
                trials = at_site(work, name, kind).without("wrong-phrase")
                parts.append(_held_out(work, network, trials, mode, here, everywhere, by_mode[name]))
            yield _site_row(f"`{kind}`", network, here, parts)
        yield _site_row("All of these", network, everywhere, list(by_mode.values()))
        counting = _held_out(work, network, at_site(work, f"free-counting{LONG}", "phone-call"), "free")
        yield _site_row("`phone-call`, all of `free-counting` at full length", network, counting, [])


def embedder(work: Work) -> Rows:
    """With the outside embedder of WORK/store, against its network alone. The built-in fit has met these speakers."""
    yield ["Folder", "EER: alone", "together", "Owners refused: alone", "together", "Strangers accepted together"]
    if not (work.folder / "store").is_dir():
        note(f"To fill this table, calibrate an embedder in {work.folder / 'store'} (docs/embedders.md).")
        return
    with Verifier(work.folder / "store") as verifier:
        for name in MAIN_FOLDERS:
            trials = trial_folder(work, name)
            alone, together = (
                Tally().add(TrialRun(trials.without("wrong-phrase"), scoring, trials.mode))
                for scoring in (Scoring(Model.load()), verifier.scoring())
            )
            rates = [alone.equal_error_rate(), together.equal_error_rate(), alone.refused(), together.refused()]
            yield [f"`{name}`", *rates, together.accepts("stranger", 3)]
