"""Trains the embedder on a CPU. A run is fixed by its seed, and resumes from its checkpoint, with more steps if
asked."""

from __future__ import annotations

import zipfile
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn
from torch.utils.data import DataLoader

from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

from ..calibration.backgrounds import Recordings
from ..corpus.voices import Voice
from .batches import SETTLING_STEPS, Batches
from .muon import Muon
from .network import SHAPES, Embedder, Shape
from .objective import LossWeights, Objective
from .personas import Personas
from .teacher import Teacher

CHECKPOINT_STEPS = 250
WARM_UP_STEPS, DECAYING_SHARE = 60, 0.6
LONG_RUN_STEPS = 500  # worth compiling, and a second process to make the batches
FIRST_SHARE_OF_OTHER_LOSSES = 0.35
LATE_SHARE = 0.7  # the group loss pulls away from the teacher, so it waits until the teacher is learned
MOST_PRINCIPAL_PERSONAS = 400
WITHOUT_A_TEACHER = {"speaker": 0.08}


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    learning_rate: float = 0.008
    weight_decay: float = 0.04
    shape: Shape = SHAPES["small"]
    losses: LossWeights = field(default_factory=LossWeights)


def _optimisers(objective: Objective, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for the layers' matrices, which learn in far fewer steps that way, and AdamW for the rest."""
    matrices: list[Tensor] = [p for p in objective.embedder.blocks.parameters() if p.ndim == 2 and p.shape[1] > 64]
    matrices.append(objective.embedder.projection.weight)
    rest = [p for p in objective.parameters() if all(p is not q for q in matrices)]
    return [
        Muon(matrices, recipe.learning_rate, recipe.weight_decay),
        torch.optim.AdamW(rest, recipe.learning_rate, weight_decay=0.02, fused=True),
    ]


def _fit_teacher(teacher: Teacher, personas: Personas, recipe: Recipe) -> None:
    rng = np.random.default_rng([recipe.seed, 13])
    sample = [personas.make(rng).embeddings for _ in range(int(np.clip(recipe.steps, 40, MOST_PRINCIPAL_PERSONAS)))]
    teacher.reduce_to_principal_directions(np.concatenate([each for each in sample if each is not None]))


def train_embedder(
    voices: list[Voice],
    recordings: Recordings,
    frontend: Model,
    teacher: Teacher | None,
    recipe: Recipe,
    checkpoint: Path,
) -> Embedder:
    torch.manual_seed(recipe.seed)
    personas = Personas(voices, frontend, teacher)
    late_step = round(recipe.steps * LATE_SHARE)
    batches = Batches(personas, recordings, frontend, recipe.seed, late_step)
    objective = Objective(Embedder(recipe.shape), personas.classes, len(personas.words))
    optimisers = _optimisers(objective, recipe)
    parts: list[nn.Module | torch.optim.Optimizer] = [objective, *optimisers]
    run, first_step = f"{replace(recipe, steps=0)}, {len(voices)} speakers, teacher {bool(teacher)}", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint) if zipfile.is_zipfile(checkpoint) else {}
        if saved.get("run") != run:
            raise UsageError(f"{checkpoint} is not from a run with these settings and data; delete it, or name another")
        first_step = saved["step"]
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)
    if teacher:
        _fit_teacher(teacher, personas, recipe)
    weights = asdict(recipe.losses if teacher else replace(recipe.losses, **WITHOUT_A_TEACHER))
    is_long = recipe.steps >= LONG_RUN_STEPS
    measure = torch.compile(objective) if is_long else objective
    steps = range(first_step, recipe.steps)
    workers = {"num_workers": 1, "prefetch_factor": 40, "multiprocessing_context": "fork"} if is_long else {}
    loader = DataLoader(batches, None, sampler=steps, **workers)  # type: ignore[arg-type,var-annotated]

    with Progress() as progress:
        task = progress.add_task("Training the embedder", total=recipe.steps, completed=first_step)
        totals: Counter[str] = Counter()
        for step, batch in zip(steps, loader, strict=True):
            settled = min(step / SETTLING_STEPS, 1.0)
            pace = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / recipe.steps) / DECAYING_SHARE)
            losses, centre = measure(batch, torch.tensor(settled))
            losses["group"] = losses["group"] * (step >= late_step)
            others = sum(weights[name] * loss for name, loss in losses.items() if name != "shares")
            share = FIRST_SHARE_OF_OTHER_LOSSES + (1 - FIRST_SHARE_OF_OTHER_LOSSES) * settled
            (weights["shares"] * losses.get("shares", 0) + share * others).backward()
            objective.embedder.centre.lerp_(centre, 0.02 * pace)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * pace
                optimiser.step()
                optimiser.zero_grad()
            totals.update({"steps": 1, **{name: loss.item() for name, loss in losses.items()}})
            progress.advance(task)
            if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
                partial = checkpoint.with_suffix(".partial")
                torch.save({"run": run, "step": step + 1, "states": [part.state_dict() for part in parts]}, partial)
                partial.replace(checkpoint)
                means = ", ".join(f"{name} {totals[name] / totals['steps']:.4f}" for name in losses)
                progress.console.print(f"step {step + 1}: {means}", soft_wrap=True)
                totals.clear()
    return objective.embedder.eval()
