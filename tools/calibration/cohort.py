"""What a network needs from the training speech before it can be calibrated: a cohort, and probes for speed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from edge_spkr.core.calibration_table import cohort_section
from edge_spkr.core.enrolment import CoreEnrolment
from edge_spkr.core.header import REASONS
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

from ..corpus.voices import Voice, to_pcm
from ..frontend.tables import RATE, join, quantise
from .backgrounds import Recordings, excerpt, log_uniform
from .gathering import gathering
from .places import TRAITS, Place, at_speed, random_traits

HEARD, GROUP = 12000, 25  # voices, and how many of them share a place
CENTRES, NEAREST = 256, 3  # they predict strangers' cosines as well as all the voices do
SECONDS = (2.5, 10)
# Those that draw voices together the most come up most often.
COHORT_TRAITS = [*TRAITS, "", "", "", "narrow-band", "telephone-line", "driver", "hum", "tones"]
COHORT_VOICES = [*[""] * 6, "high-voices", "high-voices", "low-voices"]
PROBE_CROPS = 9000
MOST_VOICES, MOST_CROPS_A_VOICE = 900, 30
# The training speech has children in it, so the ordinary speeds reach well beyond real voices.
ORDINARY_SPEEDS, SLOW_SPEEDS, FAST_SPEEDS = (0.82, 1.38), (0.3, 0.6), (1.8, 3.0)


def _speakers(voices: list[Voice], count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """All the speech of each, in rounds. Those with the most come up, in an order that keeps a corpus together."""
    ample = sorted(sorted(voices, key=lambda voice: -voice.seconds)[:MOST_VOICES], key=lambda voice: voice.name)
    for number in range(min(count, MOST_CROPS_A_VOICE * len(ample))):
        clips = ample[number % len(ample)].clips
        yield np.concatenate([clips[n] for n in rng.permutation(len(clips))[:12]], dtype=np.float32)


def _heard(model: Model, samples: np.ndarray) -> CoreEnrolment | None:
    enrolment = CoreEnrolment(model, "free", lean=True)
    return enrolment if REASONS[enrolment.add(to_pcm(samples), RATE).reason] == "match" else None


def make_cohort(model: Model, voices: list[Voice], recordings: Recordings, seed: int) -> bytes:
    """Where voices crowd together, by place and by kind of voice: the centres of many speakers' embeddings."""
    rng, embeddings = np.random.default_rng([seed, 2]), []
    for number, speech in enumerate(_speakers(voices, HEARD, rng)):
        if number % GROUP == 0:
            traits = {*random_traits(rng, 0.5), str(rng.choice(COHORT_TRAITS)), str(rng.choice(COHORT_VOICES))}
            place, length = Place(traits, recordings, rng), int(log_uniform(rng, *SECONDS) * RATE)
        if enrolment := _heard(model, place.record(excerpt(speech, min(length, len(speech)), rng), rng, 0.3)):
            embeddings.append(enrolment.embedding(0))
    if len(embeddings) < NEAREST:
        raise UsageError("too few training speakers have enough clear speech for a cohort")
    centres = KMeans(min(CENTRES, len(embeddings)), max_iter=30, random_state=seed).fit(embeddings).cluster_centers_
    return cohort_section(normalize(centres), NEAREST)


def _at_some_speed(speech: np.ndarray, kind: int, rng: np.random.Generator) -> np.ndarray:
    seconds = rng.uniform(1.2, 4)
    if kind == 1 and rng.random() < 0.25:  # stereo read as mono: the other channel is a copy, weaker or dead
        left = excerpt(speech, int(seconds * RATE / 2), rng)
        return np.stack([left, left * rng.choice([1, 1, 0.5, 0])], 1).ravel()
    speed = log_uniform(rng, *(ORDINARY_SPEEDS, SLOW_SPEEDS, FAST_SPEEDS)[kind])
    return at_speed(excerpt(speech, int(seconds * RATE * speed), rng), 1 if not kind and rng.random() < 0.3 else speed)


def make_speed_probes(model: Model, voices: list[Voice], recordings: Recordings, seed: int) -> bytes:
    """Two logistic regressions on the network's pooled statistics, for speech that is slowed down and sped up."""
    rng, rows, kinds = np.random.default_rng([seed, 5]), [], []
    for number, speech in enumerate(_speakers(voices, PROBE_CROPS, rng)):
        if number % 10 == 0:
            place = Place(random_traits(rng, 0.35), recordings, rng)
        kind = int(rng.choice(3, p=[0.56, 0.22, 0.22]))
        if enrolment := _heard(model, place.record(_at_some_speed(speech, kind, rng), rng)):
            rows.append(enrolment.statistics())
            kinds.append(kind)
    fits = [LogisticRegression(C=0.03, max_iter=300).fit(np.array(rows), np.equal(kinds, kind)) for kind in (1, 2)]
    weights = np.concatenate([fit.coef_ for fit in fits])
    steps = np.abs(weights).max(1) / 127
    biases = quantise([fit.intercept_[0] for fit in fits], 12, "<i4")
    return join(biases, quantise(steps, 26, "<i4"), quantise(weights / steps[:, None], 0, "i1"))  # from Q10 to Q12


def with_cohort_and_probes(model: Model, voices: list[Voice], recordings: Recordings, seed: int) -> Model:
    listener = gathering(model, classical=False, limits=False)
    makers = {"coho": make_cohort, "rate": make_speed_probes}
    return model.with_sections({tag: make(listener, voices, recordings, seed) for tag, make in makers.items()})
