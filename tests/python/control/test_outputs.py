"""What a step solved for, against the dynamics at its middle, closed forms and MuJoCo's sensors."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest
from model_peers import mujoco_state
from trees import rod

ALL = ("a", "reactions", "contact_wrenches", "joint_torques", "muscle_forces", "sensors")
HINGE = cd.Hinge((0, 1, 0))
BOX = cd.Skeleton(
    [
        cd.Body(
            "box", joint=cd.Free(default=(0, 0, 0.05, 0, 0, 0, 1)), mass=2, shapes=[cd.Box((0.4, 0.2, 0.1))]
        )
    ],
    world=[cd.Plane()],
    sensors=[cd.Sensor("sole", "touch", "box"), cd.Sensor("imu", "accelerometer", "box")],
)


def arm(**parts):
    elbow = cd.Hinge((0, 1, 0), default=-0.8, armature=0.01)
    bodies = [
        rod("lower", "upper", joint=elbow, length=0.3, in_parent=(0, 0, -0.3)),
        rod("upper", joint=cd.Ball(), length=0.3),
    ]
    return cd.Skeleton(bodies, markers=[cd.Marker("tip", "lower", (0, 0.02, -0.3))], **parts)


def middle(skeleton, run):
    q = skeleton.integrate(run.q[:-1], skeleton.difference(run.q[:-1], run.q[1:]) / 2)
    return q, (run.v[:-1] + run.v[1:]) / 2


@pytest.mark.parametrize(
    ("method", "error"),
    [("sdirk2", 1e-5), ("rk4", 1e-5), ("conserving", 1e-5), ("implicit", 0.01), ("euler", 0.01)],
)
def test_smooth_steps_report_the_dynamics_at_their_middle(method, error):
    skeleton = arm(springs=[cd.Spring(None, (0.3, 0, 0), "lower", (0, 0, -0.1), stiffness=20, damping=1)])
    tau, wrenches = np.array([0.3, 0.1, -0.2, 0.01]), {"tip": [0, 0.1, 0, 1, 0, 2]}
    run = skeleton.simulate(0.02, 2e-4, control={"tau": tau, "wrenches": wrenches}, method=method, record=ALL)
    q, v = middle(skeleton, run)
    for got, wanted in [
        (run.a, skeleton.forward_dynamics(q, v, tau, wrenches=wrenches)),
        (run.reactions, skeleton.joint_reactions(q, v, tau, wrenches=wrenches)),
        (run.joint_torques, tau),
    ]:
        assert not got[0].any()
        assert np.abs(got[1:] - wanted).max() < error * 10 * np.abs(wanted).max()


@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_a_loop_carries_its_share(method):
    skeleton = cd.examples.four_bar().replace(motors=())
    tau = np.linspace(0.1, 0.2, skeleton.nv)
    run = skeleton.simulate(0.02, 2e-4, control=tau, method=method, record=ALL)
    wanted = skeleton.joint_reactions(*middle(skeleton, run), tau)
    assert np.abs(run.reactions[1:] - wanted).max() < 1e-4 * np.abs(wanted).max()


def test_a_motor_in_a_loop_reports_the_torque_that_it_needed():
    driven = cd.examples.four_bar()
    run = driven.simulate(0.3, 5e-4, control={"speeds": [2]}, record=ALL)
    q, v = middle(driven, run)
    a = driven.replace(motors=()).forward_dynamics(q[-1], v[-1], run.joint_torques[-1] * [1, 0, 0])
    assert abs(run.joint_torques[-1, 0]) > 0.01 > 1e3 * np.abs(run.joint_torques[-1, 1:]).max()
    assert np.abs(a - run.a[-1]).max() < 1e-2


def test_muscles_load_the_joint_but_are_no_joint_torque():
    path = [cd.PathPoint("upper", (0.03, 0, -0.05)), cd.PathPoint("lower", (0.02, 0, -0.05))]
    skeleton = arm(muscles=[cd.Muscle("biceps", path, max_force=100, optimal_length=0.13, slack_length=0.15)])
    run = skeleton.simulate(0.05, 1e-4, control={"u": [0.5]}, record=ALL)
    forces = (run.muscle_forces[1:] + run.muscle_forces[:-1]) / 2
    wanted = skeleton.joint_reactions(*middle(skeleton, run), muscle_forces=forces)
    assert forces.max() > 10
    assert np.abs(run.reactions[1:] - wanted).max() < 1e-3 * np.abs(wanted).max()
    assert np.abs(run.joint_torques).max() < 2e-3
    assert not skeleton.simulate(0.01, 0.01, ignore="muscles", record=ALL).muscle_forces.any()


@pytest.mark.parametrize("keywords", [{"limits": (-1, 0)}, {"friction": 10}, {"locked": True}])
def test_what_holds_a_joint_is_among_its_torques(keywords):
    skeleton = cd.Skeleton([cd.Body("bar", joint=cd.Hinge((0, 1, 0), **keywords), mass=2, com=(0.25, 0, 0))])
    simulation = cd.Simulation(skeleton, 0.005)
    simulation.step(n=20)
    assert simulation.joint_torques == pytest.approx([-0.5 * 9.81], rel=1e-4)


@pytest.mark.parametrize("method", ["sdirk2", "implicit"])
def test_contact_wrenches_hold_the_impulse_of_a_landing(method):
    run = BOX.simulate(0.4, 0.004, q=(0, 0, 0.2, 0, 0, 0, 1), method=method, record=ALL)
    assert run.contact_wrenches[:, 0, 5].sum() * 0.004 == pytest.approx(2 * 9.81 * 0.4, rel=1e-4)
    assert run.sensors["sole"][-1] == pytest.approx([2 * 9.81], rel=1e-5)
    assert run.sensors["imu"][[5, -1], 2] == pytest.approx([0, 9.81], abs=1e-4)
    # A free joint bears nothing, even in the impact.
    assert np.abs(run.reactions).max() < 1e-4 * run.contact_wrenches.max()


def test_simulations_runs_rollouts_and_files_agree(tmp_path):
    q, v = BOX.neutral(), np.array([0, 0, 1, 1, 0, 0.0])
    run, simulation = BOX.simulate(0.05, 0.01, q=q, v=v, record=ALL), cd.Simulation(BOX, 0.01, q=q, v=v)
    simulation.step(n=5)
    snapshot = simulation.snapshot()
    simulation.step()
    simulation.restore(snapshot)
    run.save(tmp_path / "run.npz")
    with ThreadPoolExecutor(1) as pool:
        batches = [
            BOX.rollout(q, [2 * v, v], dt=0.01, steps=5, record=ALL, executor=each) for each in (None, pool)
        ]
    for name in ALL:

        def read(holder, name=name):
            return holder.sensors["imu"] if name == "sensors" else getattr(holder, name)

        assert np.array_equal(read(simulation), read(run)[-1])
        for other in (cd.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(run))):
            assert np.array_equal(read(other), read(run))
        assert all(np.array_equal(read(runs)[1], read(run)) for runs in batches)
    with pytest.raises(AttributeError, match="record="):
        _ = BOX.simulate(0.01, 0.01).reactions
    with pytest.raises(cd.InputError, match="cannot keep 'forces'"):
        BOX.simulate(0.01, 0.01, record="forces")


@pytest.mark.parametrize("method", ["sdirk2", "conserving", "rk4"])
def test_set_state_goes_on_like_a_fresh_start(method):
    skeleton = arm(springs=[cd.Spring(None, (0.3, 0, 0), "lower", (0, 0, -0.1), stiffness=20, damping=1)])
    simulation, q = cd.Simulation(skeleton, 0.002, method=method), skeleton.random_q(1)
    simulation.step(n=10)
    v, energy = simulation.v, sum(skeleton.energy(simulation.q, simulation.v))
    simulation.set_state(q)
    assert simulation.work == pytest.approx(sum(skeleton.energy(q, v)) - energy)
    assert not simulation.a.any()
    simulation.step(n=100)
    assert np.array_equal(simulation.q, skeleton.simulate(0.2, 0.002, q=q, v=v, method=method).q[-1])
    assert (simulation.time, simulation.report.steps) == (pytest.approx(0.22), 110)
    with pytest.raises(cd.InputError, match="v"):
        simulation.set_state(v=[np.nan] * 4)


def test_a_marker_serves_for_a_body_and_a_point():
    skeleton = arm()
    q = skeleton.random_q(2)
    jacobian = skeleton.jacobian(q, "lower", (0, 0.02, -0.3))
    assert np.allclose(skeleton.jacobian(q, "tip"), jacobian, rtol=0, atol=1e-15)
    wrench, rest = np.arange(6.0), np.zeros(4)
    pushed = skeleton.forward_dynamics(q, rest, wrenches={"tip": wrench})
    assert np.allclose(pushed, skeleton.forward_dynamics(q, rest, jacobian.T @ wrench))
    with ThreadPoolExecutor(1) as pool:
        runs = skeleton.rollout(
            q, [rest], dt=1e-3, steps=1, wrenches={"tip": wrench}, method="euler", executor=pool
        )
    assert np.allclose(runs.v[0, 1], 1e-3 * pushed)


ON_SITES = ["accelerometer", "gyro", "velocimeter", "force", "torque"]
FRAMES = ["pos", "quat", "xaxis", "yaxis", "zaxis", "linvel", "angvel"]
ROBOT = f"""<mujoco><worldbody><site name="post" pos="1 0 0" euler="0 0 40"/>
<body name="trunk" pos="0 0 1"><freejoint name="root"/><geom size=".1" contype="0" conaffinity="0"/>
  <site name="imu" pos=".05 .02 0" euler="10 20 30"/>
  <body name="leg" pos="0 .1 -.1"><joint name="slide" type="slide" axis="0 0 1" stiffness="50"/>
    <joint name="knee" axis="0 1 0" ref="10" damping=".1"/>
    <inertial pos=".1 0 0" euler="0 30 0" mass="1" diaginertia=".01 .02 .025"/>
    <site name="cuff" fromto="0 0 0 .1 .1 0" type="capsule" size=".01"/>
    <body name="foot" pos=".3 0 0"><joint name="ankle" type="ball" stiffness="2"/>
      <geom type="box" size=".1 .05 .02" pos=".03 0 0" contype="0" conaffinity="0"/>
