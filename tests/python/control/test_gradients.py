import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest
from slope_checks import least_errors, rollout_errors, step_errors
from slope_scenes import SCENES, arm, collision, hinge
from trees import rotor

METHODS = ["sdirk2", "implicit"]


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", SCENES)
def test_slopes_match_central_differences(name, method):
    scene = SCENES[name]()
    if scene.tolerance and method == "implicit":
        scene.tolerance = None
    checks = [rollout_errors]
    # A new run would move the anchors with the start, which one step does not.
    checks += [] if scene.skeleton.tethers else [step_errors]
    for check in checks:
        errors = least_errors(check, scene, method, 1e-5)
        assert max(errors.values()) < 1e-5, errors


@pytest.mark.parametrize("other", ["box", "cylinder"])
def test_a_cylinder_on_a_solid_matches_wide_differences(other):
    """The step finds this normal to about 1e-4, so narrower differences are noise."""
    assert max(step_errors(collision(other, "cylinder"), "implicit", 1e-4).values()) < 1e-3


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
@pytest.mark.parametrize(
    ("name", "count"),
    [("stop_struck", "fall_backs"), ("ball_landing", "fall_backs"), ("long_steps", "steps")],
)
def test_the_scenes_fall_back_and_split_their_steps(name, count):
    scene = SCENES[name]()
    report = scene.skeleton.simulate(scene.steps * scene.dt, scene.dt, q=scene.q, v=scene.v).report
    assert getattr(report, count) > (scene.steps if count == "steps" else 0)


