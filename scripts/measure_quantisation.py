"""What fixed point costs each matcher, as the EER of its raw score beside that of the same matcher in float.

Usage: measure_quantisation.py TRAIN UNLABELLED CHECKPOINT FOLDER..., with what made the default model.
"""

from __future__ import annotations

import sys
from functools import cache
from pathlib import Path

import numpy as np
import torch
from sklearn.svm import LinearSVC

from edge_spkr.attempt import Scoring
from edge_spkr.core.frontend import analyse
from edge_spkr.core.header import EVIDENCE
from edge_spkr.core.model import Model
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr.evaluation.trials import TrialRun, TrialSet
from edge_spkr_tools.calibration.evidence import Evidence
from edge_spkr_tools.corpus.voices import load_voices
from edge_spkr_tools.frontend.envelope import speech_envelopes
from edge_spkr_tools.frontend.tables import FrontendSpec
from edge_spkr_tools.lab.classifier import log_sum, squared_distances
from edge_spkr_tools.lab.codebooks import lbg
from edge_spkr_tools.training.assembly import speech_cepstra, train_background
from edge_spkr_tools.training.batches import pooled_frames
from edge_spkr_tools.training.classic import Background
from edge_spkr_tools.training.network import OUTPUT_STRIDE, SHAPES, Embedder, Outputs
from edge_spkr_tools.training.quantise import measure_ranges
from edge_spkr_tools.training.train import load_recordings, typical_input, unlabelled_voices

MODEL = Model.load().with_sections({"calb": None})
CODEWORDS, TOP_MIXTURES, SVM_C = 64, 5, 8  # as in the core


@torch.no_grad()
def embed(embedder: Embedder, recordings: list[np.ndarray]) -> np.ndarray:
    heard = [analyse(MODEL, samples) for samples in recordings]
    outputs = [embedder.frames(torch.from_numpy(frames["network_input"].copy())[None]) for frames in heard]
    last, attention = (
        torch.cat([each.layers[-1] for each in outputs], 1),
        torch.cat([each.attention for each in outputs], 1),
    )
    mask = torch.from_numpy(np.concatenate([pooled_frames(frames)[::OUTPUT_STRIDE] for frames in heard]))[None]
    statistics = embedder.pool(Outputs([last], last, last, attention), mask).statistics
    vector = ((statistics - embedder.centre) @ embedder.projection.weight.T)[0].numpy()
    return vector / np.linalg.norm(vector)


def float_scores(run: TrialRun, world: Background, embedder: Embedder) -> np.ndarray:
    """[trial, matcher]"""
    ubm, deviations = world.ubm, np.sqrt(world.ubm.variances)

    def log_distortion(codebook: np.ndarray, frames: np.ndarray) -> float:
        return float(np.log(np.maximum(squared_distances(codebook, frames).min(0), 1)).mean())

    @cache
    def enrolled(name: str) -> tuple:
        takes = [run.trials.audio(take.file, MODEL).samples for take in run.trials.takes[name]]
        frames = np.concatenate([speech_cepstra(MODEL, take) for take in takes])
        examples = np.vstack([world.svm_gmm.supervector(frames), world.svm_cohort])
        svm = LinearSVC(loss="hinge", C=SVM_C, max_iter=10**5).fit(examples, np.arange(len(examples)) == 0)
        envelopes = np.concatenate([speech_envelopes(MODEL, take) for take in takes])
        return (
            lbg(envelopes, CODEWORDS, 0),
            ubm.offsets(frames),
            svm.coef_[0],
            svm.intercept_[0],
            embed(embedder, takes),
        )

    scores = {}
    for audio, indices, claims in run.claims_by_file():
        frames, embedding = speech_cepstra(MODEL, audio.samples), embed(embedder, [audio.samples])
        frames, envelopes = (
            each if len(each) else np.zeros((1, each.shape[1]))
            for each in (frames, speech_envelopes(MODEL, audio.samples))
        )
        densities, supervector = ubm.log_densities(frames), world.svm_gmm.supervector(frames)
        top = np.argsort(densities)[:, -TOP_MIXTURES:]
        densities, residuals = (
            np.take_along_axis(densities, top, 1),
            (frames[:, None] - ubm.means[top]) / deviations[top],
        )
        for index, claim in zip(indices, claims, strict=True):
            codebook, offsets, plane, bias, own = enrolled(claim.profile.name)
            gains = (offsets[top] * (residuals - offsets[top] / 2)).sum(2)
            scores[index] = [
                log_distortion(world.codebook, envelopes) - log_distortion(codebook, envelopes),
                (log_sum(densities + gains, 1) - log_sum(densities, 1)).mean(),
                plane @ supervector + bias,
                own @ embedding,
            ]
    return np.array([scores[index] for index in sorted(scores)])


def main(corpus: Path, unlabelled: Path, checkpoint: Path, *folders: Path) -> None:
    voices, embedder = load_voices(find_clips(corpus)), Embedder(SHAPES["small"]).eval()
    recordings = load_recordings(corpus, voices)
    world = train_background(FrontendSpec(), voices, recordings, 0)[1]
    state = torch.load(checkpoint)["states"][0]
    embedder.load_state_dict({key: state[f"embedder.{key}"] for key in embedder.state_dict()})
    typical = typical_input(voices + unlabelled_voices([unlabelled]), recordings, MODEL, 0)
    embedder.centre[:] = torch.from_numpy(measure_ranges(embedder, *typical).statistics.mean(0))
    print("| EER: float / fixed point | VQ | GMM | SVM | Network's cosine |")
    for trials in map(TrialSet.read, folders):
        run = TrialRun(trials, Scoring(MODEL, EVIDENCE), "free")
        fixed, cells = Evidence.collect(run), [trials.name]
        fixed = fixed.where(np.array([trial.profile in run.profiles for trial in trials.trials]))
        for name, scores in zip(("vq", "gmm", "svm", "cosine"), float_scores(run, world, embedder).T, strict=True):
            found = (
                eer(each[fixed.kinds == "owner"], each[fixed.kinds == "stranger"])
                for each in (scores, fixed.column(name))
            )
            cells.append(" / ".join(map(percent, found)))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
