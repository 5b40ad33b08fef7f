"""Bodies collide here exactly when they do in MuJoCo, in files that are read and written."""

import warnings
from itertools import combinations

import condyle as cd
import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")
pytestmark = pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")

SIX = "".join(
    f'<joint type="{kind}" axis="{axis}"/>'
    for kind in ("slide", "hinge")
    for axis in ("1 0 0", "0 1 0", "0 0 1")
)
SLIDE = '<joint type="slide" axis="0 0 1"/>'
COUNT = 5


def centres(pair):
    """Unit spheres far apart, except for two that just overlap. The last one is the world's."""
    places = [(10.0 * k, 0, 0) for k in range(COUNT + 1)]
    places[pair[1]] = (10.0 * pair[0], 0, 1.9999)
    return places


def touch_here(skeleton):
    simulation = cd.Simulation(skeleton, 1e-3)
    simulation.step()
    return bool(simulation.contacts)


def touch_there(text):
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    moves = model.body_dofnum[model.body_weldid[model.geom_bodyid]] > 0
    return any(moves[contact.geom].any() for contact in data.contact)


def random_file(seed, pair):
    rng, names = np.random.default_rng(seed), [*(f"b{k}" for k in range(COUNT)), "world"]
    masks = rng.choice(["", "", "", 'contype="2" conaffinity="2"', 'contype="0" conaffinity="0"'], COUNT + 1)
    inside = [
        '<geom name="g{}" size="1" pos="{} {} {}" {}/>'.format(k, *centre, masks[k])
        for k, centre in enumerate(centres(pair))
    ]
    for k in reversed(range(COUNT)):
        parent, joint = rng.integers(-1, k), SLIDE if k == COUNT - 1 else rng.choice(["", "", SLIDE, SIX])
        mocap = 'mocap="true"' if rng.random() < 0.5 and parent < 0 and not joint else ""
        inside[parent] += f'<body name="b{k}" {mocap}>{joint}{inside[k]}</body>'
    (a, b), (c, d), (e, f) = (rng.choice(COUNT + 1, 2, replace=False) for _ in range(3))
    return (
        f'<mujoco><option><flag filterparent="{"disable" if seed % 4 == 3 else "enable"}"/></option>'
        f"<worldbody>{inside[-1]}</worldbody>"
        f'<contact><exclude body1="{names[a]}" body2="{names[b]}"/>'
        f'<pair geom1="g{c}" geom2="g{d}"/></contact>'
        f'<equality><connect body1="{names[min(e, f)]}" body2="{names[max(e, f)]}" anchor="0 0 0"/>'
        "</equality></mujoco>"
    )


@pytest.mark.parametrize("seed", range(16))
def test_a_file_that_is_read(seed):
    for pair in combinations(range(COUNT + 1), 2):
        text = random_file(seed, pair)
        assert touch_here(cd.parse_model(text)) == touch_there(text), text


def random_skeleton(seed, pair):
    rng, names, places = np.random.default_rng(seed), [*(f"b{k}" for k in range(COUNT)), None], centres(pair)
    slide = cd.Slider((0, 0, 1))
    joints = [cd.Fixed(), cd.Fixed(), slide, slide, cd.Free(), cd.Series([cd.Ball(), slide])]
    bodies = [
        cd.Body(
            names[k],
            names[rng.integers(-1, k)],
            joint=slide if k == COUNT - 1 else joints[rng.integers(len(joints))],
            shapes=[cd.Sphere(1, pose=places[k])],
        )
        for k in range(COUNT)
    ]
    exclude, include, (a, b) = ([names[k] for k in rng.choice(COUNT + 1, 2, replace=False)] for _ in range(3))
    return cd.Skeleton(
        bodies,
        world=[cd.Sphere(1, pose=places[-1])],
        loops=[cd.Loop(a, (0, 0, 0), b, (0, 0, 0), joint=cd.Ball())],
        exclude=[exclude],
        include=[include],
    )


@pytest.mark.parametrize("seed", range(16))
def test_a_file_that_is_written(tmp_path, seed):
    for pair in combinations(range(COUNT + 1), 2):
        skeleton = random_skeleton(seed, pair)
        skeleton.save(path := tmp_path / "out.xml")
        assert touch_there(path.read_text()) == touch_here(skeleton), path.read_text()


TABLE = (
    '<mujoco><worldbody><body name="table"><geom name="top" type="box" size="1 1 .1"/>'
    f'<body name="ball" pos="0 0 .5">{SLIDE}<geom name="skin" size=".1"/>'
    "{}</body></body></worldbody>{}</mujoco>"
)


def test_a_ball_rests_on_the_table_that_is_its_parent(tmp_path):
    skeleton = cd.parse_model(TABLE.format("", ""))
    assert skeleton.simulate(1, 0.002).q[-1, 0] == pytest.approx(-0.3, abs=1e-3)
    skeleton.save(tmp_path / "table.json")
    assert cd.load(tmp_path / "table.json").include == (("ball", "table"),)
    assert cd.parse_model(TABLE.format("", ""), floating=True).include == ()


def test_a_pair_has_its_own_friction():
    with warnings.catch_warnings(action="error"):
        skeleton = cd.parse_model(
            TABLE.format("", '<contact><pair geom1="top" geom2="skin" friction=".2 .2"/></contact>')
        )
    assert [body.shapes[0].friction for body in skeleton.bodies] == [1, 1]
    assert skeleton.contact_pairs[0].friction == 0.2


def test_a_pair_brings_no_other_geoms_with_it_and_is_written_back(tmp_path):
    rules = '<contact><pair geom1="top" geom2="skin"/><exclude body1="table" body2="ball"/></contact>'
    skeleton = cd.parse_model(TABLE.format('<geom size=".2"/>', rules))
    assert skeleton.left_out == ()
    assert skeleton.simulate(1, 0.002).q[-1, 0] == pytest.approx(-0.3, abs=1e-3)
    skeleton.save(tmp_path / "table.xml")
    assert cd.load(tmp_path / "table.xml").contact_pairs == skeleton.contact_pairs
