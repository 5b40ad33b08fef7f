"""Seeded scenes that nobody designed, with joints of every kind, limits, friction, loops and contacts."""

import warnings

import condyle as cd
import numpy as np
import pytest
from joint_zoo import pose
from known_motions import FRAME, IMPLICIT
from trees import KINDS, gentle_state

SEEDS = range(40)


def scene(seed, smooth=False):
    """A tree of bodies that do not touch at first, a start, and a step."""
    rng, bodies = np.random.default_rng(seed), []
    falls = not smooth and seed % 2
    for index in range(rng.integers(3, 7)):
        joint = list(KINDS.values())[rng.integers(len(KINDS))]
        joint = (
            joint.replace(stiffness=10 ** rng.uniform(0, 3), damping=rng.uniform(0, 0.1))
            if joint.nv
            else joint
        )
        if joint.nv and not smooth:
            joint = joint.replace(friction=rng.choice([0, 0.1]))
            if joint.nq == joint.nv:
                joint = joint.replace(
                    limits=joint.neutral[:, None] + rng.uniform(0.1, 0.4) * np.array([-1, 1])
                )
        solid = cd.Box(rng.uniform(0.04, 0.1, 3)) if index % 2 else cd.Capsule(0.03, 0.05)
        solid = solid.replace(pose=(0.15, 0, 0), friction=rng.uniform(), restitution=rng.choice([0, 0.7]))
        bodies.append(
            cd.Body(
                f"b{index}",
                f"b{rng.integers(max(index - 2, 0), index)}" if index else None,
                joint=cd.Free() if falls and not index else joint,
                in_parent=pose(rng.normal(0, 0.7, 3), (0.3, 0, 0)),
                shapes=[solid.replace(collide=bool(falls))],
            )
        )
    skeleton = cd.Skeleton(bodies)
    q = skeleton.neutral()
    poses = skeleton.body_poses(q)
    if falls:
        pairs = [(a.name, b.name) for a in bodies for b in bodies if a.name < b.name]
        skeleton = skeleton.replace(world=[cd.Plane(pose=(0, 0, poses[:, 2, 3].min() - 0.4))], exclude=pairs)
    if seed % 3 == 0 and skeleton.nv > 6:
        pin = cd.Loop("b0", np.linalg.inv(poses[0]) @ poses[-1], bodies[-1].name, np.eye(4), joint=cd.Ball())
        skeleton = skeleton.replace(loops=[pin])
    v = skeleton.assemble_velocity(q, gentle_state(skeleton, seed)[1])
    return skeleton, q, v, rng.choice([1e-3, 4e-3, FRAME])


@pytest.mark.parametrize("method", IMPLICIT)
def test_no_scene_gains_energy_in_silence(method):
    quiet = 0
    for seed in SEEDS:
        skeleton, q, v, dt = scene(seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.filterwarnings("ignore", ".*(left its domain|turns too far|artificial drag)")
            run = skeleton.simulate(0.7, dt, q=q, v=v, method=method)
        quiet += not caught
        assert (
            caught or run.energy.max() - run.energy[0] < 0.01 * skeleton.energy(run.q, run.v).kinetic.max()
        ), seed
    assert quiet >= 0.9 * len(SEEDS)


@pytest.mark.filterwarnings("ignore:.*left its domain")
def test_the_default_method_loses_little_but_what_is_dissipated():
    for seed in SEEDS:
        skeleton, q, v, _ = scene(seed, smooth=True)
        run = skeleton.simulate(0.2, 0.02, q=q, v=v, tolerance=1e-6)
        unexplained = run.energy - run.energy[0] + run.dissipation
        assert np.abs(unexplained).max() < 0.01 * skeleton.energy(run.q, run.v).kinetic.max(), seed


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
@pytest.mark.parametrize(("smooth", "share"), [(True, 0.97), (False, 0.9)])
@pytest.mark.parametrize("method", IMPLICIT)
def test_a_small_push_has_an_effect_in_proportion(method, smooth, share):
    agreed = 0
    for seed in SEEDS:
        skeleton, q, v, dt = scene(seed, smooth)
        push = skeleton.assemble_velocity(q, np.random.default_rng(seed).normal(size=skeleton.nv))
        ends = skeleton.rollout(q, v + np.outer([0, 1e-6, 1e-7], push), dt=dt, steps=50, method=method).v[
            :, -1
        ]
        coarse, fine = (ends[1:] - ends[0]) / [[1e-6], [1e-7]]
        agreed += np.linalg.norm(coarse - fine) <= 0.01 * max(np.linalg.norm(coarse), 0.01)
    assert agreed >= share * len(SEEDS)


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
@pytest.mark.parametrize("method", IMPLICIT)
def test_each_lane_of_a_rollout_equals_its_own_run_bit_for_bit(method):
    for seed in SEEDS:
        skeleton, q, v, dt = scene(seed, smooth=seed % 4 == 2)
        # Lanes that are calm beside ones that strike, fall back and split their steps.
        tau = (
            np.random.default_rng(seed).normal(size=(7, 40, skeleton.nv))
            * np.logspace(-3, 1, 7)[:, None, None]
        )
        together = skeleton.rollout(q, v, tau, dt=dt, method=method, threads=1)
        for lane, torques in enumerate(tau):
            alone = skeleton.rollout(q, v, torques[None], dt=dt, method=method)
            assert together.q[lane].tobytes() == alone.q.tobytes(), (seed, lane)
            assert together.v[lane].tobytes() == alone.v.tobytes(), (seed, lane)
