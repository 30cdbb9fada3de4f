"""From a corpus to a calibrated model file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError
from edge_spkr.evaluation.corpus import Clip, find_clips
from edge_spkr.evaluation.speaker_trials import MOST_SPEAKERS, lay_out
from edge_spkr.evaluation.trials import TrialSet, is_trial_folder

from ..calibration import table as calibration
from ..corpus.channels import Channels
from ..corpus.voices import load_sounds, load_voices, plain_frontend
from ..frontend.tables import RATE, FrontendSpec
from . import assembly
from .batches import Batches
from .loop import Recipe, train_embedder
from .quantise import embedder_sections
from .teacher import teacher_embeddings
from .word_head import fit_word_head

EPOCHS = 45
HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Job:
    corpus: Path
    checkpoint: Path
    trial_folders: Sequence[Path] = ()
    noise: Path | None = None
    rooms: Path | None = None
    spec: FrontendSpec = FrontendSpec()  # noqa: RUF009
    steps: int | None = None
    seed: int = 0
    teacher: bool = False


def trial_sets(folders: Sequence[Path]) -> list[TrialSet]:
    """Each is a trial folder, or holds some."""
    found: list[TrialSet] = []
    for folder in folders:
        inner = [each for each in sorted(folder.iterdir()) if is_trial_folder(each)] if folder.is_dir() else []
        found += map(TrialSet.read, [folder] if is_trial_folder(folder) or not inner else inner)
    return found


def _hold_out(clips: list[Clip], seed: int) -> tuple[list[Clip], TrialSet]:
    """Thresholds must come from speakers new to the model; those with the most audio make the best trials."""
    sizes: dict[str, int] = {}
    for clip in clips:
        sizes[clip.speaker] = sizes.get(clip.speaker, 0) + clip.file.stat().st_size
    if len(sizes) < 4:
        raise UsageError("training needs four speakers or more, as some are held out to set the thresholds")
    count = int(np.clip(len(sizes) * HELD_OUT_SHARE, 2, MOST_SPEAKERS // 2))
    ample = sorted(sizes, key=lambda speaker: (-sizes[speaker], speaker))[: 2 * count]
    held = set(np.random.default_rng(seed).choice(ample, count, replace=False))
    trials = lay_out(
        "the held-out speakers", [clip for clip in clips if clip.speaker in held], plain_frontend(), "free"
    )
    return [clip for clip in clips if clip.speaker not in held], trials


def train(job: Job, say: Callable[[str], None]) -> tuple[Model, calibration.Measurements]:
    clips, folders = find_clips(job.corpus), trial_sets(job.trial_folders)
    is_set_out = (job.corpus / "speech").is_dir()  # speech/, noise/ and rooms/ side by side
    noises = load_sounds(job.noise or job.corpus / "noise") if job.noise or is_set_out else []
    rooms = load_sounds(job.rooms or job.corpus / "rooms") if job.rooms or is_set_out else []
    if not folders:
        clips, held_out = _hold_out(clips, job.seed)
        folders = [held_out]
    voices = load_voices(clips)
    seconds = sum(voice.seconds for voice in voices)
    say(f"{len(voices):,} speakers, {seconds / 3600:.2f} hours, {len(noises)} noises, {len(rooms)} measured rooms")

    say("Training the codebook, the GMMs and the SVM cohort")
    sections, background = assembly.train_background(job.spec, voices, noises, rooms, job.seed)
    frontend = assembly.frontend_model(sections)
    recipe = Recipe(job.steps or max(round(EPOCHS * seconds * RATE / Recipe.batch / Recipe.crop_samples), 20), job.seed)
    teacher = (lambda: teacher_embeddings(voices, recipe.speeds)) if job.teacher else None
    embedder = train_embedder(voices, noises, rooms, frontend, recipe, job.checkpoint, teacher, job.spec)

    say("Fitting the word features, and converting to int8")
    fit_word_head(embedder, voices, noises, rooms, frontend, job.seed)
    rng = np.random.default_rng([job.seed, 4])
    channels = Channels(recipe.crop_samples, noises, rooms, rng, recipe.harshness, variety=100)
    typical = Batches(voices, frontend, job.spec, channels, (1.0,), 0.0).draw(128, rng).inputs
    sections |= background.sections() | embedder_sections(embedder, typical)
    model = assembly.with_cohort(sections, voices, noises, rooms, job.seed)

    measured = calibration.measure(model, folders, noises)
    return model.with_sections({"calb": calibration.fit_table(measured).tobytes()}), measured
