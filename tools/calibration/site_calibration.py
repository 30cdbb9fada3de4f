"""`edge-spkr calibrate`: a cohort, fusion weights and thresholds from the user's own recordings.

The speakers are split in two. Each half is scored with a cohort made of the other, since a stranger who is in the
cohort scores too low, and each half is judged by a rule fitted on the other.
"""

from __future__ import annotations

import copy
import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_spkr.attempt import DEFAULT_FAR, Scoring
from edge_spkr.core import shipped
from edge_spkr.core.calibration_table import (
    ADDING,
    DEFAULT_KNOT,
    MOST_COHORT,
    THRESHOLD_RATES,
    cohort_section,
    rarest_rate,
    read_table,
)
from edge_spkr.core.header import BACKENDS, EVIDENCE, EVIDENCE_NAMES, MODES
from edge_spkr.core.model import Model
from edge_spkr.core.upgrade import with_newest_calibration
from edge_spkr.enrolment import Enrolment
from edge_spkr.errors import UsageError
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr.evaluation.speaker_trials import lay_out
from edge_spkr.evaluation.trials import TrialRun, TrialSet, is_trial_folder
from edge_spkr.terms import Mode
from edge_spkr.verifier import Verifier

from .evidence import Evidence, Rates
from .fitting import VOICE_TERMS, fit_voice, promise_over, supported_one_in, with_the_words_of
from .thresholds import as_thresholds_q12, stranger_scores, tail_scores

LEAST_SPEAKERS, LEAST_OWNER_TRIALS = 20, 100  # to replace a rule that exists
COHORT_FILES = 10  # of each speaker


@dataclass(frozen=True)
class Outcome:
    mode: str
    speakers: int
    owner_trials: int
    stranger_trials: int
    rarest_far: float  # that the trials can show
    change: str  # "refitted", "tightened" or "none"
    before: Rates | None  # None if there was no threshold
    after: Rates

    def rows(self) -> list[list[str]]:
        rows = [["On speakers left out of the fit", "EER", "Strangers accepted", "Owners refused"]]
        for label, rates in (("Before", self.before), ("After", self.after)):
            rows.append([label, *(rates.cells()[:3] if rates else ["no threshold", "none", "all"])])
        return rows

    def explanation(self) -> str:
        support = (
            f"false-accept rates down to {self.rarest_far:.2g}"
            if self.rarest_far <= 0.1
            else "no useful false-accept rate"
        )
        trials = f"{self.owner_trials:,} owner and {self.stranger_trials:,} stranger trials"
        text = f"{self.speakers} speakers, {trials} support {support}. "
        if self.change != "refitted":
            done = (
                "only tightened. To go back: calibrate --undo" if self.change == "tightened" else "left as they were."
            )
            text += f"A new fit takes {LEAST_SPEAKERS} speakers and 10,000 stranger trials, "
            return text + f"so the thresholds of {self.mode} mode were {done}"
        return text + f"The calibration of {self.mode} mode is replaced. To go back: calibrate --undo"


def calibrate_store(verifier: Verifier, folder: Path, mode: Mode | None = None) -> Outcome:
    model = verifier.scoring().model
    scoring = replace(_remembering(verifier.scoring()), backend=EVIDENCE, far=None)
    trials = (
        TrialSet.read(folder)
        if is_trial_folder(folder)
        else lay_out(str(folder), find_clips(folder), model, mode or "free")
    )
    mode, table = mode or trials.mode, read_table(model)
    rules = table["rules"][MODES.index(mode)]
    old, has_threshold = rules[0].copy(), bool(rarest_rate(model, mode, "default"))
    if mode != "free" and not old["word_weights_q12"].any():
        raise UsageError(f"this model has no word check for {mode} mode; train it with --calibrate on such trials")

    everyone = _usable(Evidence.collect(TrialRun(trials, scoring, mode)), folder)
    speakers = np.random.default_rng(0).permutation(np.unique(everyone.claimed))
    halves = [set(speakers[0::2]), set(speakers[1::2])]
    within_halves = [everyone.among(half) for half in halves]
    is_ample = len(speakers) >= LEAST_SPEAKERS and len(everyone.of("owner")) >= LEAST_OWNER_TRIALS
    sections: dict[str, bytes | None] = {}
    is_ample = is_ample and supported_one_in(within_halves) >= 1 / DEFAULT_FAR
    if not (has_threshold or is_ample):
        raise UsageError(
            f"{len(speakers)} speakers are too few to set a threshold, so nothing was changed, and nobody can get in "
            "with this model yet. Calibrate an outside embedder on a folder of public speech, such as LibriSpeech's "
            "dev-clean, with no --mode"
        )
    if not is_ample:
        used, rules[0] = [everyone], _tightened(old, everyone)
        after = [(half, _tightened(old, other)) for half, other in zip(within_halves, within_halves[::-1], strict=True)]
        if not all(len(half.of("stranger")) for half in within_halves):
            within_halves, after = used, [(everyone, old)]
        change = "tightened" if (rules[0]["thresholds_q12"] != old["thresholds_q12"]).any() else "none"
    else:
        change, used = "refitted", [_usable(half, folder) for half in within_halves]
        if not _cohort_serves_other_modes(table, mode):
            cohorts = [_cohort(trials, scoring, half) for half in halves]
            runs = [
                (_only(trials, half), replace(scoring, model=model.with_sections({"ocoh": c})))
                for half, c in zip(halves, cohorts[::-1], strict=True)
            ]
            used, sections["ocoh"] = [Evidence.collect(TrialRun(*run, mode)) for run in runs], cohorts[0]
        voice = ["network", "outside"]
        after = [(half, _fitted([other], voice, old)) for half, other in zip(used, used[::-1], strict=True)]
        for backend, its_voice in {
            "default": voice,
            **({"embedding": ["outside"]} if scoring.embedder else {}),
        }.items():
            rules[BACKENDS.index(backend)] = _fitted(used, its_voice, old)
        if not rules[ADDING]["matchers"]:
            rules[ADDING] = _fitted(used, ["network"], old)

    if change != "none":
        verifier.recalibrate(
            model, model.with_sections({**sections, "calb": table.tobytes(), "site": _raise(model, table)})
        )
    counts = [sum(len(each.of(kind)) for each in used) for kind in ("owner", "stranger")]
    before = Rates.of([(half, old) for half in within_halves]) if has_threshold else None
    return Outcome(
        mode, len(speakers), counts[0], counts[1], 1 / max(supported_one_in(used), 1), change, before, Rates.of(after)
    )


