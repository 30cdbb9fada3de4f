"""The real digit speakers, at a simulated door."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np

from edge_spkr.live.guide import gather_takes
from edge_spkr.live.utterances import Listener
from edge_spkr_tools.households import home
from support import speech

LEVEL = home.LEVEL


@cache
def _clips():
    clips = defaultdict(list)
    for row in sorted(speech.index("dev", "arabic"), key=lambda row: row["session"]):
        clips[row["speaker"], row["text"]].append(speech.real(row))
    return clips


def digit_speakers():
    return speech.speakers("dev", "arabic")


def say(speaker, digits, take, gap_seconds=0):
    gap = (0, round(gap_seconds * speech.RATE))
    return np.concatenate([np.pad(_clips()[speaker, digit][take], gap) for digit in digits])


class Porch(home.Porch):
    """Quiet, or the room and the noises of the dev folders' doorway."""

    def __init__(self, is_noisy):
        def sounds(folder):
            digit_speakers()
            return [speech.packed(path) for path in sorted((speech.CORPUS / folder).iterdir())]

        super().__init__(*((sounds("rooms/dev")[0], sounds("noise/dev")) if is_noisy else ()))


def enrol_guided(doorway, enrolment, porch, phrase="", speaker=None, slip=lambda number, words: words):
    """Returns how many takes were asked for. The first three recordings of each word come first, then the last ones."""
    asked = Counter()

    def ask(progress):
        words = slip(asked.total(), progress.digit or phrase)
        take = [0, 1, 2, 9, 8, 7, 6, 5, 4, 3][asked[words] % 10]
        asked[words] += 1
        doorway.discard()
        doorway.play(np.pad(porch.heard(say(speaker or enrolment.name, words, take)), (speech.RATE // 2, 0)))

    gather_takes(enrolment, Listener(doorway, speech.MODEL), ask)
    enrolment.finish()
    return asked.total()
