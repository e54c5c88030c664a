"""How well an arm's motion, at some lag, explains what was seen over a few seconds.

A signal's step is the joints' step times a gain, and the gain varies smoothly with the joints: a
Gaussian process, which needs no kinematics. It is judged against "a smooth function of time", so
a signal that merely moves smoothly, as a passer-by does, is no evidence.
"""

from collections.abc import Sequence

import numpy as np

from teleop_recorder.align.latency.motion import Path
from teleop_recorder.align.sampling import Floats

_REACHES = (4.0, np.inf)
"""Length scales of a gain, in spans of a joint."""
_NOISE_SHARES = 10.0 ** np.arange(-6, 2)
_UNRELATED_SCALES_S = np.array([0.1, 0.2, 0.4, 1.0])
_JITTER, _BLUR = 3.0, 3.0
"""Noise in a position, and noise that grows with speed, against the noise in a step."""
_FINEST = 1e-5
"""No step is measured more finely, squared, though a made-up picture's may seem to be."""
_INDEPENDENT = 4
"""A picture's signals err together, so many of them count for no more than this many."""


class Stretch:
    """`steps` has a column for each signal, and a row for each interval of `times_s`."""

    def __init__(self, times_s: Floats, steps: Floats, paths: Sequence[Path]) -> None:
        self.times_s, self._paths, count = times_s, paths, len(steps)
        speeds = ((steps / (steps.std(axis=0) + 1e-9)) ** 2).mean(axis=1)
        noise = np.diag(1 + _BLUR * speeds / (speeds.mean() + 1e-30))
        noise += _JITTER * (2 * np.eye(count) - np.eye(count, k=1) - np.eye(count, k=-1))
        self._whiten = np.linalg.inv(np.linalg.cholesky(noise))
        self._steps = self._whiten @ steps
        lengths = np.diff(times_s)
        middles = times_s[1:] - lengths / 2
        apart = (middles[:, None] - middles) / _UNRELATED_SCALES_S[:, None, None]
        smooth = np.exp(-(apart**2) / 2) * np.outer(lengths, lengths)
        self._unrelated = self._likelihoods(smooth).max(axis=0)
        self._noise = -count / 2 * np.log((self._steps**2 + _FINEST).sum(axis=0))

    def weigh(self, lags_s: Floats) -> Floats:
        """Two log-likelihood ratios for each lag.

        Support is about 0 unless the arm explains what nothing else does. Fit is against noise:
        it proves nothing, but its peaks are broad, and show where to look.
        """
        # Each signal follows one arm, and another's joints would only blur the fit.
        fits = np.concatenate([self._fits(each, lags_s) for each in self._paths])
        best = fits.max(axis=0)
        both = np.array([np.logaddexp(0, best - self._unrelated), best - self._noise])
        return np.asarray(both.sum(axis=2) / max(best.shape[1] / _INDEPENDENT, 1))

    def _fits(self, path: Path, lags_s: Floats) -> Floats:
        """Shape (reaches, lags, signals)."""
        joints = path.at(self.times_s - lags_s[:, None])
        joints = joints - joints[:, :1]
        moves, places = np.diff(joints, axis=1), (joints[:, 1:] + joints[:, :-1]) / 2
        squares = (places**2).sum(axis=2)
        apart = squares[:, :, None] + squares[:, None] - 2 * places @ places.swapaxes(1, 2)
        alike = moves @ moves.swapaxes(1, 2)
        return np.array([self._likelihoods(alike * np.exp(-apart / 2 / r**2)) for r in _REACHES])

    def _likelihoods(self, covariances: Floats) -> Floats:
        """Shape (covariances, signals), at each signal's own best scale and share of noise."""
        powers, axes = np.linalg.eigh(self._whiten @ covariances @ self._whiten.T)
        powers = np.maximum(powers, 0)
        powers /= powers.mean(axis=1, keepdims=True) + 1e-30
        variances = powers[:, None] + _NOISE_SHARES[:, None]
        squares = (axes.swapaxes(1, 2) @ self._steps) ** 2 + _FINEST
        misfit = len(self._steps) * np.log((1 / variances) @ squares)
        return np.asarray(-(misfit + np.log(variances).sum(axis=2)[..., None]).min(axis=1) / 2)