</body></body></body></worldbody>
<actuator><motor name="m" joint="knee" gear="2"/></actuator>
<sensor>{"".join(f'<{kind} site="{site}"/>' for site in ("imu", "cuff") for kind in ON_SITES)}
  {"".join(f'<frame{kind} objtype="site" objname="cuff" reftype="site" refname="imu"/>' for kind in FRAMES)}
  {"".join(f'<frame{kind} objtype="body" objname="leg"/>' for kind in [*FRAMES, "linacc", "angacc"])}
  <framepos objtype="xbody" objname="foot" reftype="site" refname="post"/><gyro site="imu" cutoff=".1"/>
  <jointpos joint="knee"/><jointvel joint="slide"/><ballquat joint="ankle"/><ballangvel joint="ankle"/>
  <subtreecom body="leg"/><subtreelinvel body="trunk"/><subtreeangmom body="leg"/><subtreecom body="world"/>
  <magnetometer name="compass" site="imu"/></sensor>
<keyframe><key name="home" qpos=".1 .2 1 .8 .6 0 0 .05 .4 .6 0 .8 0"
    qvel="1 2 3 .4 .5 .6 .3 2 1 -1 .5" ctrl=".3"/>
  <key name="late" time="2"/></keyframe></mujoco>"""


def test_keyframes_and_sensors_are_mujocos():
    mujoco = pytest.importorskip("mujoco")
    with pytest.warns(cd.CondyleWarning, match="magnetometer"):
        skeleton = cd.parse_model(ROBOT)
    assert "time" in " ".join(skeleton.left_out)
    model, home = mujoco.MjModel.from_xml_string(ROBOT), skeleton.keyframes["home"]
    data, to_qvel = mujoco_state(model, home.q)
    assert np.allclose(data.qpos, model.key_qpos[0])
    assert np.allclose(to_qvel @ home.v, model.key_qvel[0])
    assert np.array_equal(skeleton.keyframes["late"], skeleton.neutral())

    simulation = cd.Simulation(skeleton, 1e-6, q=home, v=home.v)
    simulation.step(u=home.u)
    data, to_qvel = mujoco_state(model, simulation.q)
    data.qvel, data.ctrl = to_qvel @ simulation.v, model.key_ctrl[0]
    mujoco.mj_forward(model, data)
    assert len(simulation.sensors) == model.nsensor - 1
    for index, (name, reading) in enumerate(simulation.sensors.items()):
        theirs = data.sensor(index).data
        if len(theirs) == 4:
            theirs = np.roll(theirs, -1) * np.sign(np.roll(theirs, -1) @ reading)
        assert np.abs(reading - theirs).max() < 2e-4 * max(1, np.abs(theirs).max()), name
    assert pickle.loads(pickle.dumps(skeleton)) == skeleton


def test_touch_counts_the_contacts_that_mujoco_does():
    mujoco = pytest.importorskip("mujoco")
    sites = [
        'type="box" size=".05 .2 .02" pos=".2 0 -.05"',
        'size=".03" pos=".2 .1 -.05"',
        'type="cylinder" size=".02 .01" pos="-.2 .1 -.2"',
        'type="capsule" size=".02" fromto="-.2 -.1 -.05 .2 .1 -.05"',
        'size=".03" pos=".2 .1 .05"',
    ]
    text = f"""<mujoco><worldbody><geom type="plane" size="1 1 1"/><body pos="0 0 .05"><freejoint/>
    <geom type="box" size=".2 .1 .05"/>
    {"".join(f'<site name="s{k}" {site}/>' for k, site in enumerate(sites))}
    </body></worldbody><sensor>{"".join(f'<touch site="s{k}"/>' for k in range(5))}</sensor></mujoco>"""
    model = mujoco.MjModel.from_xml_string(text)
    data, simulation = mujoco.MjData(model), cd.Simulation(cd.parse_model(text), 0.002)
    mujoco.mj_step(model, data, 500)
    simulation.step(n=5)
    ours = np.concatenate(list(simulation.sensors.values()))
    # Four rigid corners may share the weight in many ways, but each edge bears half of it.
    assert ours[0] == pytest.approx(data.sensordata[0], rel=1e-3)
    corners = [contact for contact in simulation.contacts if contact.point[1] > 0]
    loads = [contact.force[2] for contact in sorted(corners, key=lambda contact: -contact.point[0])]
    assert ours[1:3] == pytest.approx(loads)
    assert (ours > 0).tolist() == (data.sensordata > 0).tolist() == [True] * 4 + [False]


def test_keyframes_follow_joints_by_name_and_sensors_their_bodies(tmp_path):
    sensors = [cd.Sensor("tilt", "z_axis", "tip"), cd.Sensor("spin", "gyro", "upper", pose=(0, 0, -0.1))]
    skeleton = arm(keyframes={"bent": [0.5, 0, 1, 0, 0]}, sensors=sensors)
    swapped = skeleton.replace(bodies=skeleton.bodies[::-1])
    assert swapped.keyframes["bent"].q.tolist() == [0, 1, 0, 0, 0.5]
    short = skeleton.replace(bodies=skeleton.bodies[1:], markers=())
    assert (short.keyframes["bent"].q.tolist(), short.sensors) == ([0, 1, 0, 0], (sensors[1],))
    assert skeleton.scaled({"upper": 2}).sensors[1].pose[2, 3] == pytest.approx(-0.2)
    skeleton.save(tmp_path / "arm.json")
    assert cd.load(tmp_path / "arm.json") == skeleton
    for make, message in [
        (lambda: arm(keyframes={"bent": [0.5]}), "must have 5 entries"),
        (lambda: arm(sensors=[cd.Sensor("s", "gyro", "hand")]), "no body named 'hand'"),
        (lambda: cd.Sensor("s", "compass", "upper"), "kind must be one of"),
        (lambda: cd.Sensor("s", "gyro", "upper", relative_to="lower"), "takes no relative_to"),
        (lambda: cd.Marker("m", None, (0, 0, 0), rotation=np.ones((3, 3))), "rigid"),
    ]:
        with pytest.raises(cd.ModelError, match=message):
            make()
