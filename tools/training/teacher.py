"""Resemblyzer's opinion of each training voice, for the embedder to imitate."""

from __future__ import annotations

import numpy as np
import torch
from rich.progress import track
from scipy import fft

from ..bench.resemblyzer import import_resemblyzer
from ..corpus.voices import Voice
from ..frontend.tables import RATE

TEACHER_LENGTH = 256
_SECONDS, _PARTIAL_FRAMES = 8, 160


def teacher_embeddings(voices: list[Voice], speeds: tuple[float, ...]) -> np.ndarray:
    """One centred vector for each speed of each voice."""
    resemblyzer = import_resemblyzer()
    encoder, embeddings = resemblyzer.VoiceEncoder("cpu", verbose=False), []
    for start in track(range(0, len(voices), 8), "Asking the teacher"):
        partials = []
        for voice in voices[start : start + 8]:
            samples = np.resize(voice.joined(_SECONDS), int(np.clip(np.ceil(voice.seconds), 3, _SECONDS)) * RATE)
            spectrum = fft.rfft(samples)
            for speed in speeds:
                changed = fft.irfft(spectrum, fft.next_fast_len(int(len(samples) / speed)))
                mels = resemblyzer.wav_to_mel_spectrogram(changed * (0.045 / changed.std()))
                count = len(mels) // _PARTIAL_FRAMES
                partials.append(mels[: count * _PARTIAL_FRAMES].reshape(count, _PARTIAL_FRAMES, -1))
        with torch.no_grad():
            outputs = encoder(torch.from_numpy(np.concatenate(partials)))
        embeddings += [each.mean(0).numpy() for each in outputs.split([len(p) for p in partials])]
    return np.array(embeddings) - np.mean(embeddings, 0)
