"""Each fast kernel against its plain version."""

from itertools import permutations

import numpy as np
import pytest

from bss_cli.core.kernels import hermitian
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.kernels.logarithms import rough_exp, rough_log
from bss_cli.core.models.cacgmm.permutations import best_order, mended_order
from bss_cli.core.models.crosstalk.demixing import PRIOR, steer
from bss_cli.core.models.local_gaussian import likelihood as evidence
from bss_cli.core.models.local_gaussian.variances import Smoothing, inferred_shares
from bss_cli.core.models.local_gaussian.wiener import image_filter
from bss_cli.core.signal.convolution import filtered
from bss_cli.core.signal.decimation import Decimated
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.smoothing import across_bins, across_frames
from bss_cli.core.signal.stft import Stft

close = np.testing.assert_allclose


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def complex_normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def definite(rng, *shape, mics):
    root = complex_normal(rng, *shape, mics, mics + 2)
    return root @ hermitian.adjoint(root)


@pytest.mark.parametrize("mics", [1, 2, 3, 8])
def test_hermitian_kernels(rng, mics):
    a, b, x = definite(rng, 4, 5, mics=mics), definite(rng, 4, 5, mics=mics), complex_normal(rng, 4, mics, 5)
    packed, columns = hermitian.pack(a), x.swapaxes(1, 2)[..., None]
    close(hermitian.unpack(packed), a, atol=1e-12)
    close(np.sum(packed * hermitian.pack(b), -1), np.einsum("...ij,...ji", a, b).real)
    close(hermitian.unpack(hermitian.outer(x).swapaxes(1, 2)), columns @ hermitian.adjoint(columns))
    close(hermitian.unpack(hermitian.sandwich(packed, hermitian.pack(b))), a @ b @ a)
    inverse, z, determinant = hermitian.solve(packed.swapaxes(1, 2), x)
    close(hermitian.unpack(inverse.swapaxes(1, 2)), np.linalg.inv(a))
    close(z.swapaxes(1, 2), np.linalg.solve(a, columns)[..., 0])
    close(hermitian.inverse_times(packed.swapaxes(1, 2), x), z)
    close(determinant, np.linalg.det(a).real)
    close(hermitian.invert(packed.swapaxes(1, 2))[0], inverse)


@pytest.mark.parametrize(("rows", "frames"), [(2, 9), (3, 9), (3, 300), (8, 9)])
def test_a_matrix_a_bin(rng, rows, frames):
    matrices, x = complex_normal(rng, 5, rows, 3), complex_normal(rng, 5, 3, frames)
    close(hermitian.product(matrices, x), matrices @ x)
    close(transformed(matrices, x.copy()), matrices @ x)


def test_the_rough_logarithm_is_near_the_true_one_and_inverts():
    values, logs = np.geomspace(1e-30, 1, 999, dtype=np.float32), np.empty(999, np.float32)
    rough_log(values, out=logs)
    close(logs / 2**23, np.log2(values) - 0.043, atol=0.044)
    close(rough_exp(logs), values, rtol=1e-5)
    assert rough_exp(np.float32([-1e12, 0])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("smoothing", "steps"), [(Smoothing(3, 0.05, 20, 0.07, 0.5), 9), (Smoothing(0.7, 0.25, 20, 0.1), 20)]
)
def test_shares_depend_on_no_frame_beyond_their_reach(rng, smoothing, steps):
    x, reach = complex_normal(rng, 64, 2, 60).astype(np.complex64), smoothing.reach(steps)
    spatial = hermitian.pack(definite(rng, 64, 3, mics=2)).astype(np.float32)
    near = inferred_shares(x[..., 30 - reach : 31 + reach], spatial, smoothing, steps)
    close(near[..., reach], inferred_shares(x, spatial, smoothing, steps)[..., 30], atol=1e-5)


