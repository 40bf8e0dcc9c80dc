"""Any number of sources in a room, fully blind: what Winter et al. leave as future work.

Each source has a full-rank spatial covariance in each bin (Duong, Vincent and Gribonval, 2010), which has room for
its echoes. Clustering on short frames, where one source owns each point, says who is who. The covariances are then
learnt on frames long enough to hold the room's response, and applied with the same MMSE estimator as known filters.
"""

from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import loaded, outer, trace
from bss_cli.core.models.cacgmm.clustering import DIMENSIONS, blind_masks
from bss_cli.core.models.interface import Fit, Problem, has_settled
from bss_cli.core.models.local_gaussian.rendering import Directions, WienerModel
from bss_cli.core.models.local_gaussian.variances import VOICE_HZ, Smoothing, Wiener
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.recording import Recording, Window
from bss_cli.core.signal.smoothing import across_bins
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import FullRankOptions

CLUSTERED_SECONDS, LEARNT_SECONDS = 24, 64
CLUSTERED_HZ = 8000
WARM_UP = 3  # steps on the variances alone
STEPS, MOMENTA = (6, 9), (0, 0.5)  # in each block, from the least sound to learn on to the most
TOLERANCE = 0.006
TOGETHER = 0.42  # the correlation of two stems' envelopes; different talkers stay under it


def fit(problem: Problem, options: FullRankOptions) -> Fit:
    clustered, learnt = problem.passages.excerpt(CLUSTERED_SECONDS), problem.passages.excerpt(LEARNT_SECONDS)
    rough = _rough_stems(clustered, problem)
    problem.progress(0.3)

    frame_ms = options.frame_ms or _frame_ms(learnt.seconds, crowded=problem.sources > learnt.channels)
    stft = Stft.lasting(frame_ms, learnt.rate)
    spectra = learnt.spectra(stft)
    basis = Basis.of(spectra, min(max(DIMENSIONS, problem.sources), max(problem.rank, 2)))
    spatial, at_mics = _first_covariances(clustered, rough, stft, basis)
    smoothing = Smoothing(3 * max(frame_ms / 500, 1), 0.05, stft.bin_at(VOICE_HZ, learnt.rate), pull=0.07)
    spectra = basis.whiten @ spectra  # under the same name, so that one copy is held
    wiener = Wiener(spectra, spatial, smoothing)
    wiener.infer(WARM_UP)
    cost: list[float] = []
    while len(cost) < options.iterations and not has_settled(cost, TOLERANCE):
        cost.append(wiener.learn())
        problem.progress(1 - 0.7 * 0.85 ** len(cost))

    # Going further silences a talker who has paused, but trusts the covariances more than a short clip allows.
    steps, momentum = (np.interp(learnt.seconds, (10, 50), ends) for ends in (STEPS, MOMENTA))
    smoothing = replace(smoothing, momentum=float(momentum))
    model = WienerModel(problem, Directions(stft, basis, wiener.spatial), smoothing, round(steps), at_mics)
    notes = [f"two stems rise and fall together, so there may be fewer than {problem.sources} sources"] * _split(rough)
    return Fit(model, len(cost), has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms}, notes=notes)


def _frame_ms(seconds: float, *, crowded: bool) -> float:
    """A longer frame holds more of the room, but leaves fewer frames to learn from, and more sources in each point."""
    return float(round((384 if crowded else 576) * (seconds / 10) ** 0.45))


def _rough_stems(recording: Recording, problem: Problem) -> Recording:
    """The first mic through blind masks. Only their levels are used, on other frames."""
    stft = Stft.lasting(min(128, 50 * recording.seconds + 8), recording.rate, overlap=2)
    frames = stft.covering(0, recording.samples)
    spectra = stft.analyse(recording, frames, stft.bin_at(CLUSTERED_HZ, recording.rate))
    masked = blind_masks(spectra, problem.sources, problem.seed) * spectra[:, :1]
    return Window(stft.synthesise(masked, frames, 0, recording.samples), recording.rate)


def _split(rough: Recording) -> bool:
    """Whether two of the stems look like halves of one source."""
    stft = Stft.lasting(min(256, 50 * rough.seconds + 8), rough.rate, overlap=1)
    envelopes = np.sqrt(across_bins(np.abs(stft.analyse(rough, bins=stft.bin_at(4000, rough.rate))), 2))
    envelopes -= envelopes.mean(2, keepdims=True)
    products = np.einsum("fnt,fkt->nk", envelopes, envelopes)
    sizes = np.sqrt(np.diag(products))
    return bool(np.any(np.triu(products, 1) > TOGETHER * np.outer(sizes, sizes)))


def _first_covariances(recording: Recording, rough: Recording, stft: Stft, basis: Basis) -> tuple[Array, Array]:
    """Each source's covariances over the points that it owns, and its power at each mic."""
    bins, dimensions, _ = basis.whiten.shape
    spectra, masks = stft.analyse(recording, bins=bins), power(stft.analyse(rough, bins=bins)) + 1e-20
    masks /= masks.sum(1, keepdims=True)
    top = stft.bin_at(CLUSTERED_HZ, recording.rate)
    masks[top:] = masks[top // 2 : top].mean(0)
    spatial = np.empty((bins, rough.channels, dimensions**2), np.float32)

    def gather(chunk: slice) -> None:
        scatter = masks[chunk] @ outer(basis.whiten[chunk] @ spectra[chunk]).swapaxes(1, 2)
        spatial[chunk] = loaded(scatter * dimensions / (trace(scatter) + 1e-20), 1e-4)

    for_chunks(gather, masks)
    return spatial, (masks @ power(spectra).swapaxes(1, 2)).sum(0)
