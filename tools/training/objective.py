"""What the embedder is trained to do: follow the teacher, tell speakers apart, and know words and speech."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batches import GROUP_CROPS
from .network import (
    EMBEDDING,
    OUTPUT_STRIDE,
    SHARE_FRAMES,
    SPEECH_HEAD,
    WORD_FEATURES,
    Embedder,
    Outputs,
    Pooled,
    low_precision,
)
from .personas import CLEAN_CEPSTRA, SPEED_CLASSES, WORD_STATES

MARGIN, SCALE = 0.2, 30.0  # of the speaker loss
SPEAKER_SPREAD = 0.05  # of the values in a class's vector
GROUP_SLACK = 0.02
LEAST_POOLED_OUTPUTS = 12


@dataclass(frozen=True)
class LossWeights:
    shares: float = 1.0  # each 40 ms against the teacher's
    voice: float = 0.8  # the embedding against the teacher's, over this crop and the voice's others
    speaker: float = 0.008
    place: float = 3.0  # strangers who share a place are no closer for it
    group: float = 1.0  # nor on average, which takes out what the place and the group's speed have in common
    cepstra: float = 0.08
    words: float = 0.02
    speech: float = 0.06


def _mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp_min(1)


class Objective(nn.Module):
    is_met: Tensor  # for each class of speaker

    def __init__(self, embedder: Embedder, classes: int, words: int) -> None:
        super().__init__()
        self.embedder = embedder
        self.speakers = nn.Parameter(torch.randn(classes, EMBEDDING) * SPEAKER_SPREAD)
        self.register_buffer("is_met", torch.zeros(classes, dtype=torch.bool))
        self.word_states = nn.Parameter(torch.randn(max(words, 1) * WORD_STATES, WORD_FEATURES - CLEAN_CEPSTRA) * 0.3)

    def start_from(self, state: dict[str, Tensor]) -> None:
        """Another run had other speakers, and perhaps other words."""
        self.embedder.load_state_dict({name: state[f"embedder.{name}"] for name in self.embedder.state_dict()})
        if state["word_states"].shape == self.word_states.shape:
            self.word_states.data.copy_(state["word_states"])

    @torch.no_grad()
    def meet_speakers(self, classes: Tensor, centres: Tensor) -> None:
        """A class starts where the teacher puts its voice. Each comes up too seldom to find its way there by itself."""
        for number, centre in zip(classes.tolist(), centres, strict=True):
            if number >= 0 and not self.is_met[number]:
                self.speakers[number] = functional.normalize(centre, dim=0) * SPEAKER_SPREAD * EMBEDDING**0.5
                self.is_met[number] = True

    def forward(self, batch: dict[str, Tensor], margin_share: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The losses by their names in LossWeights, and the mean of the pooled statistics."""
        mask, count = batch["pooled"][:, ::OUTPUT_STRIDE], len(batch["speaker_class"])
        with low_precision(mask):
            outputs = self.embedder.frames(batch["inputs"])
            pooled = self.embedder.pool(outputs, mask)
        is_heard = mask[:count].sum(1) >= LEAST_POOLED_OUTPUTS
        unit = functional.normalize(pooled.embedding[:count])
        losses = self._sound_losses(batch, outputs, mask)
        losses["speaker"] = self._speaker_loss(unit, batch["speaker_class"], is_heard, MARGIN * margin_share)
        if "shares" in batch:
            losses |= self._teacher_losses(batch, pooled, unit, is_heard)
        targets = functional.normalize(batch["centre"]) if "centre" in batch else torch.zeros_like(unit)
        groups, wanted = (each.unflatten(0, (-1, GROUP_CROPS)) for each in (unit, targets))
        heard = is_heard.view(-1, 1, GROUP_CROPS)
        pairs = heard & heard.mT & ~torch.eye(GROUP_CROPS, dtype=torch.bool, device=unit.device)
        losses["place"] = _mean_where((groups @ groups.mT - wanted @ wanted.mT).relu().square(), pairs)
        likeness = (groups @ groups.mT * pairs).sum((1, 2)) / pairs.sum((1, 2)).clamp_min(1)
        losses["group"] = (likeness + GROUP_SLACK).relu().mean()
        return losses, pooled.statistics[:count].mean(0).detach()

    def _speaker_loss(self, unit: Tensor, classes: Tensor, is_heard: Tensor, margin: Tensor) -> Tensor:
        with low_precision(unit):
            cosines = (unit @ functional.normalize(self.speakers).T).float()
        everyone = torch.arange(len(self.speakers), device=unit.device)
        apart = everyone - classes[:, None]
        is_same_person = everyone // SPEED_CLASSES == classes[:, None] // SPEED_CLASSES
        # The next speed of the same person is neither this voice nor another.
        logits = SCALE * (cosines - margin * (apart == 0)) - 100 * (is_same_person & (apart.abs() == 1))
        return _mean_where(functional.cross_entropy(logits, classes, reduction="none"), is_heard & (classes >= 0))

    @staticmethod
    def _teacher_losses(batch: dict[str, Tensor], pooled: Pooled, unit: Tensor, is_heard: Tensor) -> dict[str, Tensor]:
        both = batch["is_speech"] & batch["pooled"][: len(unit)] & is_heard[:, None]
        taught = both.unflatten(1, (-1, SHARE_FRAMES)).all(2)
        variance = _mean_where(batch["shares"].square().mean(2), taught).clamp_min(1e-3)
        errors = (pooled.shares[: len(unit)].float() - batch["shares"]).square().mean(2) / variance
        target = functional.normalize(batch["embeddings"] + 2 * batch["centre"])
        return {
            "shares": _mean_where(errors, taught),
            "voice": _mean_where(1 - (unit * target).sum(1), is_heard & batch["is_speech"].any(1)),
        }

    def _sound_losses(self, batch: dict[str, Tensor], outputs: Outputs, mask: Tensor) -> dict[str, Tensor]:
        is_speech, is_pause, cepstra, states = (
            batch[name][:, ::OUTPUT_STRIDE] for name in ("is_speech", "is_pause", "cepstra", "word_states")
        )
        count = len(is_speech)
        words, heard = outputs.words[:count].float(), mask[:count]
        sounds = functional.normalize(words[..., CLEAN_CEPSTRA:], dim=2)
        logits = 12 * sounds @ functional.normalize(self.word_states).T
        word_errors = functional.cross_entropy(logits.flatten(0, 1), states.flatten().long(), reduction="none")
        speech_logits = outputs.attention[..., SPEECH_HEAD].float()
        is_loud = is_speech & (cepstra[..., 0] > -1)
        return {
            "cepstra": _mean_where((words[..., :CLEAN_CEPSTRA] - cepstra).square().mean(2), heard),
            "words": _mean_where(word_errors, (heard & (states >= 0)).flatten()),
            "speech": _mean_where(functional.softplus(-speech_logits[:count]), heard & is_loud)
            + _mean_where(functional.softplus(speech_logits[:count]), heard & is_pause) / 3
            + _mean_where(functional.softplus(speech_logits[count:]), mask[count:]) / 3,
        }
