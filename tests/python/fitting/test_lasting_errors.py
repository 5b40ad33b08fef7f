"""Synthetic recordings whose errors are smooth in time, as filtering and soft tissue make them."""

import condyle as cd
import numpy as np
import pytest
from paths import columns, drifting, hinge, miss, noisy, poses, ring
from scipy.ndimage import gaussian_filter1d

KNEE = cd.examples.synthetic_knee()
ALONG = np.linspace(0.02, 0.98, 60)
SEEDS = pytest.mark.parametrize("seed", range(3))


def knee(shares):
    return KNEE.transform(np.radians(120) * shares[:, None])


def cycles(count, times):
    return 0.5 - 0.5 * np.cos(np.linspace(0, 2 * np.pi * times, count))


def chewing(shares, width=1.0):
    opening, side = 1 - np.cos(2 * np.pi * shares), width * np.sin(2 * np.pi * shares)
    return poses(columns(0, 0.035 * side, -0.1 * opening), 1e-3 * columns(3 * opening, -opening, 1.2 * side))


@SEEDS
@pytest.mark.parametrize("given", [False, True])
def test_one_slow_pass_is_not_traced(seed, given):
    shares = np.linspace(0, 1, 2000)
    fit = cd.fit_curve(drifting(knee(shares), 0.7, 0.98, seed), shares if given else None)
    # The errors themselves are 1.2 degrees and 1.2 mm.
    assert miss(fit.joint, knee(ALONG)) < 0.9
    axes = fit.helical_axis(np.linspace(*fit.joint.domain[0], 200)[20:-20, None]).direction
    assert np.degrees(np.arccos(np.abs(axes[:, 2]).min())) < 25


@SEEDS
def test_one_filtered_pass_of_a_hinge_is_a_hinge(seed):
    errors = gaussian_filter1d(np.random.default_rng(seed).normal(0, 2, (400, 6)), 6, axis=0)[50:-50]
    offsets, shares = poses(np.radians(errors[:, :3]), 1e-3 * errors[:, 3:]), np.linspace(0, 1, 300)
    assert cd.fit_curve(hinge(1.5 * shares) @ offsets).compare().hinge_is_enough
    assert not cd.fit_curve(knee(shares) @ offsets).compare().hinge_is_enough


def test_fine_detail_that_recurs_is_kept():
    def path(shares):
        return poses(columns(0.03 * np.sin(25 * shares), 0, 1.5 * shares), 0.0)

    fit = cd.fit_curve(drifting(path(cycles(900, 3)), 0.2, 0.9, 0))
    assert miss(fit.joint, path(ALONG)) < 0.2


@pytest.mark.parametrize("seed", [*range(3), *range(10, 18)])
def test_the_curve_does_not_stray_between_held_postures(seed):
    fit = cd.fit_curve(drifting(knee(np.repeat(np.linspace(0, 1, 5), 60)), 0.2, 0.9, seed))
    assert miss(fit.joint, knee(ALONG)) < 0.4


@SEEDS
@pytest.mark.parametrize("resting", [3000, 20000])
def test_a_brief_motion_after_a_long_rest(seed, resting):
    fit = cd.fit_curve(drifting(knee(np.r_[np.zeros(resting), cycles(150, 1)]), 0.1, 0.9, seed))
    assert miss(fit.joint, knee(ALONG)) < 0.2
    assert not fit.outliers[resting:].any()


def test_wild_poses_about_a_rest_are_no_motion():
    measured = noisy(knee(np.zeros(1000)), 0.2)
    measured[::25] = noisy(measured[::25], 20, seed=1)
    with pytest.raises(cd.InputError, match="no motion"):
        cd.fit_curve(measured)


@SEEDS
def test_a_loop_does_not_shrink(seed):
    fit = cd.fit_curve(drifting(chewing(np.linspace(0, 6, 600)), 0.4, 0.97, seed), periodic=True)
    assert miss(fit.joint, chewing(ALONG)) < 0.45


def test_a_narrow_loop_keeps_its_tips():
    fit = cd.fit_curve(noisy(chewing(np.linspace(0, 6.1, 600), 0.3), 0.15), periodic=True)
    assert miss(fit.joint, chewing(ALONG, 0.3)) < 0.2


@SEEDS
def test_a_curl_is_followed(seed):
    fit = cd.fit_curve(drifting(ring(5.7 * cycles(300, 2)), 1.0, 0.9, seed))
    assert miss(fit.joint, ring(5.7 * ALONG)) < 1
    assert fit.unit == "m"
