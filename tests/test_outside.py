"""Outside embedders, and calibration on site."""

import numpy as np
import pytest

import edge_spkr
from edge_spkr import ModelError, UsageError
from edge_spkr.audio.demo_clips import OWNER_ATTEMPT, OWNER_TAKES
from edge_spkr.audio.sources import load
from edge_spkr.core.calibration_table import read_table
from edge_spkr.embedders.fbank import fbank
from edge_spkr.embedders.outside import attach
from edge_spkr.embedders.outside_files import open_file
from support import speech
from support.made_up_onnx import small_onnx
from support.needs import need_module
from support.speech import MODEL, RATE, enrol_synthetic, synthetic, write_wav


def spectrum(samples):
    frames = samples[: len(samples) // 128 * 128].reshape(-1, 128)
    levels = np.log(np.abs(np.fft.rfft(frames * np.hanning(128))).mean(0) + 1e-9)
    return levels - levels.mean()


def site_folder(folder, readers):
    for number in range(readers):
        write_wav(folder / f"reader {number}" / "all.flac", np.concatenate(speech.reader(number)))
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = site_folder(tmp_path_factory.mktemp("site"), 40)
    for name in speech.speakers("train", "librispeech")[:24]:
        rows = [row for row in speech.index("train", "librispeech") if row["speaker"] == name]
        write_wav(folder / name / "all.flac", np.concatenate([speech.real(row) for row in rows]))
    return folder


def test_an_outside_embedder_accepts_nobody_until_it_is_calibrated(tmp_path):
    with edge_spkr.Verifier(tmp_path, embedder=spectrum) as verifier:
        enrol_synthetic(verifier, "owner", "free")
        result = verifier.verify("owner", synthetic("owner-take-1"), sample_rate=RATE)
        assert (result.verdict, result.reason) == ("retry", "uncalibrated")


@pytest.mark.parametrize(
    "broken",
    [
        lambda x: spectrum(x) * np.nan,
        lambda x: spectrum(x) * 0,
        lambda x: spectrum(x)[1:],
        lambda x: np.stack([spectrum(x)] * 2),
        lambda x: None,
        lambda x: 1 / 0,
    ],
)
def test_a_bad_vector_is_an_error(tmp_path, broken):
    behaviour = [spectrum]
    with edge_spkr.Verifier(tmp_path, embedder=lambda samples: behaviour[-1](samples)) as verifier:
        enrol_synthetic(verifier, "owner", "free")
        behaviour.append(broken)
        with pytest.raises(ModelError, match="outside embedder"):
            verifier.verify("owner", OWNER_ATTEMPT)
        with pytest.raises(ModelError, match="outside embedder"):
            enrol_synthetic(verifier, "again", "free")


def test_a_store_pins_its_python_embedder(tmp_path):
    with edge_spkr.Verifier(tmp_path, embedder=spectrum) as verifier:
        enrol_synthetic(verifier, "owner", "free")
    edge_spkr.Verifier(tmp_path, embedder=spectrum).close()
    with pytest.raises(ModelError, match="not the embedder"):
        edge_spkr.Verifier(tmp_path, embedder=lambda samples: spectrum(samples)[::-1])
    with pytest.raises(UsageError, match="Python embedder"):
        edge_spkr.Verifier(tmp_path)


def test_our_own_tflite_as_an_outside_file(command, tool, tmp_path):
    need_module("ai_edge_litert")
    file, reader = tmp_path / "ours.tflite", speech.reader(0)
    takes = [write_wav(tmp_path / f"{n}.wav", take) for n, take in enumerate([*reader[:5], speech.reader(3)[1]])]
    assert tool("export", file).status == 0
    assert command("enroll", "owner", *takes[:3], "--embedder", file).status == 0
    assert command("verify", "owner", takes[4]).status == 3
    ran = command("calibrate", site_folder(tmp_path / "public", 24), "--json")
    assert "to go" in ran.err and ran.json["after"]["strangers_accepted"] <= 0.001
    assert read_table(edge_spkr.Verifier().scoring().model)["rules"]["matchers"][:, 0].all()  # in every mode
    assert [command("verify", "owner", take).status for take in takes[4:]] == [0, 1]
    assert command("calibrate", "--undo").status == 0
    assert command("verify", "owner", takes[4]).status == 3


def test_the_exported_embedding_is_the_cores(verifier, tool, tmp_path):
    need_module("ai_edge_litert")
    tool("export", tmp_path / "ours.tflite")
    enrolment = verifier.enrolment("owner")
    enrolment.add(OWNER_ATTEMPT)
    embedder = attach(MODEL, tmp_path / "ours.tflite")[1]
    assert embedder.unit_vector(MODEL, load(OWNER_ATTEMPT, MODEL)) @ enrolment.latest_embedding() > 0.95


def test_resemblyzer_as_a_python_embedder(tmp_path):
    need_module("librosa")
    from edge_spkr_tools.bench.resemblyzer import resemblyzer_embedder

    with edge_spkr.Verifier(tmp_path, embedder=resemblyzer_embedder()) as verifier:
        enrol_synthetic(verifier, "owner", "free")
        embedder = verifier.scoring().embedder
        take, owner, stranger = (
            embedder.unit_vector(MODEL, load(synthetic(clip), MODEL, RATE))
            for clip in ("owner-take-1", "owner-attempt", "stranger-attempt")
        )
        assert take @ owner > take @ stranger + 0.1
        assert verifier.verify("owner", OWNER_ATTEMPT).reason == "uncalibrated"


@pytest.mark.parametrize(
    ("metadata", "features", "window", "scale"),
    [({}, "feats", "hamming", 32768), ({}, "feature", "povey", 1), ({"framework": "3d-speaker"}, "x", "povey", 1)],
)
def test_each_makers_onnx_file_gets_the_front_end_it_was_trained_on(tmp_path, metadata, features, window, scale):
    need_module("onnxruntime")
    samples = synthetic("owner-attempt")
    bands = fbank(80, window, scale, False, "onnx")(samples)
    expected = (bands - bands.mean(0)).max(0) @ np.random.default_rng(0).standard_normal((80, 16), np.float32)
    embedder = attach(MODEL, small_onnx(tmp_path / "a.onnx", metadata, features))[1]
    assert embedder.embed(samples)[0] == pytest.approx(expected, abs=1e-2)


def test_an_onnx_file_of_no_known_maker_is_refused(command, tmp_path):
    ran = command("enroll", "owner", *OWNER_TAKES, "--embedder", small_onnx(tmp_path / "a.onnx", {}, "x"))
    assert ran.status == 2 and "not a 16 kHz speaker model" in ran.err


def test_an_onnx_store_of_the_first_release_still_goes_through_sherpa(tmp_path):
    need_module("sherpa_onnx")
    metadata = {"framework": "wespeaker", "language": "en", "output_dim": "16", "sample_rate": "16000"}
    file = small_onnx(tmp_path / "a.onnx", metadata | {"normalize_samples": "0"})
    today, pin = open_file(file, None)
    as_released, samples = open_file(file, {key: pin[key] for key in ("path", "sha256")})[0], synthetic("owner-attempt")
    assert as_released(samples).shape == (16,) and not np.allclose(as_released(samples), today(samples)[0], atol=1)


def test_a_hugging_face_name_joins_an_existing_store(verifier, command, tmp_path, monkeypatch):
    hub, file = need_module("huggingface_hub"), small_onnx(tmp_path / "a.onnx", {})
    monkeypatch.setattr(hub, "list_repo_files", lambda name: {"maker/voices": ["README.md", "a.onnx"]}[name])
    monkeypatch.setattr(hub, "hf_hub_download", lambda name, wanted: {"a.onnx": str(file)}[wanted])
    store = ["--store", verifier.store.folder]
    enrol_synthetic(verifier, "before", "free")
    assert "cannot be fetched" in command("enroll", "after", *OWNER_TAKES, "--embedder", "maker/absent", *store).err
    assert "calibrate" in command("enroll", "after", *OWNER_TAKES, "--embedder", "maker/voices", *store).out
    monkeypatch.setattr(hub, "hf_hub_download", None)
    reasons = [command("verify", name, OWNER_ATTEMPT, "--json", *store).json["reason"] for name in ("before", "after")]
    assert reasons == ["match", "uncalibrated"]


def test_four_speakers_cannot_calibrate_an_embedder(command, tmp_path):
    ran = command("calibrate", site_folder(tmp_path / "site", 4), "--embedder", small_onnx(tmp_path / "a.onnx", {}))
    assert ran.status == 2 and "needs 24" in ran.err


def test_calibrating_the_built_in_model_keeps_its_profiles(site, verifier, command):
    cast = speech.real_cast()
    verifier.enroll("owner", cast.takes, sample_rate=RATE)
    before = verifier.verify("owner", cast.owner, sample_rate=RATE)
    ran = command("calibrate", site, "--store", verifier.store.folder)
    assert all(text in ran.out for text in ("Before", "After", "support false-accept rates down to", "is replaced"))
    after = verifier.verify("owner", cast.owner, sample_rate=RATE)
    assert after and after.score != before.score and not verifier.verify("owner", cast.stranger, sample_rate=RATE)
    command("calibrate", "--undo", "--store", verifier.store.folder)
    assert verifier.verify("owner", cast.owner, sample_rate=RATE).score == before.score
    assert "no calibration to undo" in command("calibrate", "--undo", "--store", verifier.store.folder).err


def test_a_few_speakers_can_only_tighten(verifier, command, tmp_path):
    enrol_synthetic(verifier, "owner", "free")
    folder = site_folder(tmp_path / "site", 4)
    write_wav(folder / "a twin" / "all.flac", np.concatenate(speech.reader(0)[::-1]))
    assert command("calibrate", folder, "--store", verifier.store.folder, "--json").json["change"] == "tightened"
    before, after = (read_table(model)["rules"] for model in (MODEL, verifier.scoring().model))
    assert (after["thresholds_q12"] >= before["thresholds_q12"]).all()
    assert (after["voice_weights_q12"] == before["voice_weights_q12"]).all()
