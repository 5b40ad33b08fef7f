"""Fixed bodies are stepped as part of their carriers, and keep their own names, loads and slopes."""

from dataclasses import replace

import condyle as cd
import numpy as np
import pytest
from contact_scenes import G, each_method, on_floor, pose, run
from numpy.testing import assert_allclose, assert_array_equal
from slope_checks import least_errors, rollout_errors
from slope_scenes import SCENES

pytestmark = pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
ON_HUB = pose((0.03, -0.2, 0.1), (0.4, -1.1, 0.7))


def on_hubs(skeleton):
    """The same mechanism with each body fixed to a hub, which has its joint and two fifths of its mass."""
    bodies, turn = [], ON_HUB[:3, :3]
    for body, joint_name in zip(skeleton.bodies, skeleton.joint_names, strict=True):
        apart = np.array([2, -1, 2]) / 3 * np.sqrt(0.2 * np.linalg.eigvalsh(body.inertia)[0] / body.mass)
        central = body.inertia - 0.24 * body.mass * (apart @ apart * np.eye(3) - np.outer(apart, apart))
        hub = cd.Body(
            f"{body.name}_hub",
            body.parent,
            joint=body.joint.replace(name=joint_name),
            in_parent=body.in_parent,
            in_child=ON_HUB @ body.in_child,
            mass=0.4 * body.mass,
            com=turn @ (body.com + 0.6 * apart) + ON_HUB[:3, 3],
            inertia=0.4 * turn @ central @ turn.T,
            strict=False,
        )
        own = {"mass": 0.6 * body.mass, "com": body.com - 0.4 * apart, "inertia": 0.6 * central}
        fixed = cd.Fixed(name=f"{body.name}_weld")
        rest = cd.Body(
            body.name, hub.name, joint=fixed, in_parent=ON_HUB, shapes=body.shapes, strict=False, **own
        )
        bodies += [hub, rest]
    return skeleton.replace(bodies=bodies)


@each_method
@pytest.mark.parametrize("name", SCENES)
def test_a_body_in_two_welded_parts_moves_and_is_loaded_as_the_whole(name, method):
    scene, record = SCENES[name](), ["reactions", "contact_wrenches", "joint_torques"]
    inputs = scene.inputs | {"u": scene.u, "z": scene.z, "steps": scene.steps, "record": record}
    whole, parts = (
        skeleton.rollout(scene.q, np.tile(scene.v, (3, 1)), dt=scene.dt, method=method, **inputs)
        for skeleton in (scene.skeleton, on_hubs(scene.skeleton))
    )
    assert_allclose(parts.v, whole.v, atol=1e-7)
    # The loads follow from each body's change of momentum, with an error of the method's order.
    error = 1e-3 * max(np.abs(whole.reactions).max(), np.abs(whole.contact_wrenches).max())
    assert_allclose(parts.joint_torques, whole.joint_torques, atol=error)
    assert_allclose(parts.reactions[..., ::2, :], whole.reactions, atol=error)
    assert_allclose(parts.contact_wrenches[..., 1::2, :], whole.contact_wrenches, atol=1e-4)
    assert_array_equal(parts.contact_wrenches[..., ::2, :], 0)


@each_method
@pytest.mark.parametrize("name", ["taut_chain", "moving_anchor", "ball_sliding", "muscle by cylinder"])
def test_each_part_has_its_own_slopes(name, method):
    scene = SCENES[name]()
    skeleton = on_hubs(scene.skeleton)
    parameters = [
        f"{body}.{field}" for body in skeleton.body_names[-2:] for field in ("mass", "com", "inertia")
    ]
    errors = least_errors(
        rollout_errors, replace(scene, skeleton=skeleton, parameters=parameters), method, 1e-5
    )
    assert max(errors.values()) < 1e-5, errors


def dumbbell(**keywords):
    """A grip of 1 kg, with a ball of 2 kg fixed to each side."""
    grip = cd.Body("grip", joint=cd.Free(), in_parent=(0, 0, 0.1), mass=1, inertia=(0.01, 0.01, 0.01))
    balls = [
        cd.Body(name, "grip", joint=cd.Fixed(), in_parent=(x, 0, 0), shapes=[cd.Sphere(0.1)], mass=2)
        for name, x in (("left", -0.3), ("right", 0.3))
    ]
    return on_floor(grip, *balls, **keywords)


@each_method
def test_a_fixed_body_names_its_contacts_and_its_joint_bears_a_load(method):
    simulation = run(dumbbell(), 0.1, method=method)
    assert sorted(contact.body_b for contact in simulation.contacts) == ["left", "right"]
    assert simulation.touching("left")
    assert not simulation.touching("grip")
    assert_allclose(simulation.reactions[1:, 3:], [(0, 0, -G / 2)] * 2, atol=1e-6)


def test_one_fixed_body_can_be_kept_from_colliding():
    post = cd.Body("post", joint=cd.Fixed(), in_parent=(0, 0, 0.1), shapes=[cd.Box((1, 1, 0.1))])
    raised = [dumbbell().bodies[0].replace(in_parent=(0, 0, 0.25)), *dumbbell().bodies[1:]]
    simulation = run(cd.Skeleton([post, *raised], exclude=[("post", "left")]), 0.02)
    assert [(contact.body_a, contact.body_b) for contact in simulation.contacts] == [("post", "right")]


def test_a_spring_within_one_piece_loads_its_fixed_joints():
    tie = cd.Spring("left", (0, 0, 0), "right", (0, 0, 0), stiffness=1e8, length=0.6 - 1e-6)
    assert_allclose(run(dumbbell(springs=[tie]), 0.1).reactions[1:, 3], (-100, 100), rtol=1e-6)


def test_a_changed_mass_is_stepped():
    skeleton = dumbbell()
    run(skeleton, 0.01)
    heavier = run(skeleton.with_parameters({"left.mass": 5}), 0.1)
    assert sum(contact.force[2] for contact in heavier.contacts) == pytest.approx(8 * G)


def test_an_error_names_the_fixed_body_that_touches():
    ram = cd.Body("ram", joint=cd.Slider((0, 0, 1), locked=True), in_parent=(0, 0, 0.12), mass=1)
    pad = cd.Body("pad", "ram", joint=cd.Fixed(), shapes=[cd.Sphere(0.1)])
    with pytest.raises(cd.SimulationError, match="contact of the world with body 'pad' cannot be kept"):
        run(on_floor(ram, pad), 0.2, v=[-1])
