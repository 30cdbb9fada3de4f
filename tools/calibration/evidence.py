"""What the core found in a set of trials, kept so that any rule can be tried on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from edge_spkr.core.calibration_table import judged, judged_as_visits, read_table
from edge_spkr.core.header import EVIDENCE_NAMES, LOWEST_SCORE, MATCHERS, MODES, REASONS, VERDICTS
from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr.evaluation.trials import KINDS, TrialRun

_COLUMNS = ("results", "kinds", "claimed", "speaking", "numbers", "later", "agreements")


@dataclass(frozen=True)
class Evidence:
    """The trials of one recording condition. Those of a refused enrolment are retries."""

    name: str
    results: np.ndarray  # spkr_result
    kinds: np.ndarray
    claimed: np.ndarray  # speakers
    speaking: np.ndarray
    numbers: np.ndarray  # rising
    later: np.ndarray  # [trial, 2]: the numbers of the other tries of a visit that it begins, or -1
    agreements: np.ndarray  # [trial, 3]: the cosines between those tries
    place: str = ""  # the kind of simulated place. Such trials are made from others, so they add no support

    @classmethod
    def collect(cls, run: TrialRun, place: str = "", speakers: dict[str, str] | None = None) -> Evidence:
        """`run` uses a backend that never accepts. `speakers` is as from TrialSet.speakers."""
        trials, speakers = run.trials.trials, speakers or run.trials.speakers()
        results, (visits, cosines) = run.heard.results, run.heard.visits(run.trials)
        later, agreements = np.full((len(trials), 2), -1), np.zeros((len(trials), 3), np.float32)
        later[visits[:, 0]], agreements[visits[:, 0]] = visits[:, 1:], cosines
        kinds, claimed, speaking = np.array([(t.kind, speakers[t.profile], speakers[t.file]) for t in trials]).T
        return cls(run.trials.name, results, kinds, claimed, speaking, np.arange(len(trials)), later, agreements, place)

    @classmethod
    def joined(cls, sets: Sequence[Evidence]) -> Evidence:
        starts = np.cumsum([0, *(each.numbers.max(initial=0) + 1 for each in sets[:-1])])
        apart = [
            replace(
                each,
                numbers=each.numbers + start,
                later=np.where(np.isin(each.later, each.numbers), each.later + start, -1),
            )
            for each, start in zip(sets, starts, strict=True)
        ]
        columns: dict[str, Any] = {name: np.concatenate([getattr(each, name) for each in apart]) for name in _COLUMNS}
        return replace(sets[0], **columns)

    def where(self, chosen: np.ndarray) -> Evidence:
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    def among(self, speakers: set[str]) -> Evidence:
        return self.where(np.isin(self.claimed, list(speakers)) & np.isin(self.speaking, list(speakers)))

    @property
    def is_judged(self) -> np.ndarray:
        """The audio was good enough for a verdict."""
        return np.equal(self.results["objection"], REASONS.index("match"))

    def column(self, name: str) -> np.ndarray:
        return self.results["evidence_q12"][:, EVIDENCE_NAMES.index(name)] / 4096

    def of(self, kind: str) -> np.ndarray:
        """[judged trial, EVIDENCE_NAMES]"""
        return self.results["evidence_q12"][self.is_judged & (self.kinds == kind)] / 4096

    def scores(self, rule: np.ndarray, field: str = "score_q12") -> np.ndarray:
        return judged(self.results, rule)[field] / 4096

    def accepted(self, rule: np.ndarray, one_in: int = 0) -> np.ndarray:
        return np.equal(judged(self.results, rule, one_in)["verdict"], VERDICTS.index("accept"))

    def visits(self, kind: str, rule: np.ndarray, one_in: int = 0) -> np.ndarray:
        """[visit, try] results."""
        firsts = np.flatnonzero((self.kinds == kind) & np.isin(self.later, self.numbers).all(1))
        tries = np.column_stack([firsts, np.searchsorted(self.numbers, self.later[firsts])])
        return judged_as_visits(self.results[tries], self.agreements[firsts], rule, one_in)

    def visit_scores(self, kind: str, rule: np.ndarray) -> np.ndarray:
        """[visit, try]. The lowest score where the audio is refused."""
        tries = self.visits(kind, rule)
        return np.where(tries["objection"] == REASONS.index("match"), tries["score_q12"] / 4096, LOWEST_SCORE)


def speaker_folds(sets: Sequence[Evidence], count: int, seed: int = 0) -> list[set[str]]:
    """Even within each condition."""
    rng = np.random.default_rng(seed)
    shuffled: dict[str, None] = {}
    for each in sets:
        shuffled |= dict.fromkeys(rng.permutation(np.unique(each.claimed)))
    return [set(list(shuffled)[fold::count]) for fold in range(count)]


@dataclass(frozen=True)
class Rates:
    """None where there are no trials."""

    eer: float | None
    strangers_accepted: float | None
    owners_refused: float
    wrong_phrase_accepted: float | None

    @classmethod
    def of(cls, judged: Sequence[tuple[Evidence, np.ndarray]]) -> Rates:
        """Each set of trials comes with the rule that judges it."""
        kinds = np.concatenate([evidence.kinds for evidence, _ in judged])
        scores = np.concatenate([evidence.scores(rule) for evidence, rule in judged])
        accepts = np.concatenate([evidence.accepted(rule) for evidence, rule in judged])
        owners, strangers, wrong = (kinds == kind for kind in KINDS)
        shares = [float(accepts[chosen].mean()) if chosen.any() else None for chosen in (owners, strangers, wrong)]
        voice = eer(scores[owners], scores[strangers]) if owners.any() and strangers.any() else None
        return cls(voice, shares[1], 1 - (shares[0] or 0), shares[2])

    def cells(self) -> list[str]:
        return [percent(rate, digits) for rate, digits in zip(astuple(self), (2, 3, 1, 2), strict=True)]


def never_accepting(model: Model) -> Model:
    """A copy whose default backend gathers the network's evidence for free speech, and no more."""
    table = read_table(model)
    rule = table["rules"][MODES.index("free"), 0]
    rule["matchers"], rule["thresholds_q12"] = MATCHERS["network"], -LOWEST_SCORE * 4096
    return model.with_sections({"calb": table.tobytes()})
