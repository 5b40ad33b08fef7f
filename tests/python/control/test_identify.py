"""Finding parameters from synthetic recordings."""

import condyle as cd
import numpy as np
import pytest
from trees import muscular_elbow

TRUTH = {"knee.stiffness": 2.0, "knee.damping": 0.08, "knee.friction": 0.15}
GUESS = {"knee.stiffness": 0.5, "knee.damping": 0.3, "knee.friction": 0}
SHANK = cd.Skeleton(
    [
        cd.Body(
            "shank",
            joint=cd.examples.synthetic_knee().replace(name="knee", rest=0.8),
            mass=4,
            com=(0, -0.24, 0),
            inertia=(0.06, 0.01, 0.06),
        )
    ],
    gravity=(-8.5, -4.9, 0),
)


@pytest.fixture(scope="module")
def swing():
    return SHANK.with_parameters(TRUTH).simulate(3, 2.5e-4, q=[0.2], record_every=40)


def test_the_pendulum_test_recovers_a_spline_knee(swing):
    found = cd.identify(SHANK.with_parameters(GUESS), swing, TRUTH, dt=0.005)
    assert found.values == pytest.approx(TRUTH, rel=0.01)
    assert found.skeleton.parameter("knee.damping") == found.values["knee.damping"]
    assert np.abs(found.runs[0].q - swing.q).max() < 1e-3
    assert "knee.friction = 0.1" in repr(found)


def test_standard_errors_are_those_of_repeated_noise(swing):
    random, scores = np.random.default_rng(0), []
    for _ in range(3):
        q = swing.q + random.normal(0, 0.01, swing.q.shape)
        noisy = cd.Trajectory(SHANK, swing.t, q, np.gradient(q, swing.t, axis=0))
        found = cd.identify(SHANK.with_parameters(GUESS), [noisy], TRUTH, dt=0.005)
        scores += [(found.values[name] - TRUTH[name]) / found.standard_errors[name] for name in TRUTH]
        assert found.rms == pytest.approx(0.01, rel=0.15)
    assert np.abs(scores).max() < 3
    assert np.std(scores) > 0.4


def test_the_jumps_of_friction_do_not_pass_for_information(swing):
    q = swing.q + np.random.default_rng(1).normal(0, 0.01, swing.q.shape)
    noisy, names = cd.Trajectory(SHANK, swing.t, q, swing.v), [*TRUTH, "shank.mass", "shank.inertia_zz"]
    with pytest.raises(cd.InputError, match="do not determine 'knee.stiffness'.*'shank.mass'"):
        cd.identify(SHANK.with_parameters(TRUTH), noisy, names, dt=0.01)


def test_driven_recordings_give_muscles_and_vectors():
    elbow, truth = muscular_elbow(), {"flexor.max_force": 520, "flexor.slack_length": 0.135}
    controls = [{"u": [0.3, 0]}, {"u": [0.6, 0.1], "tau": [0.5]}]
    # These times lie between the steps.
    runs = [
        elbow.with_parameters(truth).simulate(0.3, 1e-3, control=each, record_every=7) for each in controls
    ]
    assert cd.identify(elbow, runs, truth, dt=0.002, controls=controls).values == pytest.approx(
        truth, rel=0.01
    )

    top = cd.Skeleton(
        [cd.Body("top", joint=cd.Ball(damping=0.01), mass=1, com=(0, 0, -0.1), inertia=(0.02, 0.03, 0.04))]
    )
    run = top.with_parameters({"top.com": (0.02, -0.01, -0.12)}).simulate(1, 0.01, v=(1, 2, 3))
    found = cd.identify(top, run, ["top.com"], dt=0.01, fit_starts=False)
    assert found.values["top.com"] == pytest.approx([0.02, -0.01, -0.12], abs=1e-7)


def test_what_the_recordings_do_not_determine_is_named():
    joint = cd.Hinge((0, 1, 0), damping=0.02)
    pendulum = cd.Skeleton([cd.Body("bob", joint=joint, mass=1, com=(0, 0, -0.3), inertia=(0.01,) * 3)])
    run = pendulum.simulate(1, 0.01, q=[0.5])
    with pytest.raises(cd.InputError, match="do not determine 'bob.inertia_xx': their motion"):
        cd.identify(pendulum, run, ["bob.damping", "bob.inertia_xx"], dt=0.01)
    with pytest.raises(
        cd.InputError, match="do not determine 'bob.mass', 'bob.damping', 'bob.inertia_yy': a change"
    ):
        cd.identify(pendulum, run, ["bob.mass", "bob.damping", "bob.inertia_yy", "bob.friction"], dt=0.01)
    with pytest.raises(cd.InputError, match="no field named 'drag'"):
        cd.identify(pendulum, run, ["bob.drag"], dt=0.01)
