"""An outside embedder's file, and the library that runs it, as they change under a store."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import edge_spkr
from edge_spkr import ModelError, UsageError
from edge_spkr.audio.demo_clips import OWNER_ATTEMPT, OWNER_TAKES
from edge_spkr.errors import missing_extra
from support.made_up_onnx import small_onnx
from support.needs import need_module


@pytest.fixture
def original(tmp_path):
    """Of an embedder that the store in tmp_path/store was made with."""
    need_module("onnxruntime")
    file = small_onnx(tmp_path / "a.onnx", {})
    with edge_spkr.Verifier(tmp_path / "store", embedder=file) as verifier:
        verifier.enroll("ann", OWNER_TAKES)
    return file


def is_heard(folder, **options):
    with edge_spkr.Verifier(folder, **options) as verifier:
        return verifier.verify("ann", OWNER_ATTEMPT).reason == "uncalibrated"


def test_the_store_goes_on_without_the_original_and_when_it_is_moved(original, tmp_path):
    original.unlink()
    assert is_heard((tmp_path / "store").rename(tmp_path / "moved"))


def test_a_store_with_no_copy_or_a_damaged_one_makes_another(original, tmp_path):
    store, moved = tmp_path / "store", tmp_path / "moved.onnx"
    (copy,) = (store / "embedders").iterdir()
    copy.write_bytes(b"damaged")
    assert is_heard(store) and copy.read_bytes() == original.read_bytes()
    shutil.rmtree(copy.parent)
    original.rename(moved)
    with pytest.raises(ModelError, match="name it with --embedder"):
        is_heard(store)
    original.write_bytes(moved.read_bytes() + b"\0")
    with pytest.raises(ModelError, match="hash differs"):
        is_heard(store)
    assert is_heard(store, embedder=moved) and is_heard(store)


def test_a_runtime_that_gives_other_vectors_is_noticed(original, tmp_path, monkeypatch):
    session = need_module("onnxruntime").InferenceSession
    run = session.run
    monkeypatch.setattr(session, "run", lambda *given: [run(*given)[0][:, ::-1]])
    with pytest.raises(ModelError, match="file is the same, but it gives other vectors"):
        is_heard(tmp_path / "store")


def test_an_embedder_hears_the_probe_as_it_did_in_the_stores_of_earlier_releases(tmp_path):
    heard = []
    edge_spkr.Verifier(tmp_path, embedder=lambda samples: heard.append(samples) or np.ones(8)).close()
    assert (len(heard[0]), np.abs(heard[0]).sum()) == (52_000, pytest.approx(1506.65, abs=0.5))


def test_an_onnxruntime_that_runs_models_wrongly_is_refused(original, tmp_path, monkeypatch):
    monkeypatch.setattr("onnxruntime.__version__", "1.28.2")
    with pytest.raises(ModelError, match="upgrade onnxruntime"):
        is_heard(tmp_path / "store")


@pytest.mark.parametrize(("suffix", "module"), [(".onnx", "onnxruntime"), (".tflite", "ai_edge_litert")])
def test_on_32_bits_the_advice_is_not_to_install_the_extra_again(tmp_path, monkeypatch, suffix, module):
    monkeypatch.setattr("edge_spkr.errors.sys", SimpleNamespace(maxsize=2**31 - 1))
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / f"a{suffix}").touch()
    (tmp_path / "a.toml").write_text('input = "samples"')
    with pytest.raises(UsageError, match="install 64-bit Raspberry Pi OS"):
        edge_spkr.Verifier(tmp_path / "store", embedder=tmp_path / f"a{suffix}")
    assert "pip install" in str(missing_extra("MQTT", "mqtt"))
