"""The Gymnasium environments. The vector one is held to Gymnasium's own loop over single ones."""

import copy
import pickle

import condyle as cd
import gymnasium.utils.env_checker
import numpy as np
import pytest
from trees import muscular_elbow

LEG = cd.examples.leg()
HOPPER = cd.Skeleton(
    [
        cd.Body("trunk", joint=cd.Slider((0, 0, 1), default=0.3), mass=3),
        cd.Body(
            "leg",
            "trunk",
            joint=cd.Hinge((0, 1, 0), limits=(-1, 1), stiffness=5),
            shapes=[cd.Sphere(0.05, pose=(0.1, 0, -0.24))],
        ),
    ],
    world=[cd.Plane()],
    actuators=[cd.Actuator("hip", "leg", gear=10, range=(-1, 1))],
    sensors=[cd.Sensor("foot", "touch", "leg")],
)


@pytest.mark.parametrize(
    "skeleton", [LEG.replace(bodies=LEG.bodies[:1]), cd.examples.ragdoll(), cd.examples.cart_pole()]
)
@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checker(skeleton):
    def start(random):
        return skeleton.neutral(), random.normal(0, 0.1, skeleton.nv)

    environment = cd.control.SkeletonEnv(
        skeleton, 0.005, max_command=5, start=start, reward=lambda q, v, u: -u @ u
    )
    gymnasium.utils.env_checker.check_env(environment, skip_render_check=True)


def test_actions_span_the_actuators_ranges():
    cart = cd.examples.cart_pole(0).replace(actuators=[cd.Actuator("push", "cart", gear=2, range=(-1, 3))])
    environment = cd.control.SkeletonEnv(
        cart, 0.01, substeps=10, max_steps=2, terminated=lambda q, v: v[0] > 0.7
    )
    environment.reset()
    observation, _, *ends, info = environment.step([0.0])
    assert (observation[1], ends, info["time"]) == (pytest.approx(0.2), [False, False], pytest.approx(0.1))
    observation, _, *ends, _ = environment.step([5.0])
    assert (observation[1], ends) == (pytest.approx(0.8), [True, True])
    with pytest.raises(cd.InputError, match="max_command"):
        cd.control.SkeletonEnv(LEG, 0.01)


def reward(q, v, u, simulation):
    return simulation.contact_wrenches[..., 1, 5] - u[..., 0] ** 2


def fallen(q, v):
    return np.abs(q[..., 1]) > 0.25


def observation(simulation):
    return np.concatenate([simulation.q, simulation.sensors["foot"], simulation.a], axis=-1)


def start(random):
    return HOPPER.neutral() + random.uniform(0, 0.02, 2), np.zeros(2)


def heavier(random):
    return {"trunk.mass": random.uniform(2, 4)}


HOOKS = {"reward": reward, "terminated": fallen, "observation": observation, "start": start, "max_steps": 12}


@pytest.mark.parametrize(
    "more", [{}, {"parameters": heavier}, {"targets": True, "actuated": ["leg"], "method": "implicit"}]
)
def test_the_vector_environment_equals_a_loop_over_single_ones(more):
    keywords = HOOKS | more | {"substeps": 3}
    ours = cd.control.SkeletonVectorEnv(HOPPER, 0.005, 11, **keywords)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: cd.control.SkeletonEnv(HOPPER, 0.005, **keywords)] * 11)
    assert (ours.action_space, ours.observation_space) == (theirs.action_space, theirs.observation_space)
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    ours.action_space.seed(0)
    totals = np.zeros(3)
    for _ in range(40):
        actions = ours.action_space.sample()
        (*got, info), (*wanted, their_info) = ours.step(actions), theirs.step(actions)
        for own, other in zip([*got, info["time"]], [*wanted, their_info["time"]], strict=True):
            assert np.array_equal(own, other)
        totals += [part.sum() for part in got[1:]]
    assert (totals > 0).all()
    assert len({each.skeleton.mass for each in ours.simulations}) == (11 if "parameters" in more else 1)


@pytest.mark.parametrize("count", [(), (3,)])
def test_environments_pickle_and_draw(count):
    kind = cd.control.SkeletonVectorEnv if count else cd.control.SkeletonEnv
    environment = kind(HOPPER, 0.005, *count, **HOOKS, parameters=heavier, render_mode="rgb_array")
    environment.reset(seed=0)
    action = np.full((*count, 1), 0.1)
    environment.step(action)
    twins = pickle.loads(pickle.dumps(environment)), copy.deepcopy(environment)
    wanted = environment.step(action)[0], environment.reset()[0]
    for twin in twins:
        assert np.allclose(twin.step(action)[0], wanted[0], atol=1e-3)
        assert np.array_equal(twin.reset()[0], wanted[1])
    pictures = np.array(environment.render())
    assert pictures.shape == (*count, 360, 480, 3)
    assert pictures.std() > 5


def test_muscles_are_actions_and_their_state_is_observed():
    environment = cd.control.SkeletonEnv(muscular_elbow(), 0.005, substeps=20)
    environment.reset()
    _, _, flexor, _, extensor, _ = environment.step([0, -1])[0]
    assert (flexor, extensor) == pytest.approx((0.5, 0), abs=0.02)


def test_a_failed_step_truncates_only_its_own_episode():
    environment = cd.control.SkeletonVectorEnv(
        cd.examples.cart_pole(1), 0.01, 5, actuated=["pole1"], max_command=1e14
    )
    environment.reset()
    with pytest.warns(cd.CondyleWarning, match="environment 2 is truncated"):
        *_, truncated, info = environment.step([[0], [0], [1], [0], [0]])
    assert truncated.tolist() == info["failed"].tolist() == [False, False, True, False, False]
    assert environment.step(np.zeros((5, 1)))[4]["time"].tolist() == [0.02, 0.02, 0, 0.02, 0.02]
    with pytest.raises(cd.InputError, match="actions"):
        environment.step(np.zeros(5))
    with pytest.raises(cd.InputError, match="render_mode"):
        cd.control.SkeletonEnv(HOPPER, 0.01, render_mode="human")