def plain_cost(x, spatial, v):
    """A bin's mean of M log(x' C^-1 x / M) + log det C."""
    covariances = np.einsum("nt,nij->tij", v, spatial)
    levels = np.einsum("it,tij,jt->t", x.conj(), np.linalg.inv(covariances), x).real / len(x)
    return np.mean(len(x) * np.log(levels) + np.linalg.slogdet(covariances)[1])


@pytest.mark.parametrize("mics", [2, 3, 4])
def test_the_evidence_of_a_wiener_step(rng, mics):
    x, spatial, v = complex_normal(rng, mics, 9), definite(rng, 3, mics=mics), rng.uniform(0.1, 1, (3, 9))
    found = evidence.evidence(evidence.directions(x[None]), hermitian.pack(spatial)[None], v[None])
    close(evidence.ratios(x[None], hermitian.pack(spatial)[None])(slice(1), v[None]), found.ratio)
    x /= np.linalg.norm(x, axis=0)
    for t, point in enumerate(x.T):
        inverse = np.linalg.inv(np.tensordot(v[:, t], spatial, 1))
        z = inverse @ point / np.sqrt((point.conj() @ inverse @ point).real / mics)
        ratios = [(z.conj() @ r @ z / np.trace(r @ inverse)).real for r in spatial]
        close(found.ratio[0, :, t] - evidence.LEAST_RATIO, ratios)
    close(found.cost, plain_cost(x, spatial, v))
    nudge = 1e-6 * definite(rng, 3, mics=mics)
    slope = (plain_cost(x, spatial - nudge, v) - plain_cost(x, spatial + nudge, v)) / 2
    close(np.sum(found.gradient * hermitian.pack(nudge)), slope, rtol=1e-5)


@pytest.mark.parametrize(("mics", "sources"), [(2, 1), (2, 2), (2, 5), (3, 4)])
def test_images_are_the_plain_wiener_estimates(rng, mics, sources):
    x, v = complex_normal(rng, 4, mics, 9), rng.uniform(0.1, 1, (4, sources, 9))
    spatial, pickup = definite(rng, 4, sources, mics=mics), complex_normal(rng, 4, sources, 3, mics)
    inverse = np.linalg.inv(np.einsum("fnt,fnij->ftij", v, spatial))
    plain = np.einsum("fnoi,fnt,fnij,ftjk,fkt->fnot", pickup, v, spatial, inverse, x)
    close(image_filter(hermitian.pack(spatial), pickup)(slice(1, 3), x[1:3], v[1:3]), plain[1:3], atol=1e-5)


@pytest.mark.parametrize("apart", [0, 0.003, 0.1, 1])
def test_stereo_images_sum_to_the_mixture_however_close_the_sources(rng, apart):
    steering = complex_normal(rng, 50, 1, 2, 1) + apart * complex_normal(rng, 50, 3, 2, 1)
    spatial = hermitian.loaded(hermitian.pack(steering @ hermitian.adjoint(steering)), 1e-5).astype(np.float32)
    x, v = complex_normal(rng, 50, 2, 9).astype(np.complex64), rng.choice(np.float32([1e-4, 0.5, 1]), (50, 3, 9))
    images = image_filter(spatial, np.tile(np.eye(2), (50, 3, 1, 1)))(slice(50), x, v)
    close(images.sum(1), x, atol=1e-4)


def test_a_window_is_the_same_read_in_pieces(rng, monkeypatch):
    monkeypatch.setattr("bss_cli.core.signal.recording.PIECE", 14)
    audio = rng.standard_normal((2, 100)).astype(np.float32)
    window = ArrayRecording(audio, 100).window(10, 120)
    close(window.read(20, 90), audio[:, 20:90])
    close(window.read(5, 103), np.pad(audio[:, 10:], ((0, 0), (5, 3))))


