import numpy as np
import pytest
from scipy import fft, linalg, signal

from edge_spkr.core import container
from edge_spkr.core.frontend import Frontend, analyse, resample
from edge_spkr.core.model import Model, kernel_sets
from edge_spkr_tools.frontend import envelope
from edge_spkr_tools.frontend.tables import FrontendSpec, Standardiser, frontend_sections
from support.float_frontend import bands_of, log_bands_db
from support.needs import need_module
from support.speech import MODEL, RATE, as_pcm, hiss, synthetic

DB_A_STEP = 10 * np.log10(2) / 512


@pytest.mark.parametrize("level_db", [-20, -40, -60])
def test_log_bands_are_within_a_tenth_of_a_decibel_of_float(cast, level_db):
    pcm = as_pcm(cast.owner / cast.owner.std() * 10 ** (level_db / 20))
    frames = analyse(MODEL, pcm)
    errors = (frames["log_bands_q9"] * DB_A_STEP - log_bands_db(pcm / 2**31))[~frames["silent"]]
    print(f"{level_db} dBFS: {np.sqrt(np.mean(errors**2)):.4f} dB RMS, worst {np.abs(errors).max():.3f} dB")
    assert np.sqrt(np.mean(errors**2)) < 0.1
    assert np.abs(errors).max() < 1


def test_the_float_reference_agrees_with_kaldi(cast):
    kaldi = need_module("kaldi_native_fbank")
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.mel_opts.num_bins, options.mel_opts.low_freq, options.mel_opts.high_freq = 64, 20, 7600
    samples, fbank = cast.owner + hiss(len(cast.owner) / RATE), kaldi.OnlineFbank(options)
    fbank.accept_waveform(RATE, samples * 32768)
    theirs = np.array([fbank.get_frame(n) for n in range(fbank.num_frames_ready)]) * 10 / np.log(10)
    # Kaldi emphasises a frame's first sample against itself, where the core uses the sample before.
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float) * 32768, 400)[::160]
    frames = frames - frames.mean(1, keepdims=True)
    assert np.abs(bands_of(frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])) - theirs).max() < 0.02
    assert np.median(np.abs(log_bands_db(samples) - theirs)) < 0.05


def test_cepstra_are_the_dct_of_the_bands():
    spec = FrontendSpec()
    frames = analyse(Model(container.pack(frontend_sections(spec))), as_pcm(hiss(1, 0.05)))
    scale = Standardiser.rough(spec)
    expected = (fft.dct(frames["log_bands_q9"] / 512, norm="ortho")[:, :30] - scale.mean) * scale.gain
    assert np.abs(frames["cepstra_q8"][:, 1:30] / 256 - expected[:, 1:]).max() < 0.02


def test_the_envelope_is_the_cepstrum_of_a_float_predictor(cast):
    spec, pcm = FrontendSpec(), as_pcm(cast.owner)
    section = envelope.envelope_section(spec, np.zeros(28), np.full(48, 0.25))
    sections = {tag: part for tag, part in frontend_sections(spec).items() if tag != "tune"}  # so, no foreground
    model = Model(container.pack({**sections, "ENVL": section}))
    frames, expected = analyse(model, pcm), []
    for lags in 2 ** (frames["log_bands_q9"][frames["speech"] & frames["active"]] / 512) @ envelope.cosines(spec).T:
        lags[0] *= 1 + 2**-16
        poles = np.roots([1, *-linalg.solve_toeplitz(lags[:-1], lags[1:])])
        expected.append((poles ** np.arange(1, 29)[:, None]).sum(1).real)
    errors = 4 * envelope.speech_envelopes(model, pcm)[2:, :28] - expected[:-2]
    assert errors.std() < 0.01 and np.abs(errors).max() < 0.1


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000, 95999, 96000])
def test_resampling_keeps_a_tone(rate):
    out = resample(MODEL, as_pcm(0.5 * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)), rate)[2000:10000] / 2**31
    spectrum = np.abs(np.fft.rfft(out * signal.get_window("blackmanharris", len(out))))
    assert spectrum.argmax() == 500
    assert out.std() == pytest.approx(0.5 / 2**0.5, rel=0.01)
    assert np.delete(spectrum, range(494, 507)).max() < spectrum.max() / 1000


@pytest.mark.parametrize("rate", [44100, 48000])
def test_a_12_khz_tone_does_not_alias(rate):
    out = resample(MODEL, as_pcm(0.9 * np.sin(2 * np.pi * 12000 * np.arange(rate) / rate)), rate)
    assert np.abs(out[500:] / 2**31).max() < 10 ** (-65 / 20)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_frames_depend_on_neither_blocks_nor_kernels(rate):
    pcm, rng = as_pcm(synthetic("owner-attempt")), np.random.default_rng(1)
    expected = analyse(MODEL, pcm, rate).tobytes()
    for kernels in kernel_sets():
        model = Model(MODEL.data)
        model.use_kernels(kernels)
        frontend, blocks = Frontend(model, rate), np.split(pcm, np.sort(rng.integers(len(pcm), size=200)))
        assert b"".join(frontend.push(block).tobytes() for block in blocks) + frontend.flush().tobytes() == expected


def test_the_noise_floor_follows_the_room():
    frames = analyse(MODEL, as_pcm(np.concatenate([hiss(3, 0.001), hiss(3, 0.01)])))
    assert (frames["noise_q9"][-1] - frames["noise_q9"][280]) * DB_A_STEP == pytest.approx(20, abs=2)
    assert not frames["speech"].any()
    assert not frames["active"][-50:].any()
