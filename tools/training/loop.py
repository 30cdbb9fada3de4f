"""Trains the embedder on a CPU. A run is fixed by its seed, and resumes from its checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

from ..corpus.channels import Channels, Harshness
from ..corpus.voices import Voice
from ..frontend.tables import FrontendSpec
from .batches import CLEAN_CEPSTRA, WORD_STATES, Batch, Batches
from .muon import Muon
from .network import EMBEDDING, WORD_FEATURES, Embedder, Shape
from .teacher import TEACHER_LENGTH

CHECKPOINT_STEPS = 250


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    batch: int = 64
    crop_samples: int = 28800
    speeds: tuple[float, ...] = (0.9, 1.0, 1.1)
    pitch_spread: float = 0.04
    learning_rate: float = 0.005
    weight_decay: float = 0.1
    margin: float = 0.2
    scale: float = 30.0
    spread_loss: float = 0.3
    word_loss: float = 1.0
    teacher_loss: float = 35.0
    shape: Shape = field(default_factory=Shape)
    harshness: Harshness = field(default_factory=Harshness)


class Objective(nn.Module):
    """Tell the speakers apart; and, from the word features, the sounds of words and the clean spectrum."""

    def __init__(self, recipe: Recipe, speakers: int, words: int) -> None:
        super().__init__()
        self.recipe, self.embedder = recipe, Embedder(recipe.shape)
        self.speakers = nn.Parameter(torch.randn(speakers * len(recipe.speeds), EMBEDDING) * 0.05)
        self.word_states = nn.Parameter(torch.randn(max(words, 1) * WORD_STATES, WORD_FEATURES - CLEAN_CEPSTRA) * 0.3)
        self.teacher: Tensor | None = None
        self.to_teacher = nn.Linear(EMBEDDING, TEACHER_LENGTH, bias=False)

    def forward(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor, Tensor]:
        recipe, classes = self.recipe, torch.from_numpy(batch.classes)
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            outputs = self.embedder.frames(torch.from_numpy(batch.inputs))
        embedding = functional.normalize(self.embedder.embed(outputs))
        cosines = embedding @ self.speakers.T / self.speakers.norm(dim=1)
        margins = torch.zeros_like(cosines).scatter_(1, classes[:, None], recipe.margin * min(progress * 3, 1))
        speaker_loss = functional.cross_entropy(recipe.scale * (cosines - margins), classes)
        # Left alone, the embeddings crowd into some twenty directions and lose the finer detail of a voice.
        overlaps = (embedding @ embedding.T).square()[classes[:, None] != classes]
        speaker_loss = speaker_loss + recipe.spread_loss * EMBEDDING * overlaps.mean()
        teacher_loss = torch.zeros(())
        if self.teacher is not None:
            teacher_loss = 1 - functional.cosine_similarity(self.to_teacher(embedding), self.teacher[classes]).mean()

        stride, middle = recipe.shape.timing(recipe.shape.word_layer)
        words = outputs.words.float()
        frames = slice(middle, middle + stride * words.shape[1], stride)
        clean = torch.from_numpy(batch.clean_cepstra[:, frames])
        cleaned = words[: len(clean), :, :CLEAN_CEPSTRA]
        word_loss = 4 * functional.mse_loss(cleaned, clean)
        states = torch.from_numpy(batch.word_states[:, frames])
        if (states >= 0).any():
            sounds = functional.normalize(words[:, :, CLEAN_CEPSTRA:][states >= 0])
            logits = 12 * sounds @ functional.normalize(self.word_states).T
            word_loss = word_loss + 0.5 * functional.cross_entropy(logits, states[states >= 0])
        return speaker_loss, word_loss, teacher_loss


def _optimisers(objective: Objective, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, which learn in far fewer steps that way, and AdamW for the rest."""
    hidden: list[Tensor] = [p for name, p in objective.embedder.blocks[1:].named_parameters() if p.ndim == 2]
    hidden.append(objective.embedder.projection.weight)
    rest = [p for p in objective.parameters() if all(p is not q for q in hidden)]
    return [
        Muon(hidden, recipe.learning_rate, recipe.weight_decay),
        torch.optim.AdamW(rest, recipe.learning_rate, weight_decay=0.02, fused=True),
    ]


def train_embedder(
    voices: list[Voice],
    noises: list[np.ndarray],
    rooms: list[np.ndarray],
    frontend: Model,
    recipe: Recipe,
    checkpoint: Path,
    ask_teacher: Callable[[], np.ndarray] | None,
    spec: FrontendSpec,
) -> Embedder:
    torch.manual_seed(recipe.seed)
    channels = Channels(recipe.crop_samples, noises, rooms, np.random.default_rng(recipe.seed), recipe.harshness)
    batches = Batches(voices, frontend, spec, channels, recipe.speeds, recipe.pitch_spread)
    objective = Objective(recipe, len(voices), len(batches.words))
    optimisers = _optimisers(objective, recipe)
    parts: list[nn.Module | torch.optim.Optimizer] = [objective, *optimisers]
    run, first_step = f"{recipe}, {spec}, {len(voices)} speakers, teacher {bool(ask_teacher)}", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["run"] != run:
            raise UsageError(f"{checkpoint} is from a run with other settings or data; delete it to start afresh")
        first_step, objective.teacher = saved["step"], saved["teacher"]
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)
    elif ask_teacher:
        objective.teacher = torch.from_numpy(ask_teacher())

    with Progress() as progress:
        task = progress.add_task("Training the embedder", total=recipe.steps, completed=first_step)
        losses = []
        for step in range(first_step, recipe.steps):
            done = step / recipe.steps
            batch = batches.draw(recipe.batch, np.random.default_rng([recipe.seed, step]))
            speaker_loss, word_loss, teacher_loss = objective(batch, done)
            (speaker_loss + recipe.word_loss * word_loss + recipe.teacher_loss * teacher_loss).backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * min((step + 1) / 60, 1, (1 - done) / 0.7)
                optimiser.step()
                optimiser.zero_grad()
            losses.append((speaker_loss.item(), word_loss.item(), teacher_loss.item()))
            progress.advance(task)
            if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
                partial = checkpoint.with_suffix(".partial")
                states = [part.state_dict() for part in parts]
                torch.save({"run": run, "step": step + 1, "teacher": objective.teacher, "states": states}, partial)
                partial.replace(checkpoint)
                progress.console.print(
                    "step {}: speaker loss {:.3f}, word loss {:.3f}, teacher loss {:.3f}".format(
                        step + 1, *np.mean(losses, 0)
                    )
                )
                losses = []
    return objective.embedder.eval()
