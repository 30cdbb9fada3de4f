"""Trains the embedder, on a CPU or a GPU. A run is fixed by its seed, and resumes from its checkpoint, with more steps
if asked."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor

from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

from ..calibration.backgrounds import Recordings
from ..corpus.voices import Voice, to_pcm
from .batches import Batch, Batches, Schedule
from .hearing import embed
from .muon import Muon
from .network import SHAPES, Embedder
from .objective import LossWeights, Objective
from .personas import Personas, speech_shares
from .teacher import Teacher
from .weights import load_embedder, read_weights

CHECKPOINT_STEPS = 250
WARM_UP_STEPS, DECAYING_SHARE = 60, 0.6
LONG_RUN_STEPS = 2000  # worth compiling
FIRST_SHARE_OF_OTHER_LOSSES = 0.35
LATE_SHARE = 0.7  # the group loss pulls away from the teacher, so it waits until the teacher is learned
MOST_PRINCIPAL_PERSONAS = 800
WITHOUT_A_TEACHER = {"speaker": 0.08}
LEARNING_RATES = {"small": 0.008, "large": 0.005}
GOING_ON_SHARE = 0.05  # of the learning rate, from trained weights


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    network: str = "small"  # a key of SHAPES
    start: Path | None = None  # float weights of that shape, in place of random ones
    groups: int = Schedule.groups
    device: str = "cpu"
    weight_decay: float = 0.04
    losses: LossWeights = field(default_factory=LossWeights)

    @property
    def learning_rate(self) -> float:
        return LEARNING_RATES[self.network] * (GOING_ON_SHARE if self.start else 1)


def _aim_teacher(teacher: Teacher, voices: list[Voice], frontend: Model, recipe: Recipe) -> None:
    """Trained weights have an embedding space already, so the teacher's is turned to fit it."""
    personas, rng = Personas(voices, frontend, None), np.random.default_rng([recipe.seed, 13])
    student = load_embedder(recipe.start) if recipe.start else None
    hidden, learned = [], []
    for _ in range(int(np.clip(2 * recipe.steps, 40, MOST_PRINCIPAL_PERSONAS))):
        persona = personas.make(rng)
        hidden.append(teacher.hidden(persona.dithered(rng), speech_shares(persona.is_speech))[0])
        if student:
            learned += [embed(student, [analyse(frontend, to_pcm(crop))]) for crop in persona.dithered(rng)]
    teacher.aim(torch.cat(hidden)[:, 0], np.array(learned) if student else None)


class Trainer:
    """The objective and its optimisers, on the recipe's device."""

    def __init__(self, recipe: Recipe, classes: int, words: int, has_teacher: bool) -> None:
        torch.manual_seed(recipe.seed)
        self._recipe = recipe
        self.objective = Objective(Embedder(SHAPES[recipe.network]), classes, words)
        earlier_steps = 0
        if recipe.start:
            saved = read_weights(recipe.start)
            self.objective.start_from(saved["state"])
            earlier_steps = saved["steps"]
        self.schedule = Schedule(recipe.groups, recipe.seed, earlier_steps, round(recipe.steps * LATE_SHARE))
        self.objective.to(recipe.device)
        self._measure = torch.compile(self.objective) if recipe.steps >= LONG_RUN_STEPS else self.objective
        self._weights = asdict(recipe.losses if has_teacher else replace(recipe.losses, **WITHOUT_A_TEACHER))
        self._optimisers = self._make_optimisers()
        self._run = f"{replace(recipe, steps=0, device='')}, {classes} classes, teacher {has_teacher}"

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        """Muon for the layers' matrices, which learn in far fewer steps that way, and AdamW for the rest."""
        embedder, rate = self.objective.embedder, self._recipe.learning_rate
        matrices: list[Tensor] = [p for p in embedder.blocks.parameters() if p.ndim == 2 and p.shape[1] > 64]
        matrices.append(embedder.projection.weight)
        rest = [p for p in self.objective.parameters() if all(p is not q for q in matrices)]
        return [Muon(matrices, rate, self._recipe.weight_decay), torch.optim.AdamW(rest, rate, weight_decay=0.02)]

    def step(self, step: int, batch: Batch) -> dict[str, Tensor]:
        """Returns the losses."""
        recipe, settled = self._recipe, self.schedule.settled(step)
        pace = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / recipe.steps) / DECAYING_SHARE)
        given = {name: rows for name, rows in batch._asdict().items() if rows is not None}
        tensors = {name: torch.from_numpy(rows).to(recipe.device) for name, rows in given.items()}
        if "centre" in tensors:
            self.objective.meet_speakers(tensors["speaker_class"], tensors["centre"])
        losses, centre = self._measure(tensors, torch.tensor(settled, device=recipe.device))
        losses["group"] = losses["group"] * (step >= self.schedule.late_step)
        others = sum(self._weights[name] * loss for name, loss in losses.items() if name != "shares")
        share = FIRST_SHARE_OF_OTHER_LOSSES + (1 - FIRST_SHARE_OF_OTHER_LOSSES) * settled
        (self._weights["shares"] * losses.get("shares", 0) + share * others).backward()
        self.objective.embedder.centre.lerp_(centre, 0.02 * pace)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * pace
            optimiser.step()
            optimiser.zero_grad()
        return losses

    def save(self, checkpoint: Path, steps_done: int) -> None:
        saved = {
            "shape": self._recipe.network,
            "steps": self.schedule.earlier_steps + steps_done,
            "state": self.objective.state_dict(),
            "run": self._run,
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        partial = checkpoint.with_suffix(".partial")
        torch.save(saved, partial)
        partial.replace(checkpoint)

    def resume(self, checkpoint: Path) -> int:
        """Returns the steps done."""
        try:
            saved = read_weights(checkpoint)
        except UsageError:
            saved = {}
        if saved.get("run") != self._run:
            raise UsageError(f"{checkpoint} is not from a run with these settings and data; delete it, or name another")
        self.objective.load_state_dict(saved["state"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        return saved["steps"] - self.schedule.earlier_steps


def train_embedder(
    voices: list[Voice],
    recordings: Recordings,
    frontend: Model,
    teacher: Teacher | None,
    recipe: Recipe,
    checkpoint: Path,
) -> None:
    """Leaves the trained weights in the checkpoint."""
    personas = Personas(voices, frontend, teacher)
    trainer = Trainer(recipe, personas.classes, len(personas.words), bool(teacher))
    steps = range(trainer.resume(checkpoint) if checkpoint.exists() else 0, recipe.steps)
    if not steps:
        return
    if teacher:
        _aim_teacher(teacher, voices, frontend, recipe)
    batches = Batches(personas, recordings, frontend, trainer.schedule).stream(steps, torch.get_num_threads())
    with Progress() as progress, closing(batches):
        task = progress.add_task("Training the embedder", total=recipe.steps, completed=steps.start)
        totals: Counter[str] = Counter()
        for step, batch in zip(steps, batches, strict=True):
            losses = trainer.step(step, batch)
            totals.update({"steps": 1, **{name: loss.item() for name, loss in losses.items()}})
            progress.advance(task)
            if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
                trainer.save(checkpoint, step + 1)
                means = ", ".join(f"{name} {totals[name] / totals['steps']:.4f}" for name in losses)
                progress.console.print(f"step {step + 1}: {means}", soft_wrap=True)
                totals.clear()
