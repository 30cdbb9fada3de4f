"""Classifiers that follow the order of the sounds. The core's own work only on its network's word features."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from edge_spkr.errors import UsageError

from .classifier import Classifier, Person, Setting, squared_distances, stretched, thinned

FRAMES_A_STATE = 5
MOST_FRAMES = 150  # longer recordings are thinned, since the cost grows with the square of the length
TRAINING_PASSES = 3


def least_costs(costs: np.ndarray) -> np.ndarray:
    """[frame, ..., state]: of paths that start in the first state, and then stay or move on by one or two."""
    totals = np.full((*costs.shape[:-1], costs.shape[-1] + 2), np.inf, costs.dtype)
    totals[0, ..., 2] = costs[0, ..., 0]
    for frame in range(1, len(costs)):
        before = totals[frame - 1]
        totals[frame, ..., 2:] = costs[frame] + np.minimum(
            np.minimum(before[..., 2:], before[..., 1:-1]), before[..., :-2]
        )
    return totals[..., 2:]


def best_path(costs: np.ndarray) -> np.ndarray:
    """The state of each frame, ending in the last."""
    path = [costs.shape[1] - 1]
    for totals in least_costs(costs)[-2::-1]:
        first = max(path[-1] - 2, 0)
        path.append(first + int(totals[first : path[-1] + 1].argmin()))
    return np.array(path[::-1])


def mean_costs(frames: np.ndarray, chains: list[np.ndarray]) -> np.ndarray:
    """The mean distance along the best path through each chain. One too long to get through is thinned first."""
    chains = [thinned(chain, min(2 * len(frames) - 1, MOST_FRAMES)) for chain in chains]
    lengths = np.array([len(chain) for chain in chains])
    states = np.array([np.pad(chain, [(0, lengths.max() - len(chain)), (0, 0)]) for chain in chains])
    costs = squared_distances(frames, states.reshape(-1, frames.shape[1])).reshape(len(frames), len(chains), -1)
    return least_costs(costs)[-1, np.arange(len(chains)), lengths - 1] / len(frames)


def train_hmm(takes: list[np.ndarray]) -> np.ndarray:
    """The means of a left-to-right HMM whose states share one variance, by Viterbi training."""
    count = int(np.clip(np.mean([len(take) for take in takes]) // FRAMES_A_STATE, 1, min(map(len, takes))))
    frames = np.concatenate(takes)
    means = stretched(takes[0], count).copy()
    states = np.concatenate([np.arange(len(take)) * count // len(take) for take in takes])
    for _ in range(TRAINING_PASSES):
        for state in np.unique(states):
            means[state] = frames[states == state].mean(0)
        states = np.concatenate([best_path(squared_distances(take, means)) for take in takes])
    return means


class Dtw(Classifier):
    """The best of a person's templates. With a prompt, a template is joined from the takes of its digits."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        self._words = []
        for person in people:
            takes = defaultdict(list)
            for take, text in zip(person.takes, person.texts, strict=True):
                takes[text if len(text) == 1 and text.isdecimal() else ""].append(take)
            self._words.append({word: self._chains(own) for word, own in takes.items()})
        self.shared, self.personal = [], [chain for words in self._words for own in words.values() for chain in own]

    def _chains(self, takes: list[np.ndarray]) -> list[np.ndarray]:
        return takes

    def _saying(self, claim: int, prompt: str) -> list[np.ndarray]:
        if not set(prompt or [""]) <= self._words[claim].keys():
            raise UsageError("in the lab, dtw and hmm need a phrase's takes, or takes of single digits and a prompt")
        rounds = zip(*(self._words[claim][word] for word in prompt or [""]), strict=False)
        return [np.concatenate(chains) for chains in rounds]

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        sayings = [self._saying(claim, prompt) for claim in claims]
        costs = mean_costs(thinned(frames, MOST_FRAMES), [chain for own in sayings for chain in own])
        starts = np.cumsum([0, *map(len, sayings)])[:-1]
        return -np.minimum.reduceat(costs, starts) / ((frames**2).sum(1).mean() + 1e-9)


class Hmm(Dtw):
    """One chain of states for each word, learned from all its takes."""

    def _chains(self, takes: list[np.ndarray]) -> list[np.ndarray]:
        return [train_hmm(takes)]
