"""Who is already enrolled with a voice, whatever the words. It is a warning, and opens nothing.

A threshold for the door would miss most: other words lower a voice's likeness to itself. But a voice that is enrolled
is much more like one person than like the next few, in any place and for any number of people.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .attempt import Attempt, Scoring
from .audio.sources import Audio
from .core.attempt import Claim
from .core.header import EVIDENCE_NAMES, PROMPT_DIGITS
from .core.model import Profile

CROWDING_WEIGHT = 0.165  # of each side's: half the score's, as the rivals show the place too
RIVALS, RIVAL_WEIGHT = 3, 0.5
USUAL_RIVAL = 0.1  # stands in where there are fewer people than that
LEAST_LEAD = 0.32


def likenesses(scoring: Scoring, profiles: list[Profile], audio: Audio) -> dict[str, float]:
    """By name: the cosine, less how crowded each side is. Of a person's profiles, the most alike counts."""
    claims = [Claim(each, "0" * PROMPT_DIGITS if each.mode == "challenge" else None) for each in profiles]
    attempt = Attempt(replace(scoring, backend="embedding", far=None), claims, audio.sample_rate).push_all(audio)
    evidence = dict(zip(EVIDENCE_NAMES, attempt.core_results()["evidence_q12"].T / 4096, strict=True))
    values = evidence["cosine"] - CROWDING_WEIGHT * (evidence["crowding"] + evidence["enrolled_crowding"])
    return {name: value for value, name in sorted(zip(values.tolist(), (each.name for each in profiles), strict=True))}


def standing_out(by_name: Mapping[str, float]) -> str | None:
    if not by_name:
        return None
    first, *others = sorted(by_name, key=by_name.__getitem__, reverse=True)
    rivals = [by_name[name] for name in others[:RIVALS]]
    rivals += [USUAL_RIVAL] * (RIVALS - len(rivals))
    return first if by_name[first] - RIVAL_WEIGHT * sum(rivals) / RIVALS > LEAST_LEAD else None


def enrolled_as(groups: list[tuple[Scoring, list[Profile]]], audio: Audio) -> str | None:
    """Each model's people are compared among themselves, as models' cosines differ in scale."""
    found = (standing_out(likenesses(scoring, profiles, audio)) for scoring, profiles in groups)
    return next(filter(None, found), None)
