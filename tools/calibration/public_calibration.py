"""Thresholds for an outside embedder in all three modes, from public speech that is labelled only by speaker.

Such speech has no phrases, and each of its speakers has a microphone of their own, so thresholds fitted to it alone
would not hold at a door. Instead, the embedder's score is added to our own network's, whose thresholds do hold.
Strangers are then heard in simulated places, and the sum is scaled until they score under it as they did under our
network alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.audio.sources import Audio
from edge_spkr.core.calibration_table import ADDING, THRESHOLD_RATES, cohort_section, read_table
from edge_spkr.core.header import BACKENDS, EVIDENCE_NAMES, MODES
from edge_spkr.core.model import Model
from edge_spkr.core.shipped import CALIBRATED_SECTIONS
from edge_spkr.errors import UsageError
from edge_spkr.evaluation.corpus import Clip, find_clips
from edge_spkr.evaluation.metrics import percent
from edge_spkr.evaluation.speaker_trials import PieceSet, lay_out, pieces_of
from edge_spkr.evaluation.trials import TrialRun
from edge_spkr.verifier import Verifier

from .backgrounds import Recordings, Rng
from .evidence import Evidence, Rates, never_accepting
from .hearing import KINDS, floats_of, hearing_in, recorded
from .places import Place, random_traits
from .thresholds import stranger_scores, tail_scores, upper_spread

LEAST_SPEAKERS, MOST_TRIED, MOST_IN_COHORT = 24, 40, 160
COHORT, NEAREST, ATTEMPTS = 480, 20, 5
LEAST_STRANGERS = 2000
OUTSIDE_SHARES = (0.25, 0.6, 1.0)  # of the spread of our network's score: the one that refuses the fewest is taken
COHORT_WEIGHT = 1.0  # against the cosine's
_COHORT_TRAITS = [*KINDS, "", "", *["high-voices"] * 3, "low-voices"]
_UPPER_RATE = 0.025

Report = Callable[[float], None]  # takes the share of the work that is done


@dataclass(frozen=True)
class PublicOutcome:
    speakers: int
    places: int
    before: Rates  # our network alone
    after: Rates
    change: str = "refitted"

    def rows(self) -> list[list[str]]:
        rows = [["Free speech, in the simulated places", "EER", "Strangers accepted", "Owners refused"]]
        for label, rates in (("The built-in network alone", self.before), ("With the embedder", self.after)):
            rows.append(
                [label, percent(rates.eer), percent(rates.strangers_accepted, 3), percent(rates.owners_refused, 1)]
            )
        return rows

    def explanation(self) -> str:
        return (
            f"{self.speakers} speakers were heard in {self.places} places. All three modes have thresholds, and new "
            "enrolments use the embedder. To go back: calibrate --undo"
        )


def _cohort(
    scoring: Scoring, speech: list[list[np.ndarray]], recordings: Recordings, rng: Rng, report: Report
) -> bytes:
    assert scoring.embedder
    vectors = []
    for number in range(COHORT):
        own = speech[number % len(speech)]
        if number % 4 == 0:
            place = Place({*random_traits(rng, 0.5), str(rng.choice(_COHORT_TRAITS))}, recordings, rng)
        vectors.append(
            scoring.embedder.unit_vector(
                scoring.model, recorded(place, own[number // len(speech) % len(own)], rng, 0.3)
            )
        )
        report((number + 1) / COHORT)
    rows = np.array([vector for vector in vectors if vector is not None])
    if len(rows) < COHORT // 2:
        raise UsageError("most of these files hold no speech")
    return cohort_section(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 16)]), NEAREST)


def _few_attempts(trials: PieceSet) -> PieceSet:
    own: dict[str, list[str]] = defaultdict(list)
    for trial in trials.trials:
        own[trial.profile] += [trial.file] * (trial.kind == "owner")
    chosen = {file for files in own.values() for file in files[-ATTEMPTS:]}
    return replace(trials, trials=[trial for trial in trials.trials if trial.file in chosen])


def with_outside_score(own: np.ndarray, heard: Evidence, of_ours: float) -> np.ndarray:
    """A rule of our network's, with the embedder's score added."""
    heard, outside = heard.where(heard.is_judged), own.copy()
    outside["voice_weights_q12"] = 0
    for name, weight in (("outside_cosine", 10), ("outside_crowding", -10 * COHORT_WEIGHT)):
        outside["voice_weights_q12"][EVIDENCE_NAMES.index(name)] = weight * 4096
    ours, theirs = (stranger_scores(heard, rule) for rule in (own, outside))
    share = of_ours * upper_spread(ours) / max(upper_spread(theirs), 0.05)
    both = ours + share * theirs
    scale = upper_spread(ours) / upper_spread(both)
    weights = (own["voice_weights_q12"] + share * outside["voice_weights_q12"]) * scale
    # Public speech has no repetition, and the embedder too gains from it.
    weights[EVIDENCE_NAMES.index("repetition")] = own["voice_weights_q12"][EVIDENCE_NAMES.index("repetition")]
    offset = np.quantile(ours, 1 - _UPPER_RATE) - scale * np.quantile(both, 1 - _UPPER_RATE)
    weights[EVIDENCE_NAMES.index("one")] += offset * 4096
    rule = own.copy()
    rule["voice_weights_q12"] = np.round(weights)
    # The embedder may also have a longer tail than our network.
    longer = tail_scores(stranger_scores(heard, rule), THRESHOLD_RATES) - tail_scores(ours, THRESHOLD_RATES)
    rule["thresholds_q12"] = np.maximum.accumulate(rule["thresholds_q12"] + np.ceil(longer.clip(0) * 4096))
    return rule


def network_alone(model: Model) -> Model:
    """Without its outside embedder. A shipped network then has its newest calibration."""
    own = model.sections.get("cal0", model.sections.get("calb"))
    return model.with_sections({"OUTS": None, "ocoh": None, "cal0": None, "calb": own})


def calibrate_embedder(verifier: Verifier, folder: Path, report: Report) -> PublicOutcome:
    scoring, rng, files = verifier.scoring(), np.random.default_rng(0), defaultdict(list)
    stored, network = scoring.model, network_alone(scoring.model)
    model = stored.with_sections({tag: network.sections.get(tag) for tag in CALIBRATED_SECTIONS})
    for clip in find_clips(folder):
        files[clip.speaker].append(clip.file)
    if len(files) < LEAST_SPEAKERS:
        raise UsageError(
            f"{folder} has {len(files)} speakers, and an outside embedder needs {LEAST_SPEAKERS} with half a minute "
            "each, so it was not calibrated. LibriSpeech's dev-clean will do: https://www.openslr.org/12"
        )
    # Trials need the most speech of each; the cohort can do with little.
    speakers = sorted(files, key=lambda each: (-sum(file.stat().st_size for file in files[each]), each))
    tried = min(len(speakers) // 2, MOST_TRIED)
    clips = [Clip(file, speaker) for speaker in speakers[:tried] for file in files[speaker]]
    trials, others = _few_attempts(lay_out(str(folder), clips, model, "free")), speakers[tried:][:MOST_IN_COHORT]
    speech = [
        [floats_of(piece, model) for piece in pieces_of(files[each], model, False)[: -(-COHORT // len(others))]]
        for each in others
    ]
    speech = [[piece for piece in own if piece.any()] for own in speech]
    speech = [own for own in speech if own]
    if not speech:
        raise UsageError(f"most of the files in {folder} hold no speech")
    recordings = Recordings(talk=[np.concatenate(own) for own in speech])
    work = COHORT + len(KINDS) * len(
        trials.pieces.keys() & {t.file for t in trials.trials} | {t.file for own in trials.takes.values() for t in own}
    )
    cohort = _cohort(scoring, speech, recordings, rng, lambda done: report(done * COHORT / work))
    gathering, done, sets = (
        replace(scoring, model=never_accepting(model.with_sections({"ocoh": cohort})), backend="default", far=None),
        COHORT,
        [],
    )
    for kind in KINDS:
        hear = hearing_in(kind, trials, model, recordings, rng)[1]

        def counted(file: str, enrolling: bool, hear: Callable = hear) -> Audio:
            nonlocal done
            report(min((done := done + 1) / work, 1))
            return hear(file, enrolling)

        sets.append(Evidence.collect(TrialRun(trials, gathering, "free", counted), kind))
    heard = Evidence.joined(sets)
    if len(heard.of("stranger")) < LEAST_STRANGERS:
        raise UsageError(
            f"too few of the speakers in {folder} could be enrolled, so the embedder was not calibrated; each needs "
            "half a minute of speech"
        )
    own, table = read_table(network)["rules"][:, 0], read_table(network)
    table["rules"][:, :ADDING] = 0
    fits = {share: with_outside_score(np.array(own[0]), heard, share) for share in OUTSIDE_SHARES}
    share = min(fits, key=lambda share: Rates.of([(heard, fits[share])]).owners_refused)
    for index in range(len(MODES)):
        if own[index]["matchers"]:
            rule = with_outside_score(np.array(own[index]), heard, share)
            table["rules"][index, BACKENDS.index("default")] = table["rules"][index, BACKENDS.index("embedding")] = rule
    before, after = (Rates.of([(heard, np.array(rule))]) for rule in (own[0], table["rules"][0, 0]))
    if after.owners_refused > 0.99:
        raise UsageError("with this embedder hardly any owner would get in, so nothing was saved; check its settings")
    sections = {"ocoh": cohort, "calb": table.tobytes(), "cal0": read_table(network).tobytes()}
    verifier.recalibrate(stored, model.with_sections(sections))
    return PublicOutcome(len(trials.takes) + len(speech), len(KINDS), before, after)
