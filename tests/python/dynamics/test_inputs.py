"""`step`, `simulate` and `rollout` take the same inputs, and give the same motion."""

import copy
from concurrent.futures import ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest
from joint_zoo import pose
from known_motions import IMPLICIT, METHODS
from trees import rod, rotor

DT, STEPS = 2e-3, 20
HINGE = cd.Hinge((0, 1, 0))


def arm(method):
    joint = HINGE.replace(stiffness=5, damping=0.1)
    return cd.Skeleton(
        [rod("a", joint=joint), rod("b", "a", joint=joint, in_parent=(0, 0, -1))],
        tethers=[cd.Tether("b", stiffness=10, damping=1)],
        motors=[cd.Motor("a", 2)] if method in IMPLICIT else [],
        actuators=[cd.Actuator("elbow", "b", gear=3, range=(-0.5, 0.5))],
    )


def schedules(skeleton, count):
    rng = np.random.default_rng(0)
    widths = {"tau": 2, "target": 2, "target_velocity": 2, "u": 1, "speeds": len(skeleton.motors)}
    inputs = {name: rng.normal(0, 0.3, (count, STEPS, width)) for name, width in widths.items()}
    anchors = [[pose(*rng.normal(0, 0.1, (2, 3))) for _ in range(STEPS)] for _ in range(count)]
    return inputs | {
        "anchors": {"b": np.array(anchors)},
        "wrenches": {"b": rng.normal(size=(count, STEPS, 6))},
    }


def pick(inputs, index):
    return {
        name: pick(value, index) if isinstance(value, dict) else value[index]
        for name, value in inputs.items()
    }


@pytest.mark.parametrize("method", METHODS)
def test_arrays_give_what_steps_give(method):
    skeleton = arm(method)
    inputs, start = schedules(skeleton, 3), (np.zeros(2), np.zeros(2))
    runs = skeleton.rollout(*start, dt=DT, method=method, **inputs)
    with ThreadPoolExecutor(2) as pool:
        sent = skeleton.rollout(*start, dt=DT, method=method, executor=pool, chunk_size=2, **inputs)
    np.testing.assert_array_equal(sent.v, runs.v)
    for index in range(3):
        simulation, own = cd.Simulation(skeleton, DT, method=method), pick(inputs, index)
        for step in range(STEPS):
            simulation.step(**pick(own, step))
        run = skeleton.simulate(STEPS * DT, DT, control=own, method=method)
        np.testing.assert_array_equal(run.v, runs.v[index])
        np.testing.assert_array_equal(run.v[-1], simulation.v)


@pytest.mark.parametrize("name", ["tau", "target", "target_velocity", "u", "speeds", "anchors", "wrenches"])
def test_each_input_acts_and_may_be_constant(name):
    skeleton = arm("sdirk2")
    constant = {name: pick(schedules(skeleton, 1), (0, 0))[name]}
    run = skeleton.simulate(STEPS * DT, DT, control=constant)
    assert np.abs(run.v).max() > 1e-5
    np.testing.assert_array_equal(skeleton.simulate(STEPS * DT, DT, control=lambda *_: constant).v, run.v)
    np.testing.assert_array_equal(skeleton.rollout([0, 0], [0, 0], dt=DT, steps=STEPS, **constant).v, run.v)


def test_commands_are_geared_clipped_and_held():
    simulation = cd.Simulation(rotor(HINGE, actuators=[cd.Actuator("drive", "rotor", 3, (-1, 1))]), 0.01)
    assert simulation.skeleton.command_names == ["drive"]
    simulation.step(u=[5])
    simulation.step(n=9)
    assert simulation.v == pytest.approx([3 / 0.01 * 0.1])


@pytest.mark.parametrize("method", IMPLICIT)
def test_a_damped_joint_lags_its_target_unless_it_is_given_its_velocity(method):
    skeleton, target = rotor(HINGE.replace(stiffness=100, damping=10)), 0.01 * np.arange(1, 201)[:, None]

    def lag(**more):
        return 2 - skeleton.simulate(2, 0.01, control={"target": target, **more}, method=method).q[-1, 0]

    assert lag() == pytest.approx(0.1)
    assert lag(target_velocity=1) == pytest.approx(0, abs=1e-9)
    assert lag(target_velocity="auto") == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "steps="),
        ({"tau": np.zeros((5, 2)), "target": np.zeros((4, 2))}, "has [45] steps"),
        ({"tau": np.zeros((5, 2)), "steps": 4}, "tau has 5 steps"),
        ({"u": np.zeros((5, 2))}, r"u must have shape \(..., steps, 1\)"),
        ({"u": [[np.nan]]}, "u must be finite"),
        ({"target_velocity": "auto", "steps": 1}, "beside a target"),
        ({"anchors": {"a": np.zeros((5, 3))}}, "body 'a' has none"),
        ({"anchors": {"b": np.zeros((5, 4, 4))}}, r"anchors at index \[0\] must be a rigid pose"),
        ({"z": [1], "steps": 1}, "z must have shape"),
    ],
)
def test_bad_inputs_are_named(inputs, words):
    with pytest.raises(cd.InputError, match=words):
        arm("sdirk2").rollout([0, 0], [0, 0], dt=DT, **inputs)


def test_a_schedule_of_the_wrong_length_is_refused():
    with pytest.raises(cd.InputError, match=r"target must have shape \(2,\) or \(5, 2\), got \(4, 2\)"):
        arm("sdirk2").simulate(5 * DT, DT, control={"target": np.zeros((4, 2))})


def test_a_controller_may_step_a_copy_but_not_its_own_simulation():
    simulation = cd.Simulation(cd.examples.cart_pole(), DT)
    snapshot = simulation.snapshot()
    for meddle in (simulation.step, lambda: simulation.restore(snapshot), lambda: simulation.run(DT)):
        with pytest.raises(cd.SimulationError, match="may read it but not step"):
            simulation.run(5 * DT, control=lambda *_, meddle=meddle: meddle() or {})
    assert len(simulation.run(5 * DT, control=lambda *_: copy.copy(simulation).step() or {})) == 6