@pytest.mark.parametrize("overlap", [2, 3, 4])
def test_the_stft_is_the_plain_one_and_inverts(rng, overlap):
    audio, stft = rng.standard_normal((2, 1000)), Stft(12, overlap)
    recording, frames = ArrayRecording(audio, 100), stft.covering(137, 801)
    spectra = stft.analyse(recording, frames)
    end = (frames[5] + 1) * stft.hop
    close(spectra[..., 5].T, np.fft.rfft(audio[:, end - stft.size : end] * stft.window, norm="ortho"), atol=1e-5)
    close(stft.synthesise(spectra, frames, 137, 801), audio[:, 137:801], atol=1e-5)


def test_decimation_keeps_the_low_band():
    def tone(rate):
        return np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)[None]

    low = Decimated(ArrayRecording(tone(48_000), 48_000), 8000)
    close(low.read(1000, 9000), tone(16_000)[:, 1000:9000], atol=1e-4)
    close(low.raised(low.window(700, 9300), 3000, 27_000), tone(48_000)[:, 3000:27_000], atol=1e-4)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_smoothing_in_any_memory_layout(rng, order):
    values = rng.standard_normal((130, 3, 9)).transpose(order).copy().transpose(order)
    padded = np.pad(values, ((0, 0), (0, 0), (1, 1)), "edge")
    close(across_frames(values, 0.2), 0.6 * values + 0.2 * (padded[..., 2:] + padded[..., :-2]))
    apart = np.arange(130) - np.arange(130)[:, None]
    weights = np.exp(-((apart / 2) ** 2) / 2) * (np.abs(apart) <= 6)
    plain = np.tensordot(weights / weights.sum(1, keepdims=True), values, 1)
    for bins in slice(None), slice(3, 128), slice(2), slice(20, 84), slice(127, None):
        close(across_bins(values, 2, bins), plain[bins], atol=1e-6)


@pytest.mark.parametrize(("samples", "taps"), [(100, 1), (100, 300), (4000, 49), (4001, 49), (20_000, 700)])
def test_overlap_save_is_convolution(rng, samples, taps):
    signals, filters = rng.standard_normal((2, 1, samples)), rng.standard_normal((2, 3, taps))
    plain = [[np.convolve(x[0], h)[:samples] for h in each] for x, each in zip(signals, filters, strict=True)]
    close(filtered(signals, filters), plain, atol=1e-9)


def test_steering_is_weighted_ridge_regression(rng):
    x, variance = complex_normal(rng, 1, 3, 50), rng.uniform(0.1, 1, (1, 3, 50))
    y, demixing, plain = x.copy(), np.eye(3, dtype=complex)[None], x[0].copy()
    steer(y, demixing, variance, np.ones(3), first=False)
    for j, k in permutations(range(3), 2):
        weights = variance[0, k] ** -0.5
        cause, heard = np.r_[plain[j] * weights, PRIOR**0.5], np.r_[plain[k] * weights, 0]
        plain[k] -= np.linalg.lstsq(cause[:, None], heard)[0] * plain[j]
    close(y[0], plain, atol=1e-6)
    close(demixing @ x, y)


def test_best_order_is_nearly_always_the_best(rng):
    similarity, orders = rng.standard_normal((200, 4, 4)), np.array(list(permutations(range(4))))
    best = orders[similarity[:, orders, range(4)].sum(-1).argmax(1)]
    assert np.mean(np.all(best_order(similarity) == best, 1)) > 0.85


def test_alignment_undoes_stray_bins_and_a_swapped_band(rng):
    # Activity drifts with frequency, as it does from vowels to fricatives.
    truth = across_bins(rng.standard_normal((512, 3, 100)), 20)
    truth += truth.std() * rng.standard_normal(truth.shape)
    f, labels = np.arange(512)[:, None], np.tile([0, 1, 2], (512, 1))
    labels[320:], labels[5::16] = [1, 0, 2], [2, 0, 1]
    mended = labels[f, mended_order(truth[f, labels])]
    assert np.mean(mended == mended[0]) > 0.98
