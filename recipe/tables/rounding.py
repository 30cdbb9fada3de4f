"""What int8 costs a network."""

from __future__ import annotations

from itertools import product

import numpy as np

from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.audio.demo_clips import OWNER_TAKES
from edge_spkr.core.attempt import Claim
from edge_spkr.core.frontend import analyse
from edge_spkr.core.layers import unpack_projection
from edge_spkr.core.model import Model
from edge_spkr.enrolment import Enrolment
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr.evaluation.trials import TrialSet
from edge_spkr_tools.training.hearing import embed
from edge_spkr_tools.training.network import POOLED_GAIN, Embedder
from edge_spkr_tools.training.weights import load_embedder

from ..work import Work
from .folds import Rows, trial_folder


def _equal_error_rate(trials: TrialSet, embeddings: dict[str, np.ndarray]) -> float:
    """Of the plain cosine, with each profile the sum of its takes."""
    units = {file: vector / (np.linalg.norm(vector) + 1e-9) for file, vector in embeddings.items()}
    sums = {name: np.sum([units[take.file] for take in takes], 0) for name, takes in trials.takes.items()}
    profiles = {name: vector / (np.linalg.norm(vector) + 1e-9) for name, vector in sums.items()}
    scores = np.array([profiles[trial.profile] @ units[trial.file] for trial in trials.trials])
    is_owner = np.array([trial.kind == "owner" for trial in trials.trials])
    return eer(scores[is_owner], scores[~is_owner])


def _anyone(scoring: Scoring) -> Claim:
    """An attempt needs a claim, though its embedding does not depend on it."""
    enrolment = Enrolment(scoring, "anyone", "free")
    for take in OWNER_TAKES:
        enrolment.require(take)
    return Claim(enrolment.finish())


def _recentring(embedder: Embedder, model: Model) -> np.ndarray:
    """Rounding also moves the origin to the typical voice, which is no cost of int8."""
    matrix, centre = embedder.projection.weight.detach().numpy() * POOLED_GAIN, embedder.centre.numpy()
    return matrix @ centre + unpack_projection(model.sections["POOL"], len(centre) // 2)[1]


def rounding(work: Work) -> Rows:
    """The EER of the network's plain cosine, on the core's features"""
    yield ["Network", "Folder", "In floating point", "In int8"]
    for network, name in product(work.networks, ("free", "sentence", "pin-doorway", "challenge")):
        if not (weights := work.float_weights(network)):
            continue
        model = Model.load(work.model(network))
        scoring, embedder = Scoring(model), load_embedder(weights)
        claims, trials = [_anyone(scoring)], trial_folder(work, name).without("wrong-phrase")
        floats, integers, offset = {}, {}, _recentring(embedder, model)
        for file in {trial.file for trial in trials.trials} | {t.file for own in trials.takes.values() for t in own}:
            audio = trials.audio(file, model)
            attempt = Attempt(scoring, claims, audio.sample_rate).push_all(audio)
            attempt.finish()
            integers[file] = attempt.embedding()
            floats[file] = embed(embedder, [analyse(model, audio.samples, audio.sample_rate)]) + offset
        yield [f"`{network}`", f"`{name}`", *(percent(_equal_error_rate(trials, each)) for each in (floats, integers))]
