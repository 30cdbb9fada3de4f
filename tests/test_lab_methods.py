"""Each of the lab's methods, against another implementation or a signal whose answer is known."""

import itertools

import numpy as np
import pytest
from scipy import linalg, signal
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity

from edge_spkr.core import container
from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model
from edge_spkr_tools.frontend import tables
from edge_spkr_tools.lab import auditory, codebooks, decisions, prediction, processing, sequences, source
from edge_spkr_tools.lab.features import extractor
from edge_spkr_tools.lab.framing import frames_of
from edge_spkr_tools.lab.grid import Analysis, Costs
from edge_spkr_tools.lab.neural import Pnn
from edge_spkr_tools.lab.vectors import TotalVariability
from edge_spkr_tools.training.classic import Gmm, train_gmm
from support.speech import RATE, as_pcm, hiss, synthetic

FORMANTS = np.array([600, 1400, 2500, 3500, 4600])
POLES = 0.98 * np.exp(2j * np.pi * FORMANTS / RATE)
TRACT = np.poly([*POLES, *POLES.conj()]).real
PULSES = (np.arange(RATE) % 128 == 0) * 1.0  # 125 Hz
VOWEL = signal.lfilter([1], TRACT, PULSES + hiss(1, 1e-3))


def test_levinson_solves_the_normal_equations():
    frame = frames_of(VOWEL, "hamming")[20]
    lags = np.correlate(frame, frame, "full")[399:410]
    polynomials, reflections = prediction.levinson(lags[None])
    assert polynomials[0, 1:] == pytest.approx(-linalg.solve_toeplitz(lags[:-1], lags[1:]), rel=1e-3)
    assert reflections[0] == pytest.approx(
        [-linalg.solve_toeplitz(lags[:n], lags[1 : n + 1])[-1] for n in range(1, 11)], abs=2e-3
    )
    assert prediction.predict(VOWEL, 10, "hamming")[0][20] == pytest.approx(polynomials[0], abs=1e-6)


def test_cepstra_line_frequencies_and_formants_of_a_known_filter():
    orders = np.arange(1, 13)
    assert prediction.cepstra(TRACT[None], 12)[0] == pytest.approx(
        2 * (POLES ** orders[:, None]).sum(1).real / orders, abs=1e-4
    )
    extended = np.append(TRACT, 0)
    angles = np.angle([np.roots(extended + sign * extended[::-1]) for sign in (1, -1)]).ravel()
    assert prediction.line_frequencies(TRACT[None])[0] == pytest.approx(
        np.sort(angles[(angles > 1e-6) & (angles < 3.14)]), abs=2e-3
    )
    assert prediction.formants(TRACT[None])[0] == pytest.approx(FORMANTS)


def test_forms_of_the_reflection_coefficients():
    k, lar, arcsin = (
        extractor(Analysis(name), [])(as_pcm(synthetic("owner-digit-1"))) for name in ("refl", "lar", "arcsin")
    )
    assert lar == pytest.approx(np.log((1 + k) / (1 - k))) and np.sin(arcsin) == pytest.approx(k)


def test_the_residual_and_its_phase_find_the_pulses():
    tract = TRACT * 0.95 ** np.arange(11)  # it rings for less than a period
    sound = signal.lfilter([1], np.convolve(tract, [1, -0.97]), PULSES - PULSES.mean())
    assert np.corrcoef(source.residual(sound, 10, "hamming"), PULSES)[0, 1] > 0.9
    phase = source.residual_phase(sound, 10, "hamming")
    assert np.abs(phase).max() <= 1 and phase[PULSES > 0].mean() > 0.9


def test_glottal_flow_is_recovered():
    phase = np.arange(RATE) % 128 / 128
    flow = np.where(
        phase < 0.4, np.sin(phase / 0.8 * np.pi) ** 2, np.cos((phase - 0.4) / 0.32 * np.pi) * (phase < 0.56)
    )
    found = source.glottal_flow(signal.lfilter([1, -0.99], TRACT, flow) + hiss(1, 1e-5), 12, "hann")
    assert np.corrcoef(found[2000:], flow[2000:])[0, 1] > 0.9


