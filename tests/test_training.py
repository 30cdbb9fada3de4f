"""The trainer's parts. test_toolchain.py runs the whole command."""

import numpy as np
import pytest

from edge_spkr.core.frontend import analyse
from support import speech
from support.needs import need_module
from support.speech import MODEL, ROOT, as_pcm, synthetic

LARGE = ROOT / "recipe" / "weights" / "large.pt"


@pytest.fixture(autouse=True)
def torch():
    return need_module("torch")


@pytest.fixture
def voices():
    from edge_spkr_tools.corpus.voices import Voice

    return [Voice(name, [synthetic(f"{name}-attempt").astype(np.float16)], [""]) for name in ("owner", "stranger")]


def first_batch(voices, schedule, threads=1):
    from edge_spkr_tools.calibration.backgrounds import Recordings
    from edge_spkr_tools.training.batches import Batches
    from edge_spkr_tools.training.personas import Personas

    (batch,) = Batches(Personas(voices, MODEL, None), Recordings(), MODEL, schedule).stream(range(1), threads)
    return batch


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_the_committed_weights_are_those_of_the_shipped_large_model():
    from edge_spkr.core.layers import unpack_network
    from edge_spkr.core.model import Model
    from edge_spkr_tools.training.weights import load_embedder

    layers = unpack_network(Model.load("large").sections["NETW"])[0]
    first = load_embedder(LARGE).blocks[0]
    floats = (first.weight * first.norm.weight[:, None]).detach().numpy()
    assert min(map(cosine, floats, layers[0].weights.astype(float))) > 0.999


def test_training_goes_on_from_the_committed_weights(voices, tmp_path):
    from edge_spkr_tools.training.hearing import embed
    from edge_spkr_tools.training.loop import Recipe, Trainer
    from edge_spkr_tools.training.weights import load_embedder, read_weights

    trainer = Trainer(Recipe(1, network="large", start=LARGE, groups=1), 10, 0, has_teacher=False)
    trainer.step(0, first_batch(voices, trainer.schedule))
    trainer.save(tmp_path / "on.pt", 1)
    frames = analyse(MODEL, as_pcm(synthetic("visitor-attempt")))
    before, after = (embed(load_embedder(path), [frames]) for path in (LARGE, tmp_path / "on.pt"))
    assert not np.array_equal(before, after) and cosine(before, after) > 0.9
    assert read_weights(tmp_path / "on.pt")["steps"] == read_weights(LARGE)["steps"] + 1


@pytest.mark.parametrize("network", ["small", "large"])
def test_a_step_keeps_every_tensor_on_its_device(voices, network):
    """torch's meta device computes nothing, but refuses to mix with the CPU's tensors as a GPU does."""
    from edge_spkr_tools.training.loop import Recipe, Trainer

    trainer = Trainer(Recipe(1, network=network, groups=1, device="meta"), 10, 0, has_teacher=False)
    losses = trainer.step(0, first_batch(voices, trainer.schedule))
    assert {loss.device.type for loss in losses.values()} == {"meta"}


def test_a_batch_is_the_same_from_any_number_of_threads(voices):
    from edge_spkr_tools.training.batches import SETTLING_STEPS, Schedule

    one, three = (first_batch(voices, Schedule(1, earlier_steps=SETTLING_STEPS), threads) for threads in (1, 3))
    assert np.array_equal(one.inputs, three.inputs) and one.pooled.any()


def test_the_teacher_is_turned_to_what_a_student_has_learned(torch):
    from edge_spkr_tools.training.teacher import Teacher

    first, second = (Teacher(speech.teacher("sv_tdnn_tiny_6s.espdl")) for _ in range(2))
    crops = np.stack([take[: 2 * speech.RATE + 240] for number in range(4) for take in speech.reader(number)])
    everywhere = np.ones((len(crops), 50), bool)
    hidden = first.hidden(crops, everywhere)[0][:, 0]
    first.aim(hidden, None)
    learned = (
        first.shares(crops, everywhere).mean(1) @ np.linalg.qr(np.random.default_rng(0).normal(size=(128, 128)))[0]
    )
    second.aim(hidden, learned)
    assert min(map(cosine, second.shares(crops, everywhere).mean(1), learned)) > 0.99


def test_each_effect_of_a_device_changes_speech_but_leaves_it_speech(monkeypatch):
    from edge_spkr_tools.training import processing

    said, rng = (
        synthetic("owner-attempt") + speech.hiss(10, 1e-3)[: len(synthetic("owner-attempt"))],
        np.random.default_rng(0),
    )
    for effect in list(processing.EFFECTS):
        monkeypatch.setattr(processing, "EFFECTS", {effect: 1})
        heard = processing.Processing(rng, 1)(said, rng)
        assert 0.7 < cosine(heard, said) < 1 - 1e-6, effect


def test_options_that_cannot_work_are_refused_before_any_speech_is_read(tool, torch, tmp_path):
    arguments = ["train", tmp_path / "absent", "-o", tmp_path / "m.spkr"]
    assert "holds a large network" in tool(*arguments, "--start", LARGE, "--network", "small").err
    assert "holds no float weights" in tool(*arguments, "--start", ROOT / "README.md").err
    assert "would overwrite" in tool(*arguments, "--start", LARGE, "--checkpoint", LARGE).err
    assert "multiple of 8" in tool(*arguments, "--batch", 12).err
    assert torch.cuda.is_available() or "finds no GPU" in tool(*arguments, "--device", "cuda").err
