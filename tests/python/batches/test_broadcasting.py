"""A batch gives, bit for bit, what its items give one at a time."""

from concurrent.futures import ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from trees import KINDS, any_joint, gentle_state, plain_joint, random_tree, rod

CALLS = {
    "body_poses": lambda s, q, v, u, **k: s.body_poses(q, **k),
    "center_of_mass": lambda s, q, v, u, **k: s.center_of_mass(q, **k),
    "jacobian": lambda s, q, v, u, **k: s.jacobian(q, "b5", (0.1, 0.2, 0.3), **k),
    "mass_matrix": lambda s, q, v, u, **k: s.mass_matrix(q, **k),
    "forward": lambda s, q, v, u, **k: s.forward_dynamics(q, v, u, wrenches={"b2": v[..., :6]}, **k),
    "inverse": lambda s, q, v, u, **k: s.inverse_dynamics(q, v, u, wrenches={"b2": np.ones(6)}, **k),
    "not passive": lambda s, q, v, u, **k: s.forward_dynamics(q, v, passive=False, **k),
    "joint_reactions": lambda s, q, v, u, **k: s.joint_reactions(q, v, u, **k),
    "solve_mass": lambda s, q, v, u, **k: s.solve_mass(q, u, **k),
    "momentum": lambda s, q, v, u, **k: s.momentum(q, v, **k),
    "energy": lambda s, q, v, u, **k: np.add(*s.energy(q, v, **k)),
    "integrate": lambda s, q, v, u, **k: s.integrate(q, v, **k),
    "difference": lambda s, q, v, u, **k: s.difference(q, s.neutral(), **k),
}


def states(skeleton, count):
    q = np.array([skeleton.random_q(seed) for seed in range(count)])
    return q, *np.random.default_rng(0).normal(size=(2, count, skeleton.nv))


@pytest.fixture(scope="module")
def sprung():
    return random_tree(
        3,
        12,
        lambda rng: any_joint(rng).replace(stiffness=2.0, damping=0.1),
        springs=[cd.Spring("b1", (0.1, 0, 0), "b7", (0, 0.1, 0), stiffness=30, damping=1, length=0.2)],
        tethers=[cd.Tether("b4", stiffness=np.arange(1.0, 7.0), damping=0.5)],
    )


@pytest.mark.parametrize("name", CALLS)
def test_items_depend_on_neither_lanes_nor_threads_nor_position(sprung, name, lanes):
    call, few = CALLS[name], states(sprung, 13)
    alone = np.array([call(sprung, *state) for state in zip(*few, strict=True)])
    picks = np.random.default_rng(1).integers(13, size=2101)
    for threads in (1, 3):
        assert_array_equal(call(sprung, *(array[picks] for array in few), threads=threads), alone[picks])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_joint_runs_in_lanes(kind, lanes):
    skeleton = random_tree(0, 6, lambda rng: KINDS[kind], root=cd.Free())
    q, v, tau = states(skeleton, 9)
    # Some of these leave the splines' domains.
    q = skeleton.integrate(q, v)
    alone = [skeleton.forward_dynamics(*state) for state in zip(q, v, tau, strict=True)]
    assert_array_equal(skeleton.forward_dynamics(q, v, np.tile(tau, (11, 1, 1))), [alone] * 11)


def test_leading_axes_broadcast_against_each_other(sprung, lanes):
    q, v, tau = states(sprung, 10)
    grid = sprung.forward_dynamics(q[:7, None], np.asfortranarray(v), tau[0])
    assert grid.shape == (7, 10, sprung.nv) and grid.flags.c_contiguous
    assert_array_equal(grid, [[sprung.forward_dynamics(at, rate, tau[0]) for rate in v] for at in q[:7]])
    assert sprung.forward_dynamics(q[:0], v[0]).shape == (0, sprung.nv)


def test_couplings_hold_in_a_batch(lanes):
    bodies = [rod("a", joint=cd.Hinge((0, 1, 0))), rod("b", "a", joint=cd.Hinge((1, 0, 0)))]
    geared = cd.Skeleton(bodies, couplings=[cd.Coupling("b", "a", cd.Polynomial([0, 2]))])
    q, v = np.random.default_rng(0).normal(size=(2, 9000, 1)) * [1, 2]
    a = geared.forward_dynamics(q, v, threads=2)
    np.testing.assert_allclose(a[:, 1], 2 * a[:, 0], atol=1e-9)
    assert_array_equal(a[-1], geared.forward_dynamics(q[-1], v[-1]))


def test_an_error_names_the_first_bad_item(sprung, lanes):
    q, v = gentle_state(sprung, 0)
    v = np.tile(v, (3000, 1))
    v[[1234, 2900]] = 1e200
    for call in (sprung.forward_dynamics, sprung.joint_reactions):
        with pytest.raises(cd.InputError, match=r"item at index \[1234\].*overflows"):
            call(q, v, threads=2)
    v[77, 0] = np.nan
    with pytest.raises(cd.InputError, match=r"v must be finite.* at index \[77\]"):
        sprung.forward_dynamics(q, v)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_state_is_checked_in_every_entry(bad):
    skeleton = random_tree(1, 9, lambda rng: rng.choice([cd.Hinge((0, 0, 1), locked=True), plain_joint(rng)]))
    for call, names in [(skeleton.forward_dynamics, "q v tau"), (skeleton.inverse_dynamics, "q v a")]:
        for place, name in enumerate(names.split()):
            for entry in range(skeleton.nv):
                arguments = [skeleton.neutral(), *np.zeros((2, skeleton.nv))]
                arguments[place][entry] = bad
                with pytest.raises(cd.InputError, match=f"^{name} must be finite"):
                    call(*arguments, passive=False)


def test_one_state_may_come_in_any_layout(sprung):
    q, v, tau = (np.float32(rows[0]).astype(float) for rows in states(sprung, 1))
    unaligned = np.frombuffer(b"\0" + v.tobytes(), offset=1)
    for same in (v.astype(">f8"), np.float32(v), np.repeat(v, 2)[::2], unaligned, v.tolist(), np.ma.array(v)):
        assert_array_equal(sprung.forward_dynamics(q, same, tau), sprung.forward_dynamics(q, v, tau))


@pytest.mark.parametrize("threads", [0, -1, 1.5, "all"])
def test_threads_must_be_a_positive_integer(sprung, threads):
    for call in CALLS.values():
        with pytest.raises(cd.InputError, match="threads"):
            call(sprung, sprung.neutral(), *np.zeros((2, sprung.nv)), threads=threads)


def test_python_threads_share_a_skeleton(sprung):
    q, v, tau = states(sprung, 200)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: sprung.joint_reactions(q, v, tau), range(12)))
    assert_array_equal(results, [sprung.joint_reactions(q, v, tau)] * 12)