def test_mpdss_is_higher_for_harmonics_than_for_noise():
    harmonic, whispered = (
        source.mpdss(x, 10, 12, "hamming") for x in (signal.lfilter([1], TRACT, np.arange(RATE) % 64 == 0), hiss(1, 1))
    )
    assert (harmonic.mean(0) > whispered.mean(0) + 0.2).all()


def test_prosody_of_a_rising_voice():
    hz = np.linspace(100, 200, RATE)
    found = source.prosody(signal.sawtooth(2 * np.pi * np.cumsum(hz) / RATE) * np.linspace(1, 2, RATE))[5:-5]
    assert np.exp(found[:, 0]) == pytest.approx(hz[200:-200:160][5:-5], rel=0.03)
    assert found[:, 1].mean() == pytest.approx(np.log(2) / 100, rel=0.15)
    assert found[-1, 3] - found[0, 3] == pytest.approx(2 * np.log(1.94 / 1.06), abs=0.15)
    assert found[:, 4].mean() == pytest.approx(2 * 150 / RATE, rel=0.05)


def test_plp_peaks_at_a_tones_bark_and_ignores_level():
    tone = np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE) + hiss(1, 0.01)
    envelope = 1 / np.abs(np.fft.rfft(auditory.plp_polynomials(tone, 21, 8, "hamming")[10], 400))
    assert envelope.argmax() / 200 == pytest.approx(np.arcsinh(1000 / 600) / np.arcsinh(8000 / 600), abs=0.03)
    assert auditory.plp(tone, 21, 8, 12, "hamming") == pytest.approx(
        auditory.plp(9 * tone, 21, 8, 12, "hamming"), abs=1e-5
    )


def test_pncc_is_moved_less_by_steady_noise_than_plp():
    clean = np.append(hiss(0.5), synthetic("owner-attempt")).astype(float)
    noisy = clean + hiss(len(clean) / RATE, clean.std() / 3, seed=1)

    def moved(extract):
        return np.sum((extract(noisy) - extract(clean)) ** 2) / np.sum(extract(clean).var(0)) / len(extract(clean))

    assert (
        moved(lambda x: auditory.pncc(x, 40, 13, "hamming")[:, 1:])
        < moved(lambda x: auditory.plp(x, 40, 12, 12, "hamming")) * 0.75
    )


@pytest.mark.parametrize(
    ("features", "shape"), [*itertools.product(["mfcc", "lfcc", "bfcc"], tables.SHAPES), ("gfcc", "hann")]
)
@pytest.mark.parametrize("window", tables.WINDOWS)
def test_the_core_runs_every_filterbank(features, shape, window):
    spec, noise = tables.FrontendSpec(features, 30, shape, window=window), hiss(0.2, 0.05).astype(float)
    found = analyse(Model(container.pack(tables.frontend_sections(spec))), as_pcm(noise))["log_bands_q9"][1:, :30] / 512
    taper = signal.get_window({"kaiser": ("kaiser", 6)}.get(window, window), 400, fftbins=False)
    spectra = np.abs(np.fft.rfft(frames_of(signal.lfilter([1, -0.97], [1], noise * 32768)) * taper, 512))[1:, :256] ** 2
    assert np.median(np.abs(found - np.log2(spectra @ tables.filter_weights(spec).T))) < 0.01


def test_gammatone_filters_match_scipys():
    row, hz = tables.filter_weights(tables.FrontendSpec("gfcc", 40))[25], np.arange(256) * 31.25
    response = signal.freqz(*signal.gammatone(row @ hz / row.sum(), "iir", fs=RATE), hz, fs=RATE)[1]
    assert row == pytest.approx(np.abs(response) ** 2, abs=0.03)


@pytest.mark.parametrize(("compression", "exponent"), [("cube-root", 1 / 3), ("none", 1)])
def test_the_core_compresses_by_a_power(compression, exponent):
    spec = tables.FrontendSpec("subband", 20, compression=compression)
    scale = tables.Standardiser(np.zeros(20), np.full(20, 0.25), np.ones(48))
    frame = analyse(Model(container.pack(tables.frontend_sections(spec, scale))), as_pcm(hiss(1, 0.05)))[50]
    assert np.corrcoef(frame["cepstra_q8"][:20], 2 ** (frame["log_bands_q9"][:20] / 512 * exponent))[0, 1] > 0.999


