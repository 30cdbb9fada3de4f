"""Lays the packed speech out as a training corpus and trial folders. The same pack always gives the same bytes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from edge_spkr.errors import UsageError

from . import trial_folders as trials
from .sites import Doorway
from .trial_folders import Clip, TrialWriter
from .work import Work, grouped, read_sound, read_sounds, read_tsv, write_sound, write_tsv

# Each folder's corpus and layout, and whether it is also heard in the doorway.
DEV_FOLDERS = {
    "free": ("librispeech", trials.free_speech, True),
    "sentence": ("cremad", trials.sentence, False),
    "pin": ("arabic", trials.pin, True),
    "pin-near": ("arabic", trials.pin_near, False),
    "challenge": ("arabic", trials.challenge, True),
    "challenge-narrowband": ("fsdd", trials.challenge, False),
}


def packed_clips(packed: Path, split: str, corpus: str | None = None) -> Iterator[Clip]:
    opened = ""
    for row in read_tsv(packed / "clips.tsv"):
        if row["split"] != split or corpus not in (None, row["corpus"]):
            continue
        if row["file"] != opened:
            opened, audio = row["file"], read_sound(packed / row["file"])
        samples = audio[int(row["start"]) :][: int(row["samples"])]
        yield Clip(row["corpus"], row["speaker"], row["sex"], row["session"], row["text"], samples)


def lay_out_training(work: Work) -> None:
    out, rows = work.data / "train", []
    for n, clip in enumerate(packed_clips(work.packed, "train")):
        speaker = f"{clip.corpus}-{clip.speaker}"
        file = f"speech/{speaker}/{n:05d}.wav"
        rows.append((file, speaker, clip.sex, clip.session, clip.text))
        write_sound(out / file, clip.audio)
    write_tsv(out / "clips.tsv", ["file", "speaker", "sex", "session", "text"], rows)
    for n, clip in enumerate(packed_clips(work.packed, "unlabelled")):
        write_sound(work.data / "unlabelled" / clip.corpus / f"{n:05d}.wav", clip.audio)
    for kind in ("noise", "rooms"):
        for path in sorted((work.packed / kind / "train").iterdir()):
            write_sound(out / kind / f"{path.stem}.wav", read_sound(path))


def lay_out_dev(work: Work) -> None:
    doorway = Doorway(read_sounds(work.packed / "rooms/dev")[0], read_sounds(work.packed / "noise/dev"))
    corpora = grouped(packed_clips(work.packed, "dev"), lambda clip: clip.corpus)
    for name, (corpus, lay_out, has_doorway) in DEV_FOLDERS.items():
        if corpus in corpora:
            lay_out(corpora[corpus], TrialWriter(work.data / "dev" / name))
        if corpus in corpora and has_doorway:
            lay_out(corpora[corpus], TrialWriter(work.data / "dev" / f"{name}-doorway", doorway))


def lay_out_spare(work: Work) -> None:
    fluent = (clip for clip in packed_clips(work.packed, "spare") if clip.corpus != "commands")
    folders = grouped(fluent, lambda clip: "free-counting" if clip.corpus == "coswara" else "free-others")
    for name, clips in folders.items():
        trials.spare_speakers(clips, TrialWriter(work.data / "spare" / name))


def run(work: Work) -> None:
    if not (work.packed / "clips.tsv").is_file():
        raise UsageError(f"{work.packed} holds no packed speech: run stage 2 first, or give --packed")
    lay_out_training(work)
    lay_out_dev(work)
    lay_out_spare(work)
