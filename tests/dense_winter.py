"""Winter et al.'s equations with every matrix written out: slow, plain, and what the fast code must agree with."""

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve, toeplitz


def mixing_matrix(filters, frame, gap=0):
    """Eq. 7 and 8. The sources' first `gap` samples reach no mic."""
    taps = filters.shape[-1]

    def block(h):
        return toeplitz(np.r_[h[-1], np.zeros(frame - taps)], np.r_[h[::-1], np.zeros(frame - taps)])

    return np.block([[np.pad(block(h), ((0, 0), (gap, 0))) for h in mic] for mic in filters])


def mmse(h, r, noise, x):
    """Eq. 18, as printed."""
    return np.linalg.solve(noise * np.linalg.inv(r) + h.T @ h, h.T @ x)


def _inverse_and_log_det(matrix):
    factor = cho_factor(matrix)
    return cho_solve(factor, np.eye(len(matrix))), 2 * np.log(np.diag(factor[0])).sum()


class DenseFrame:
    """One frame `(mics, samples)` and its sources' cepstra."""

    def __init__(self, filters, noise, cepstra, frame, gap=0):
        self.size = frame.shape[-1] + gap
        self.h, self.x = mixing_matrix(filters, frame.shape[-1], gap), frame[:, filters.shape[-1] - 1 :].ravel()
        self.mirrored = np.eye(cepstra.shape[-1], self.size)
        self.mirrored[1:] += np.roll(self.mirrored[1:, ::-1], 1, 1)
        self.spectra = np.exp(2 * np.fft.fft(cepstra @ self.mirrored).real)
        self.blocks = [toeplitz(r) for r in np.fft.ifft(self.spectra).real]  # eq. 19
        self.r = block_diag(*self.blocks)
        self.c, self.log_det_mixture = _inverse_and_log_det(noise * np.eye(len(self.h)) + self.h @ self.r @ self.h.T)
        self.a, self.u = self.h.T @ self.c @ self.h, self.h.T @ (self.c @ self.x)

    def ica(self):
        """Eq. 21 to 23, and the gradient."""
        inverses, log_dets = zip(*map(_inverse_and_log_det, self.blocks), strict=True)
        y, inverse = self.r @ self.u, block_diag(*inverses)
        log_density = -(sum(log_dets) + y @ inverse @ y) / 2
        slope = self.a - inverse / 2 + np.outer(self.u - 2 * self.a @ y, self.u) / 2
        return -(sum(log_dets) - self.log_det_mixture + log_density), self._in_cepstra(slope)

    def ml(self):
        """The negative log likelihood, and the gradient."""
        slope = (self.a - np.outer(self.u, self.u)) / 2
        return (self.log_det_mixture + self.x @ self.c @ self.x) / 2, self._in_cepstra(slope)

    def _in_cepstra(self, slope):
        """tr(slope dR), where dR is the Toeplitz matrix of eq. 20."""
        lag, gradient = toeplitz(np.arange(self.size)).ravel(), []
        for p, spectrum in enumerate(self.spectra):
            own = slice(p * self.size, (p + 1) * self.size)
            derivatives = np.fft.ifft(2 * spectrum * np.fft.fft(self.mirrored)).real
            gradient.append(derivatives @ np.bincount(lag, slope[own, own].ravel()))
        return np.array(gradient)


def ica_cost(filters, mixing, cepstra, x):
    """Stands in for `cepstral_ica.cost`."""
    return _frame_by_frame(DenseFrame.ica, filters, mixing, cepstra, x)


def ml_cost(filters, mixing, prior, cepstra, x):
    """Stands in for `cepstral_ml.cost`."""
    value, gradient = _frame_by_frame(DenseFrame.ml, filters, mixing, cepstra, x)
    pull = np.linalg.solve(prior.covariance, (cepstra - prior.mean)[..., None])[..., 0]
    return value + np.sum(pull * (cepstra - prior.mean), (1, 2)) / 2, gradient + pull


def _frame_by_frame(cost, filters, mixing, cepstra, x):
    frames = zip(cepstra, mixing.frames(x), strict=True)
    values, gradients = zip(
        *(cost(DenseFrame(filters, mixing.noise, *each, mixing.gap)) for each in frames), strict=True
    )
    return np.array(values), np.array(gradients)
