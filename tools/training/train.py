"""From a corpus to a calibrated model file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

from edge_spkr.core import container
from edge_spkr.core.calibration_table import cohort_section
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError
from edge_spkr.evaluation.corpus import Clip, audio_files, find_clips
from edge_spkr.evaluation.speaker_trials import MOST_SPEAKERS, lay_out
from edge_spkr.evaluation.trials import TrialSet, is_trial_folder

from ..calibration import table
from ..calibration.backgrounds import Recordings
from ..calibration.cohort import with_cohort_and_probes
from ..calibration.gathering import Gathered
from ..corpus.voices import Voice, load_sounds, load_voices, long_talk, plain_frontend
from ..frontend.tables import RATE, FrontendSpec
from . import assembly
from .batches import GROUP_CROPS, SETTLING_STEPS, Batches, Schedule
from .card import commit, describe_data, with_card
from .loop import Recipe, train_embedder
from .network import EMBEDDING, Embedder
from .personas import CROP_SAMPLES, Personas
from .quantise import embedder_sections
from .teacher import Teacher
from .weights import load_embedder, read_weights
from .word_head import fit_word_head

EPOCHS = 60
TYPICAL_BATCHES = 14  # to find the ranges of the layers, and the mean voice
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
    teacher: Path | None = None
    unlabelled: Sequence[Path] = ()
    places: int = 2
    network: str | None = None  # that of `start`, or else small
    start: Path | None = None
    batch: int = Schedule.groups * GROUP_CROPS
    device: str = "cpu"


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


def load_recordings(
    corpus: Path, voices: list[Voice], noise: Path | None = None, rooms: Path | None = None
) -> Recordings:
    is_set_out = (corpus / "speech").is_dir()  # speech/, noise/ and rooms/ side by side
    noises, responses = (
        load_sounds(folder or corpus / name) if folder or is_set_out else []
        for folder, name in ((noise, "noise"), (rooms, "rooms"))
    )
    return Recordings(noises, responses, long_talk(voices))


def unlabelled_voices(folders: Sequence[Path]) -> list[Voice]:
    for folder in folders:
        if not audio_files(folder):
            raise UsageError(f"there is no audio in {folder}")
    return load_voices([Clip(file, "") for folder in folders for file in audio_files(folder)]) if folders else []


def typical_input(
    voices: list[Voice], recordings: Recordings, frontend: Model, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Crops as late in training, and the frames of them that are pooled."""
    batches = Batches(Personas(voices, frontend, None), recordings, frontend, Schedule(seed=seed))
    drawn = list(batches.stream(range(SETTLING_STEPS, SETTLING_STEPS + TYPICAL_BATCHES), torch.get_num_threads()))
    return np.concatenate([each.inputs for each in drawn]), np.concatenate([each.pooled for each in drawn])


def rounded(embedder: Embedder, base: Model, voices: list[Voice], recordings: Recordings, seed: int) -> Model:
    """The front end and the classical matchers of `base`, with this network in int8. It has no thresholds yet."""
    fit_word_head(embedder, [voice for voice in voices if voice.name], recordings, base, seed)
    sections = {tag: bytes(content) for tag, content in base.sections.items() if tag.isupper() or tag == "tune"}
    sections |= embedder_sections(embedder, *typical_input(voices, recordings, base, seed))
    # The core makes the cohort itself, under a stand-in that enrolment does not use.
    return Model(container.pack({**sections, "coho": cohort_section(np.eye(2, EMBEDDING))}))


def _network_of(job: Job) -> str:
    if not job.start:
        return job.network or "small"
    shape = read_weights(job.start)["shape"]
    if job.network not in (None, shape):
        raise UsageError(f"{job.start} holds a {shape} network, not a {job.network} one")
    return shape


def _check(job: Job) -> None:
    if job.unlabelled and not job.teacher:
        raise UsageError("unlabelled speech is of use only with --teacher")
    if job.batch < GROUP_CROPS or job.batch % GROUP_CROPS:
        raise UsageError(f"--batch must be a multiple of {GROUP_CROPS}, as that many crops share a place")
    if job.device == "cuda" and not torch.cuda.is_available():
        raise UsageError("torch finds no GPU here; leave out --device, or install a build of torch with CUDA")
    if job.start and job.start.resolve() == job.checkpoint.resolve():
        raise UsageError("--checkpoint would overwrite the weights of --start; name another file")


def train(job: Job, say: Callable[[str], None]) -> tuple[Model, list[Gathered]]:
    _check(job)
    network = _network_of(job)
    teacher = Teacher(job.teacher, job.device) if job.teacher else None
    clips, folders = find_clips(job.corpus), trial_sets(job.trial_folders)
    if not folders:
        clips, held_out = _hold_out(clips, job.seed)
        folders = [held_out]
    voices = load_voices(clips)
    everyone = voices + unlabelled_voices(job.unlabelled)
    recordings = load_recordings(job.corpus, voices, job.noise, job.rooms)
    data = describe_data(everyone, recordings)
    say(data)

    say("Training the codebook, the GMMs and the SVM cohort")
    sections, background = assembly.train_background(job.spec, voices, recordings, job.seed)
    frontend = assembly.frontend_model(sections)
    samples = sum(voice.seconds for voice in everyone) * RATE
    steps = job.steps or max(round(EPOCHS * samples / (job.batch * CROP_SAMPLES)), 20)
    recipe = Recipe(steps, job.seed, network, job.start, job.batch // GROUP_CROPS, job.device)
    train_embedder(everyone, recordings, frontend, teacher, recipe, job.checkpoint)

    say("Fitting the word features, converting to int8, and making the cohort")
    base = assembly.frontend_model(sections | background.sections())
    model = rounded(load_embedder(job.checkpoint), base, everyone, recordings, job.seed)
    card = {
        "network": network,
        "data": f"{job.corpus.resolve().name}: {data}",
        "teacher": job.teacher and job.teacher.name,
        "start": job.start and job.start.name,
        "steps": read_weights(job.checkpoint)["steps"],
        "batch": job.batch,
        "seed": job.seed,
        "commit": commit(),
        "front_end": asdict(job.spec),
    }
    model = with_card(model, card)
    model = with_cohort_and_probes(model, voices, recordings, job.seed)

    (measured,) = table.measure([model], folders, recordings, job.places)
    return model.with_sections({"calb": table.fit_table(model, measured).tobytes()}), measured