def _raise(model: Model, table: np.ndarray) -> bytes | None:
    """By mode, how far above the shipped thresholds these are. It outlasts this calibration."""
    if not (newest := shipped.calibrations().get(model.identity)):
        return None
    usual = read_table(with_newest_calibration(model, newest))
    above = (table["rules"]["thresholds_q12"] - usual["rules"]["thresholds_q12"])[:, 0, DEFAULT_KNOT]
    return bytes(above.clip(0).astype("<i4"))


def _usable(evidence: Evidence, folder: Path) -> Evidence:
    if len(evidence.of("owner")) < 2 or len(evidence.of("stranger")) < 10:
        raise UsageError(
            f"{folder} gives too few usable trials; record more speakers, with half a minute of clear speech each"
        )
    return evidence


def _remembering(scoring: Scoring) -> Scoring:
    """Each recording goes through a slow outside embedder once."""
    if scoring.embedder is None:
        return scoring
    embedder, embed, known = copy.copy(scoring.embedder), scoring.embedder.embed, {}

    def remembered(samples: np.ndarray) -> np.ndarray:
        key = hashlib.sha256(samples.tobytes()).digest()
        if key not in known:
            known[key] = np.array(embed(samples))
        return known[key]

    embedder.embed = remembered
    return replace(scoring, embedder=embedder)


def _only(trials: TrialSet, speakers: set[str]) -> TrialSet:
    speaker_of = trials.speakers()
    return replace(
        trials,
        trials=[t for t in trials.trials if speaker_of[t.profile] in speakers and speaker_of[t.file] in speakers],
    )


def _cohort(trials: TrialSet, scoring: Scoring, speakers: set[str]) -> bytes:
    speaker_of, files, vectors = trials.speakers(), defaultdict(list), []
    for file in dict.fromkeys(trial.file for trial in trials.trials if speaker_of[trial.file] in speakers):
        files[speaker_of[file]].append(file)
    for own in files.values():
        for file in own[:: -(-len(own) // COHORT_FILES)]:
            audio, enrolment = trials.audio(file, scoring.model), Enrolment(scoring, "cohort", "free")
            if enrolment.add(audio.samples, sample_rate=audio.sample_rate).kept:
                vectors.append(
                    scoring.embedder.unit_vector(scoring.model, audio)
                    if scoring.embedder
                    else enrolment.latest_embedding()
                )
    rows = np.array(vectors[:: -(-len(vectors) // MOST_COHORT)])
    return cohort_section(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 16)]))


def _cohort_serves_other_modes(table: np.ndarray, mode: str) -> bool:
    others = np.delete(table["rules"], MODES.index(mode), axis=0)
    return bool(
        others["voice_weights_q12"][others["matchers"] != 0][
            :, [EVIDENCE_NAMES.index(name) for name in VOICE_TERMS["outside"]]
        ].any()
    )


def _fitted(sets: list[Evidence], voice: list[str], old: np.ndarray) -> np.ndarray:
    """The word check stays as it was."""
    return with_the_words_of(old, fit_voice([promise_over(sets)], voice)[0])


def _tightened(rule: np.ndarray, evidence: Evidence) -> np.ndarray:
    rule = rule.copy()
    if len(evidence.of("stranger")) >= 10:
        needed_q12 = as_thresholds_q12(tail_scores(stranger_scores(evidence, rule), THRESHOLD_RATES))
        rule["thresholds_q12"] = np.maximum(rule["thresholds_q12"], needed_q12)
    return rule
