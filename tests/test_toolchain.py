import subprocess

import numpy as np
import pytest

from edge_spkr.core.layers import unpack_network
from edge_spkr.core.model import Model
from edge_spkr.core.shipped import DEFAULT_MODEL
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr_tools.export.files import lean
from support import speech
from support.needs import need_module, need_program
from support.speech import MODEL, ROOT, as_pcm, enrol_synthetic, synthetic, write_wav


def test_corpus_layouts(tmp_path):
    files = [
        "plain/ann/a.WAV",
        "plain/bo/x/b.flac",
        "plain/bo/._b.flac",
        "ls/dev/19/7/19-7-0.flac",
        "ls/dev/26/9/26-9-0.flac",
    ]
    for file in files:
        write_wav(tmp_path / file, np.zeros(9))
    (tmp_path / "list.csv").write_text("\ufeffSpeaker;File\r\n007;plain\\ann\\a.WAV\r\n;\r\nbo;plain/bo/x/b.flac\r\n")
    found = {source: find_clips(tmp_path / source) for source in ("plain", "ls", "list.csv")}
    assert [[clip.speaker for clip in clips] for clips in found.values()] == [
        ["ann", "bo"],
        ["19", "26"],
        ["007", "bo"],
    ]
    assert [clip.file for clip in found["list.csv"]] == [clip.file for clip in found["plain"]]


@pytest.fixture
def small_samples(monkeypatch):
    """Of the crops that rounding and the word head are fitted on."""
    need_module("torch")
    monkeypatch.setattr("edge_spkr_tools.training.train.TYPICAL_BATCHES", 1)
    monkeypatch.setattr("edge_spkr_tools.training.word_head.PLACES", 12)


def test_training_resumes_to_the_same_model_and_the_core_runs_it(tool, command, tmp_path, monkeypatch, small_samples):
    from edge_spkr_tools.training import loop as training

    for number in range(8):
        write_wav(tmp_path / "corpus" / str(number) / "a.flac", np.concatenate(speech.reader(number)[:4]))
    arguments = [
        "train",
        tmp_path / "corpus",
        "--teacher",
        speech.teacher("sv_tdnn_tiny_6s.espdl"),
        "--unlabelled",
        speech.CLIPS,
        "--places",
        1,
        "--steps",
        6,
        "--batch",
        16,
        "--threads",
        1,
        "--features",
        "bfcc",
        "--filters",
        40,
        "-o",
    ]
    assert tool(*arguments, tmp_path / "whole.spkr").status == 0

    def interrupted(self, step, batch, go_on=training.Trainer.step):
        if step == 4:
            raise KeyboardInterrupt
        return go_on(self, step, batch)

    with monkeypatch.context() as patch:
        patch.setattr(training, "CHECKPOINT_STEPS", 3)
        patch.setattr(training.Trainer, "step", interrupted)
        assert tool(*arguments, tmp_path / "resumed.spkr").status == 130
    assert (tmp_path / "resumed.spkr.checkpoint").exists()
    assert tool(*arguments, tmp_path / "resumed.spkr").status == 0
    assert (tmp_path / "resumed.spkr").read_bytes() == (tmp_path / "whole.spkr").read_bytes()
    card = tool("inspect", tmp_path / "whole.spkr", "--json").json
    assert (card["front_end"]["features"], card["network"], card["steps"]) == ("bfcc", "small", 6)
    assert card["data"].startswith("corpus: 6 speakers") and card["commit"]

    own, other = (tmp_path / "corpus" / name / "a.flac" for name in "01")
    assert command("enroll", "a", own, "--model", tmp_path / "whole.spkr").status == 0
    owner, stranger = (command("verify", "a", file, "--backend", "gmm", "--json").json for file in (own, other))
    assert owner["score"] > stranger["score"] and stranger["verdict"] != "accept"


