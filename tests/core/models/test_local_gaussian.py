"""The local Gaussian model against its equations, written plainly."""

import numpy as np
import pytest

from bss_cli.core.kernels import hermitian
from bss_cli.core.kernels.arrays import unit_length
from bss_cli.core.models.local_gaussian import equations, stereo
from bss_cli.core.models.local_gaussian.estimation import filtered_images, inferred_variances
from bss_cli.core.models.local_gaussian.variances import Smoothing
from tests.draws import close, complex_normal, definite


@pytest.mark.parametrize(
    ("smoothing", "steps"), [(Smoothing(3, 0.05, 20, 0.07, 0.5), 9), (Smoothing(0.7, 0.25, 20, 0.1), 20)]
)
def test_variances_depend_on_no_frame_beyond_their_reach(rng, smoothing, steps):
    x, reach = complex_normal(rng, 64, 2, 60).astype(np.complex64), smoothing.reach(steps)
    spatial = hermitian.pack(definite(rng, 64, 3, mics=2)).astype(np.float32)
    near = inferred_variances(x[..., 30 - reach : 31 + reach], spatial, smoothing, steps)
    close(near[..., reach], inferred_variances(x, spatial, smoothing, steps)[..., 30], atol=1e-5)


def plain_cost(x, spatial, v):
    """A bin's mean of M log(x' C^-1 x / M) + log det C."""
    covariances = np.einsum("nt,nij->tij", v, spatial)
    levels = np.einsum("it,tij,jt->t", x.conj(), np.linalg.inv(covariances), x).real / len(x)
    return np.mean(len(x) * np.log(levels) + np.linalg.slogdet(covariances)[1])


@pytest.mark.parametrize("mics", [2, 3, 4])
def test_the_updates_are_the_plain_equations(rng, mics):
    x, spatial, v = complex_normal(rng, mics, 9), definite(rng, 3, mics=mics), rng.uniform(0.1, 1, (3, 9))
    scm = hermitian.pack(spatial)[None]
    points = equations.statistics(x[None], scm, v[None])
    updated = equations.update_variances(v[None], scm, points)[0]
    for t, point in enumerate(x.T):
        inverse = np.linalg.inv(np.tensordot(v[:, t], spatial, 1))
        z = inverse @ point / np.sqrt((point.conj() @ inverse @ point).real / mics)
        ratios = [(z.conj() @ r @ z / np.trace(r @ inverse)).real for r in spatial]
        close(updated[:, t] / v[:, t] - equations.MIN_RATIO, ratios)
    close(equations.cost(points), plain_cost(x, spatial, v))
    nudge = 1e-6 * definite(rng, 3, mics=mics)
    slope = (plain_cost(x, spatial - nudge, v) - plain_cost(x, spatial + nudge, v)) / 2
    close(np.sum(equations.scm_gradient(v[None], points) * hermitian.pack(nudge)), slope, rtol=1e-5)


def test_the_closed_forms_for_stereo_are_the_general_equations(rng):
    x, v = unit_length(complex_normal(rng, 4, 2, 9)), rng.uniform(0.1, 1, (4, 3, 9))
    scm, points = hermitian.pack(definite(rng, 4, 3, mics=2)), stereo.unit_outer(x)
    general = equations.statistics(x, scm, v)
    updated, *terms = stereo.update_variances(v, stereo.geometry(points, scm))
    close(updated, equations.update_variances(v, scm, general))
    close(stereo.cost(*terms), equations.cost(general))
    close(stereo.scm_gradient(points, scm, v, *terms), equations.scm_gradient(v, general), atol=1e-12)


@pytest.mark.parametrize("mics", [2, 4])
def test_the_scm_update_recovers_planted_covariances(rng, mics):
    steering = complex_normal(rng, 3, mics, 1)
    planted, v = steering @ hermitian.adjoint(steering) + 0.1 * np.eye(mics), rng.exponential(1, (3, 10_000)) ** 3
    x = np.einsum("nij,njt,nt->it", np.linalg.cholesky(planted), complex_normal(rng, 3, mics, 10_000), v**0.5)
    scm, v = hermitian.pack(definite(rng, 3, mics=mics))[None], v[None]
    for _ in range(60):
        scm, scale = equations.update_scm(scm, equations.scm_gradient(v, equations.statistics(x[None], scm, v)))
        v = v * scale
    truth = hermitian.pack(planted)
    close(scm[0], truth * mics / hermitian.trace(truth), atol=0.04)


@pytest.mark.parametrize(("mics", "sources"), [(2, 1), (2, 2), (2, 5), (3, 4)])
def test_images_are_the_plain_wiener_estimates(rng, mics, sources):
    x, v = complex_normal(rng, 4, mics, 9), rng.uniform(0.1, 1, (4, sources, 9))
    spatial, pickup = definite(rng, 4, sources, mics=mics), complex_normal(rng, 4, sources, 3, mics)
    inverse = np.linalg.inv(np.einsum("fnt,fnij->ftij", v, spatial))
    plain = np.einsum("fnoi,fnt,fnij,ftjk,fkt->fnot", pickup, v, spatial, inverse, x)
    close(filtered_images(x, hermitian.pack(spatial), v, pickup), plain, atol=1e-5)


@pytest.mark.parametrize("apart", [0, 0.003, 0.1, 1])
def test_stereo_images_sum_to_the_mixture_however_close_the_sources(rng, apart):
    steering = complex_normal(rng, 50, 1, 2, 1) + apart * complex_normal(rng, 50, 3, 2, 1)
    spatial = hermitian.loaded(hermitian.pack(steering @ hermitian.adjoint(steering)), 1e-5).astype(np.float32)
    x, v = complex_normal(rng, 50, 2, 9).astype(np.complex64), rng.choice(np.float32([1e-4, 0.5, 1]), (50, 3, 9))
    images = filtered_images(x, spatial, v, np.tile(np.eye(2), (50, 3, 1, 1)))
    close(images.sum(1), x, atol=1e-4)