@pytest.mark.parametrize("method", processing.DELTA_TAPS)
def test_deltas_of_a_parabola(method):
    time = np.arange(20.0)[:, None]
    assert processing.with_deltas(time**2, 2, method)[4:-4] == pytest.approx(
        np.hstack([time**2, 2 * time, 0 * time + 2])[4:-4]
    )


def test_silence_removal():
    sound = as_pcm(np.concatenate([hiss(1), VOWEL / VOWEL.std() / 20, np.diff(hiss(1, 0.04))]))
    kept = [processing.speech_mask(sound, method)[[50, 150, 250]].tolist() for method in ("energy", "energy-centroid")]
    assert kept == [[False, True, True], [False, True, False]]


def test_probabilistic_pca_is_the_posterior_mean():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 6)) + rng.normal(0, 0.5, (500, 6))
    pca = PCA(2).fit(frames)
    loadings = pca.components_.T * np.sqrt(pca.explained_variance_ - pca.noise_variance_)
    assert processing.projection(frames, "ppca", 2) == pytest.approx(np.linalg.solve(pca.get_covariance(), loadings))
    assert (frames - frames.mean(0)) @ processing.projection(frames, "pca", 2) == pytest.approx(pca.transform(frames))


CENTRES = np.array([[0, 0], [9, 0], [0, 12], [11, 14]], float)
CLUSTERS = np.repeat(CENTRES, 200, 0) + np.random.default_rng(0).normal(size=(800, 2))


@pytest.mark.parametrize("train", codebooks.TRAINERS.values())
def test_codebooks_find_known_clusters(train):
    assert min(codebooks.distortion(train(CLUSTERS, 4, seed), CLUSTERS) for seed in range(3)) == pytest.approx(
        2, rel=0.1
    )


def test_gmm_training_matches_scikit_learns():
    theirs = GaussianMixture(4, covariance_type="diag", random_state=0).fit(CLUSTERS).means_
    ours = train_gmm(CLUSTERS, 4, 0).means
    assert ours[np.argsort(ours.sum(1))] == pytest.approx(theirs[np.argsort(theirs.sum(1))], abs=0.01)


def test_parzen_density_matches_scikit_learns():
    expected = KernelDensity(bandwidth=0.5**0.5).fit(CLUSTERS[::2]).score_samples(CLUSTERS[1::2]).mean()
    assert Pnn.log_density(CLUSTERS[::2], CLUSTERS[1::2]) - np.log(np.pi) == pytest.approx(expected)


def test_an_ivector_recovers_a_hidden_factor():
    rng, ubm = np.random.default_rng(0), Gmm(np.full(4, 0.25), CENTRES, np.ones((4, 2)))
    factors, direction = rng.normal(size=60), rng.normal(0, 0.5, (4, 2))
    recordings = [np.repeat(CENTRES + factor * direction, 40, 0) + rng.normal(size=(160, 2)) for factor in factors]
    space = TotalVariability(ubm, recordings, 1, 0)
    assert abs(np.corrcoef([space.extract(frames)[0] for frames in recordings], factors)[0, 1]) > 0.97


def test_alignment_matches_a_search_of_every_path():
    costs = np.random.default_rng(0).random((6, 5))
    paths = [np.cumsum([0, *moves]) for moves in itertools.product(range(3), repeat=5) if sum(moves) == 4]
    best = min(paths, key=lambda path: costs[np.arange(6), path].sum())
    assert sequences.best_path(costs).tolist() == best.tolist()
    assert sequences.least_costs(costs)[-1, -1] == pytest.approx(costs[np.arange(6), best].sum())


def test_an_hmm_learns_the_steps_of_its_takes():
    takes = [np.repeat(CENTRES, lengths, 0) for lengths in ([4, 6, 5, 5], [6, 4, 5, 5], [5, 5, 7, 3])]
    assert sequences.train_hmm(takes) == pytest.approx(CENTRES)


def test_costs_of_known_decisions():
    scores, is_owner = np.array([5.0, 1, 2, 3]), np.array([True, False, True, False])
    found = decisions.rates(scores, is_owner, [np.arange(2), np.arange(2, 4)], Costs(wrong_name=4, owner_missed=2))
    assert (found.identified, found.closed_set_cost, found.open_set_cost) == (0.5, 2, 0.5)