def test_training_needs_no_teacher_and_spares_a_model_that_exists(tool, tmp_path, small_samples):
    for number in range(8):
        write_wav(tmp_path / "corpus" / str(number) / "a.flac", np.concatenate(speech.reader(number)[:4]))
    arguments = ["train", tmp_path / "corpus", "--steps", 2, "--threads", 1, "--places", 1, "-o", tmp_path / "m.spkr"]
    assert "only with --teacher" in tool(*arguments, "--unlabelled", speech.CLIPS).err
    assert "not a whole x-vector model" in tool(*arguments, "--teacher", DEFAULT_MODEL).err
    assert tool(*arguments).status == 0 and "--overwrite" in tool(*arguments).err


def test_the_published_teacher_is_read_as_its_maker_runs_it():
    torch, kaldi = need_module("torch"), need_module("kaldi_native_fbank")
    from edge_spkr_tools.training.teacher import Teacher
    from edge_spkr_tools.training.teacher_files import read_teacher

    published, exported = (speech.teacher(name) for name in ("sv_tdnn_tiny_6s.espdl", "sv_tdnn_tiny.onnx"))
    for ours, theirs in zip(read_teacher(published), read_teacher(exported), strict=True):
        assert all(map(np.array_equal, ours, theirs))
    options, samples = kaldi.FbankOptions(), speech.reader(0)[0]
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, "hamming", 80
    online = kaldi.OnlineFbank(options)
    online.accept_waveform(speech.RATE, samples * 32768)
    expected = [online.get_frame(index) for index in range(online.num_frames_ready)]
    assert np.allclose(Teacher(published).log_bands(torch.from_numpy(samples.copy())[None])[0], expected, atol=0.01)


def test_the_small_model_fits_a_microcontroller(tool):
    found, small = tool("inspect", "small", "--json").json, Model.load("small")
    assert found["bytes"] == len(small.data) and len(lean(small).data) <= 940_000  # the rest of 1 MB is code
    assert found["weights"] <= 850_000 and found["multiplies_a_second"] <= 36_000_000
    assert "free default" in tool("inspect").out


def test_every_layer_of_the_default_model_can_use_the_fast_avx2_tile():
    need_module("torch")
    from edge_spkr_tools.training.quantise import _heaviest_groups

    for layer in unpack_network(MODEL.sections["NETW"])[0]:
        assert _heaviest_groups(layer.weights.astype(int)).max() <= 258  # SPKR_LIGHT_GROUP


def test_the_c_array_holds_the_model(tool, tmp_path):
    need_program("cc")
    assert tool("export", tmp_path / "model.c").status == 0
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "model.c"\n'
        "int main(void) { fwrite(spkr_model_data, 1, spkr_model_data_size, stdout); }"
    )
    subprocess.run(["cc", tmp_path / "main.c", "-o", tmp_path / "dump"], check=True)
    assert subprocess.check_output(tmp_path / "dump") == MODEL.data


def test_the_core_alone_through_cmake(verifier, tmp_path):
    need_program("cmake")
    subprocess.run(["cmake", "-S", ROOT / "firmware_ref", "-B", tmp_path / "build"], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True)
    enrol_synthetic(verifier, "owner", "free")
    (tmp_path / "profile").write_bytes(verifier.profile("owner").data)
    example = [tmp_path / "build" / "verify", DEFAULT_MODEL, tmp_path / "profile"]
    for clip, status in (("owner-attempt", 0), ("stranger-attempt", 1)):
        assert subprocess.run(example, input=as_pcm(synthetic(clip)).tobytes()).returncode == status

    enrol_synthetic(verifier, "owner", "challenge")
    (tmp_path / "profile").write_bytes(verifier.profile("owner", "challenge").data)
    said = as_pcm(speech.synthetic_digits("40917")).tobytes()
    right, wrong, none = (
        subprocess.run([*example, *prompt], input=said, capture_output=True) for prompt in (["40917"], ["28356"], [])
    )
    assert (right.returncode, none.returncode) == (0, 2) and wrong.returncode in (1, 3) and b"DIGITS" in none.stderr


@pytest.mark.parametrize("part", ["frontend", "stages"])
def test_the_benchmark_runs(tool, part):
    need_module("cmsisdsp")
    (table,) = tool("bench", "--only", part, "--json").json.values()
    assert len(table) > 4 and float(table[2][1]) > 0
