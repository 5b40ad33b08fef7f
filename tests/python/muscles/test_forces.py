"""Muscle forces at a state, and the dynamics under given ones."""

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from saving.everything import every_muscle

SIZES = {"max_force": 1000, "optimal_length": 0.1, "slack_length": 0.2}
LINE = [cd.PathPoint(None, (0, 0, 0)), cd.PathPoint("weight", (0, 0, 0))]
LEG = cd.examples.muscled_leg()


def hanging(**keywords):
    """A weight whose coordinate is the muscle's length."""
    weight = cd.Body("weight", joint=cd.Slider((0, 0, -1)), mass=10)
    return cd.Skeleton([weight], muscles=[cd.Muscle("biceps", LINE, **SIZES | keywords)])


def random_state(skeleton, count=4):
    rng = np.random.default_rng(1)
    q = skeleton.integrate(skeleton.neutral(), rng.uniform(0, 0.6, (count, skeleton.nv)))
    return q, *rng.normal(size=(2, count, skeleton.nv)), rng.uniform(0, 300, (count, len(skeleton.muscles)))


@pytest.mark.parametrize("curves", [cd.MillardCurves(passive_slack=0.1), cd.ThelenCurves()])
def test_a_fibre_at_its_optimal_length_gives_its_maximal_force(curves):
    rigid = hanging(curves=curves, rigid_tendon=True, pennation=0.3)
    assert_allclose(rigid.muscle_forces(0.2 + 0.1 * np.cos(0.3), 0, 0.5), 500 * np.cos(0.3), rtol=1e-6)
    elastic, taut = hanging(curves=curves), 0.1 + 0.2 * (1 + curves.tendon_strain)
    assert_allclose(elastic.muscle_forces(taut, 0, 1), 1000, rtol=1e-6)
    assert_allclose(elastic.initial_state(taut, activation=1), [1, 0.1], rtol=1e-6)
    for skeleton in (rigid, elastic):
        shortening, still, lengthening = skeleton.muscle_forces(0.3, [[-0.2], [0], [0.2]], 1)[:, 0]
        assert 0 < shortening < 0.8 * still < still * 1.1 < lengthening


def test_the_state_has_an_activation_for_each_muscle_and_a_length_for_each_elastic_one():
    arm = every_muscle()
    assert arm.state_names[:2] == ["m0.activation", "m0.fiber_length"]
    assert arm.state_names[-2:] == ["m4.activation", "m5.activation"]
    assert arm.initial_state(np.zeros((3, 1, 1)), activation=np.full((2, 6), 0.5)).shape == (3, 2, 10)
    assert_allclose(hanging(initial_activation=0.3).initial_state(0.3)[0], 0.3)
    assert_allclose(hanging().initial_state(0.28), [0, 0.08])
    assert cd.examples.leg().initial_state(LEG.neutral()).shape == (0,)


def test_a_fibre_with_no_equilibrium_draws_a_warning():
    with pytest.warns(cd.CondyleWarning, match="muscle 'biceps'.*no equilibrium"):
        assert hanging().muscle_forces(0.1, 0, 1)[0] == 0


@pytest.mark.parametrize("skeleton", [LEG, every_muscle()])
@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
def test_given_forces_act_through_the_moment_arms(skeleton):
    q, v, tau, forces = random_state(skeleton)
    pull = np.einsum("km,kmv->kv", forces, skeleton.moment_arms(q))
    a = skeleton.forward_dynamics(q, v, tau, muscle_forces=forces)
    assert_allclose(a, skeleton.forward_dynamics(q, v, tau + pull), atol=1e-8)
    assert_allclose(skeleton.inverse_dynamics(q, v, a, muscle_forces=forces), tau, atol=1e-9)
    assert_allclose(skeleton.inverse_dynamics(q, v, a), tau + pull, atol=1e-9)


