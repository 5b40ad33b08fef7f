"""Intervals from `samples` cover a known synthetic joint about as often as they say, and are not too wide."""

import condyle as cd
import numpy as np
import pytest
from paths import columns, differences, drifting, noisy, poses, rms, saddle

PLACES = np.array([[0.2], [0.5], [0.8]])
CYCLES = 0.5 - 0.5 * np.cos(np.linspace(0, 6 * np.pi, 150))


def path(s):
    return poses(columns(0.1 * np.sin(3 * s), 0, 1.2 * s), columns(0.02 * s**2, 0.01 * np.cos(4 * s), 0))


def readings(transform):
    """Positions, and their slopes, on which moment arms depend."""
    here, there = (transform(PLACES + step)[:, :3, 3] for step in (0, 1e-4))
    return np.stack([here, 1e4 * (there - here)])


def with_own_offsets(seed):
    offsets = noisy(np.tile(np.eye(4), (5, 1, 1)), 0.6, (seed, 9))
    return [noisy(path(CYCLES[:26]), 0.2, (seed, k)) @ offset for k, offset in enumerate(offsets)]


@pytest.mark.parametrize(
    ("record", "q", "widest"),
    [
        (lambda seed: noisy(path(CYCLES), 0.5, seed), CYCLES, 2.5),
        # Errors that last a third of a pass shift the path more than they tilt it, but count alike for both.
        (lambda seed: drifting(path(CYCLES), 0.5, 0.8, seed), CYCLES, 3.5),
        (with_own_offsets, [CYCLES[:26]] * 5, 2.5),
    ],
    ids=["noise", "lasting errors", "trials"],
)
def test_intervals_cover_the_truth(record, q, widest):
    truth, errors, spreads, covered = readings(lambda s: path(s[:, 0])), [], [], []
    for seed in range(20):
        fit = cd.fit_curve(record(seed), q)
        drawn = np.array([readings(joint.transform) for joint in fit.samples(39, seed)])
        covered.append((drawn.min(axis=0) < truth) & (truth < drawn.max(axis=0)))
        errors.append(readings(fit.joint.transform) - truth)
        spreads.append(drawn.std(axis=0))
    for kind in range(2):
        assert np.mean(np.array(covered)[:, kind]) > 0.88
        assert rms(np.array(spreads)[:, kind]) < widest * rms(np.array(errors)[:, kind])


def test_samples_of_a_surface_spread_as_far_as_it_errs():
    q = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 2))
    fit = cd.fit_surface(noisy(saddle(q)), q)
    fitted = fit.joint.transform(q)
    spread = rms([differences(joint.transform(q), fitted) for joint in fit.samples(10, 0)])
    assert 0.7 < spread / rms(differences(fitted, saddle(q))) < 2


def test_seeds_and_counts():
    fit = cd.fit_curve(noisy(path(CYCLES)))
    assert fit.samples(3, seed=1)[:2] == fit.samples(2, seed=1) != fit.samples(2, seed=2)
    assert fit.samples(1) != fit.samples(1)
    np.testing.assert_array_equal(fit.samples(1)[0].domain, fit.joint.domain)
    for n, seed in (0, 0), (1.5, 0), (10**9, 0), (1, -1):
        with pytest.raises(cd.InputError):
            fit.samples(n, seed)