def test_a_damped_spring_has_the_matrices_of_backward_euler():
    k, d, inertia, h = 40.0, 0.3, 0.01, 0.02
    simulation = cd.Simulation(rotor(hinge(stiffness=k, damping=d)), h, q=[0.2], v=[1], method="implicit")
    A, B = simulation.linearize([0.5])
    inverse = np.linalg.inv([[1, -h], [h * k / inertia, 1 + h * d / inertia]])
    np.testing.assert_allclose(A, inverse, rtol=1e-9)
    np.testing.assert_allclose(B, inverse[:, 1:] * h / inertia, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_linearize_is_of_the_next_step_and_leaves_the_run_as_it_was(method):
    scene = SCENES["drives"]()
    simulation = cd.Simulation(scene.skeleton, scene.dt, q=scene.q, v=scene.v, method=method)
    simulation.linearize()
    simulation.step(u=scene.u, speeds=[1, 0], n=7)
    twin, (_, B) = copy.copy(simulation), simulation.linearize()
    ends = []
    for change in (1e-6, -1e-6):
        other = copy.copy(twin)
        other.step(u=scene.u + np.array([change, 0, 0, 0]))
        ends.append(np.concatenate([other.q, other.v, other.z]))
    np.testing.assert_allclose(B[:, 4], (ends[0] - ends[1]) / 2e-6, atol=1e-7)
    simulation.step(n=3), twin.step(n=3)
    assert np.array_equal(simulation.v, twin.v) and simulation.report == twin.report


def test_a_command_that_was_never_given_has_its_slope():
    skeleton = rotor(hinge(name="axle"), actuators=[cd.Actuator("motor", "axle", gear=3)])
    B = cd.Simulation(skeleton, 0.01).linearize()[1]
    np.testing.assert_allclose(B[1], [1, 3])


def swings(count=3, steps=12, **keywords):
    skeleton, rng = arm(hinge(damping=0.1), cd.Ball()), np.random.default_rng(0)
    tau = rng.normal(0, 0.01, (count, steps, skeleton.nv))
    return skeleton, (skeleton.neutral(), rng.normal(size=skeleton.nv), tau), {"dt": 0.01, **keywords}


def test_each_rollout_of_a_batch_has_its_own_gradients():
    skeleton, (q, v, tau), settings = swings()
    masses = np.array([[1.0], [2.0]])
    batch = skeleton.rollout(q, v, tau, parameters={"r1.mass": masses}, gradients=True, **settings)
    assert np.array_equal(batch.q, skeleton.rollout(q, v, tau, parameters={"r1.mass": masses}, **settings).q)
    together = batch.pullback(dv=batch.v)
    assert list(together.parameters) == ["r1.mass"] and together.parameters["r0.inertia"].shape == (
        2,
        3,
        3,
        3,
    )
    one = skeleton.with_parameters({"r1.mass": 2.0}).rollout(q, v, tau[1], gradients=True, **settings)
    alone = one.pullback(dv=one.v)
    assert np.array_equal(together.tau[1, 1], alone.tau) and np.array_equal(together.q[1, 1], alone.q)
    assert together.parameters["j0.damping"][1, 1] == alone.parameters["j0.damping"] != 0


def test_gradients_outlive_changes_to_the_arguments_and_do_not_need_kept_states():
    skeleton, (q, v, tau), settings = swings()
    kept = skeleton.rollout(q, v, tau, gradients=True, **settings)
    with ThreadPoolExecutor(1) as executor:
        sent = skeleton.rollout(q, v, tau, gradients=True, executor=executor, **settings)
    first = kept.pullback(dv=kept.v)
    tau *= 2
    for later in (kept.pullback(dv=kept.v), sent.pullback(dv=sent.v)):
        assert np.array_equal(later.tau, first.tau) and np.array_equal(later.q, first.q)


def test_rollouts_that_outgrow_the_kept_states_have_the_same_gradients():
    skeleton, tau = rotor(hinge(stiffness=3)), np.random.default_rng(0).normal(size=(30, 1))
    # Each gets room for fewer than twenty states.
    many, one = (
        skeleton.rollout(
            np.zeros((count, 1)),
            [1],
            tau,
            dt=0.01,
            method="implicit",
            gradients=True,
            threads=1,
            progress=False,
        )
        for count in (8000, 1)
    )
    assert np.array_equal(many.pullback(dv=one.v).tau[-1], one.pullback(dv=one.v).tau[0])


def test_a_failed_rollout_gets_nan_and_harms_no_other():
    skeleton, (q, v, tau), settings = swings()
    tau[1, 5] = 1e14
    batch = skeleton.rollout(q, v, tau, gradients=True, **settings)
    gradients = batch.pullback(dv=batch.v)
    assert batch.ok.tolist() == [True, False, True]
    assert np.isnan(gradients.q[1]).all() and np.isfinite(gradients.tau[::2]).all()


def test_a_parameter_at_zero_has_the_slope_of_its_first_trace():
    skeleton, start = arm(hinge(), hinge()), ([0.3, 0.2], [3, 2])

    def cost(parameters):
        return skeleton.rollout(*start, dt=0.005, steps=10, parameters=parameters).v.sum()

    run = skeleton.rollout(*start, dt=0.005, steps=10, gradients=True)
    slopes = run.pullback(dv=np.ones_like(run.v)).parameters
    for name in ("j0.stiffness", "j1.damping", "j1.friction", "j0.armature"):
        assert slopes[name] == pytest.approx((cost({name: 1e-7}) - cost({})) / 1e-7, rel=1e-4)
    ignored = skeleton.rollout(*start, dt=0.005, steps=10, gradients=True, ignore="friction")
    assert ignored.pullback(dv=ignored.v).parameters["j1.friction"] == 0


def test_no_steps_give_the_costs_own_slopes():
    skeleton, (q, v, _), settings = swings()
    gradients = skeleton.rollout(q, v, steps=0, gradients=True, **settings).pullback(dq=[[1, 2, 3, 4]])
    assert gradients.q.tolist() == [1, 2, 3, 4] and not gradients.v.any() and gradients.tau.shape == (0, 4)


def test_bad_input_is_named():
    skeleton, arguments, settings = swings()
    run = skeleton.rollout(*arguments, gradients=True, **settings)
    for call, words in [
        (lambda: skeleton.rollout(*arguments, **settings).pullback(dv=run.v), "gradients=True"),
        (lambda: skeleton.rollout(*arguments, gradients=True, method="rk4", **settings), "sdirk2"),
        (lambda: cd.Simulation(skeleton, 0.01, method="euler").linearize(), "sdirk2"),
        (lambda: cd.Simulation(skeleton, 0.01).linearize([0, 0]), "tau must have shape"),
        (run.pullback, "give dq, dv or dz"),
        (lambda: run.pullback(dq=run.q), r"dq must have shape \(3, 13, 4\)"),
        (lambda: run.pullback(dv=run.v * np.nan), "dv must be finite"),
        (lambda: run.pullback(dv="steep"), "dv must be an array"),
        (lambda: run.pullback(dv=run.v).parameters["r0.weight"], "no field named 'weight'"),
    ]:
        with pytest.raises(cd.InputError, match=words):
            call()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(run)


def test_the_friction_of_a_soft_contact_is_refused():
    scene = SCENES["soft_ball"]()
    run = scene.skeleton.rollout(scene.q, scene.v, dt=scene.dt, steps=2, gradients=True)
    with pytest.raises(cd.InputError, match="soft contact"):
        run.pullback(dv=run.v).parameters["world.contact_friction"]
