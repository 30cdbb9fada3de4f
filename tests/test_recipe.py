"""The recipe on a mock of the public corpora: synthetic speech, in archives with file names like the real ones."""

import importlib
import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge_spkr.attempt import Scoring
from edge_spkr.errors import UsageError
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr.evaluation.trials import Take, Trial, TrialSet
from recipe import stage1_fetch, stage2_cut, stage3_lay_out, stage7_tables
from recipe.corpora import CORPORA, Corpus
from recipe.tables.folds import among
from recipe.tables.verifying import as_fitted
from recipe.work import HERE, Work, grouped, read_sound, read_tsv, write_tsv
from support.needs import need_module
from support.speech import MODEL, RATE, hiss, synthetic, write_wav

DIGIT_NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
WORD = synthetic("owner-digit-7")[: RATE // 4]


def marked(level, seconds):
    """A clip that its level gives away."""
    return np.full(round(seconds * RATE), level, np.float32)


def publish(folder):
    """Returns the corpora, with local addresses."""
    files = {
        "commands/yes/00176480_nohash_0.wav": np.concatenate([np.zeros(RATE // 2), WORD, np.zeros(RATE // 4)]),
        "commands/_background_noise_/running_tap.wav": hiss(1, 0.1),
        "librispeech/LibriSpeech/train-clean-100/103/1240/103-1240-0000.flac": marked(0.1, 2),
        "librispeech/LibriSpeech/train-clean-100/103/1240/103-1240-0001.flac": marked(0.2, 1),
        "librispeech/LibriSpeech/train-clean-100/1183/124566/1183-124566-0000.flac": marked(0.3, 1.5),
        "librispeech/LibriSpeech/dev-clean/1272/128104/1272-128104-0000.flac": marked(0.4, 1),
        "librispeech/LibriSpeech/dev-clean/1272/128104/1272-128104-0001.flac": marked(0.5, 1),
        "an4/an4/wav/an4_clstk/fash/an251-fash-b.sph": marked(0.1, 1),
        "an4/an4/wav/an4_clstk/mblb/an131-mblb-b.sph": marked(0.2, 1),
        "esc/ESC-50/audio/5-181766-A-10.wav": hiss(1, 0.1),
        "mit-rooms/Audio/h052_Office_Lobby_1txts.wav": np.pad([0.9, 0, 0.3], 900),
    }
    for speaker in (2, 4):
        for round_ in range(1, 5):
            for name in [*DIGIT_NAMES, "stop"]:
                files[f"arabic/asc/dataset/{name}/{speaker:08d}_NO_{round_:02d}.wav"] = WORD
    for name, samples in files.items():
        write_wav(folder / name, samples, format="NIST" if name.endswith(".sph") else None)
    (folder / "an4/an4/an4_train.transcription").write_text("<s> YES </s> (an251-fash-b)\nGO TWO (an131-mblb-b)\n")
    archives = {
        path.name: shutil.make_archive(path, "zip" if path.name == "mit-rooms" else "gztar", path)
        for path in list(folder.iterdir())
    }
    return {name: replace(CORPORA[name], archives=(f"file://{archive}",)) for name, archive in archives.items()}


def write_lists(folder):
    clips = [
        ["train", "commands", "00176480", "", "", "yes", len(WORD)],
        ["train", "librispeech", "103", "f", "1240", "", RATE],
        ["spare", "librispeech", "1183", "f", "124566", "", 0],
        ["dev", "librispeech", "1272", "m", "128104", "", 3 * RATE // 2],
        ["unlabelled", "librispeech", "", "", "", "", 3 * RATE // 2],
        ["train", "an4", "07dad4", "m", "", "go two", RATE],
        ["dev", "cremad", "1002", "f", "NEU", "DFA", RATE],
    ]
    clips[2][4] = "1"  # a chapter that the mock lacks, which leaves this speaker's file unused
    digits = [(speaker, f"{n:02d}", digit) for speaker in ("a02", "a04") for n in range(1, 5) for digit in range(10)]
    clips += [["dev", "arabic", speaker, "", session, digit, len(WORD)] for speaker, session, digit in digits]
    write_tsv(folder / "clips.tsv", [*stage2_cut.LABELS, "samples"], clips)
    real = {row["name"]: row for row in read_tsv(HERE / "lists" / "sounds.tsv")}
    sounds = [real[name] for name in ("noise/train/running-tap", "noise/dev/rain", "rooms/dev/office-lobby")]
    sounds.append(sounds[-1] | {"name": "rooms/train/office"})
    write_tsv(folder / "sounds.tsv", sounds[0], [row.values() for row in sounds])


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    work = Work(folder / "work", folder / "packed", folder / "data", lists=folder / "lists")
    write_lists(work.lists)
    stage1_fetch.run(work, publish(folder / "published"))
    stage2_cut.run(work)
    stage3_lay_out.run(work)
    return work


def clip(work, split, corpus):
    return next(each.audio for each in stage3_lay_out.packed_clips(work.packed, split) if each.corpus == corpus)


def test_a_word_is_cut_out_of_its_silence(work):
    assert np.allclose(clip(work, "train", "commands"), WORD, atol=1e-3)


def test_a_row_gets_the_file_of_its_length_or_several_joined(work):
    assert np.allclose(clip(work, "train", "librispeech"), marked(0.2, 1), atol=1e-3)
    assert np.allclose(clip(work, "dev", "librispeech"), np.append(marked(0.4, 1), marked(0.5, 0.5)), atol=1e-3)


def test_unlabelled_speech_is_never_of_a_speaker_in_the_trials(work):
    assert np.allclose(clip(work, "unlabelled", "librispeech"), marked(0.1, 1.5), atol=1e-3)


def test_a_renamed_speaker_is_found_by_their_words(work):
    assert np.allclose(clip(work, "train", "an4"), marked(0.2, 1), atol=1e-3)


def test_the_toolchain_reads_what_is_laid_out(work):
    speakers = {each.speaker for each in find_clips(work.data / "train")}
    assert speakers == {"commands-00176480", "librispeech-103", "an4-07dad4"}
    folders = {name: TrialSet.read(work.data / "dev" / name) for name in ("pin", "challenge-doorway")}
    assert [(each.mode, len(each.takes)) for each in folders.values()] == [("phrase", 10), ("challenge", 2)]
    assert all(path.is_file() for each in folders.values() for path in each.files())
    assert read_sound(work.packed / "rooms/dev/office-lobby.flac").argmax() == 16
    assert not (work.data / "dev" / "sentence").exists()  # its corpus was never fetched


def test_a_broken_download_leaves_nothing_and_the_others_go_on(tmp_path):
    work = Work(tmp_path, tmp_path, tmp_path)
    write_wav(tmp_path / "corpus" / "a.wav", hiss(1, 0.1))
    whole = tmp_path / shutil.make_archive(tmp_path / "whole", "gztar", tmp_path / "corpus")
    (tmp_path / "short.tar.gz").write_bytes(whole.read_bytes()[:9000])
    corpora = {name: Corpus(((tmp_path / f"{name}.tar.gz").as_uri(),)) for name in ("short", "absent", "whole")}
    with pytest.raises(UsageError, match=r"cannot fetch short .* absent "):
        stage1_fetch.run(work, corpora)
    assert [path.name for path in work.downloads.iterdir()] == ["whole"]


def test_the_lists_keep_trial_speakers_out_of_training_and_name_known_corpora():
    clips, sounds = (read_tsv(HERE / "lists" / name) for name in ("clips.tsv", "sounds.tsv"))
    people = grouped((row for row in clips if row["speaker"]), lambda row: (row["corpus"], row["speaker"]))
    assert all(len({row["split"] for row in rows}) == 1 for rows in people.values())
    assert {row["corpus"] for row in clips + sounds} | {"teacher"} == set(CORPORA)


def test_every_table_is_a_function_with_a_title():
    need_module("torch")
    for name, module in stage7_tables.TABLES.items():
        assert getattr(importlib.import_module(f"recipe.tables.{module}"), name).__doc__


def test_a_tally_counts_tries_visits_and_refused_enrolments(tmp_path):
    """One profile cannot be enrolled, so half of the owner's tries are refused."""
    for name in ("owner-take-1", "owner-take-2", "owner-take-3", "owner-attempt", "stranger-attempt"):
        write_wav(tmp_path / f"{name}.wav", synthetic(name))
    write_wav(tmp_path / "hiss.wav", hiss(3))
    takes = {"owner": [Take(f"owner-take-{n}.wav") for n in (1, 2, 3)], "mute": [Take("hiss.wav")]}
    listed = [Trial(name, f"{kind}-attempt.wav", "", kind) for name in takes for kind in ("owner", "stranger")] * 3
    tally = as_fitted(TrialSet("mock", tmp_path, takes, listed), Scoring(MODEL), "free")
    twice = tally + tally
    assert (twice.refused(), twice.opens("owner", 0), twice.counts["visits", "stranger"]) == ("50%", "50%", 12)
    assert (twice.opens("stranger", 0), twice.equal_error_rate()) == ("0%", "0.00%")


def test_a_fold_keeps_only_trials_between_its_own_speakers(work):
    half = among(TrialSet.read(work.data / "dev" / "pin"), {"a02"})
    assert len(half.takes) == 5 and {trial.kind for trial in half.trials} == {"owner", "wrong-phrase"}