def test_reactions_for_a_measured_motion_are_those_of_the_torques_that_give_it():
    q, v, tau, forces = random_state(LEG)
    loads = {"wrenches": {"foot": [1, 2, 3, 40, 500, 60]}, "muscle_forces": forces}
    measured = LEG.joint_reactions(q, v, a=LEG.forward_dynamics(q, v, tau, **loads), **loads)
    assert_allclose(measured, LEG.joint_reactions(q, v, tau, **loads), atol=1e-8)
    with pytest.raises(cd.InputError, match="tau or a, not both"):
        LEG.joint_reactions(q, v, tau, a=tau)


def test_a_muscle_presses_the_joint_together():
    arm = cd.Body("arm", joint=cd.Hinge((0, 1, 0)), mass=2, com=(0.3, 0, 0), inertia=(0.01, 0.01, 0.01))
    path = [cd.PathPoint(None, (0.05, 0, 0.3)), cd.PathPoint("arm", (0.05, 0, 0))]
    elbow, holding = cd.Skeleton([arm], muscles=[cd.Muscle("biceps", path, **SIZES)]), 2 * 9.81 * 6
    reaction = elbow.joint_reactions(0, 0, a=0, muscle_forces=holding)
    assert_allclose(reaction, [[0, 0, 0, 0, 0, 2 * 9.81 - holding]], atol=1e-12)


@pytest.mark.parametrize("stiffness", [200, cd.Polynomial([0, 100])])
def test_a_ligament_pulls_and_never_pushes(stiffness):
    band = cd.Ligament("band", LINE, slack_length=0.5, stiffness=stiffness, damping=4)
    weight = hanging().replace(ligaments=[band], gravity=(0, 0, 0))
    q, v = [[0.4], [0.6], [0.6], [0.6]], [[1], [0], [1], [-9]]
    assert_allclose(weight.forward_dynamics(q, v)[:, 0], [0, -2, -2.4, 0])
    assert_allclose(weight.inverse_dynamics(q, v, 0)[:, 0], [0, 20, 24, 0])
    assert not weight.forward_dynamics(q, v, passive=False).any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max_force": 0}, "max_force must be greater than 0"),
        ({"optimal_length": -0.1}, "optimal_length must be greater than 0"),
        ({"slack_length": 0}, "slack_length must be greater than 0"),
        ({"max_force": np.nan}, "max_force must be finite"),
        ({"pennation": 20}, "pennation must be less than max_pennation"),
        ({"time_constants": (0, 0.04)}, "time_constants must both"),
        ({"range": (0, 2)}, "range must be from 0 to 1"),
        ({"curves": "thelen"}, "curves must be a model such as"),
        ({"curves": cd.MujocoCurves()}, "these MujocoCurves have no tendon"),
    ],
)
def test_bad_parameters_name_the_muscle(keywords, message):
    with pytest.raises(cd.ModelError, match=f"muscle 'biceps': {message}"):
        hanging(**keywords)


def test_other_bad_input_is_refused():
    with pytest.raises(cd.InputError, match="activation must be from 0 to 1, got 50 for muscle 'biceps'"):
        hanging().muscle_forces(0.3, 0, 50)
    with pytest.raises(cd.InputError, match="muscle_forces must be finite, got NaN for muscle 'biceps'"):
        hanging().forward_dynamics(0.3, 0, muscle_forces=[np.nan])
    with pytest.raises(cd.InputError, match="muscle_forces must have shape"):
        hanging().inverse_dynamics(0.3, 0, 0, muscle_forces=[1, 2])
    with pytest.raises(cd.ModelError, match="'biceps' is repeated"):
        hanging().replace(muscles=2 * hanging().muscles)
    with pytest.raises(cd.ModelError, match="ligament 'band': stiffness must be greater than 0"):
        cd.Ligament("band", LINE, slack_length=1, stiffness=-1)
    with pytest.raises(cd.ModelError, match="the tendon's curve: its parameters give no smooth corner"):
        cd.MillardCurves(tendon_shape=(5, 0.6, 0.5))
