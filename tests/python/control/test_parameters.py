"""Changed copies of a skeleton, against skeletons that are built with the same numbers."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest


def leg(
    mass=2.0, com=0.1, product=0.0, stiffness=0.0, rest=0.0, friction=0.1, ball=0.2, grip=0.8, force=50.0
):
    inertia = [[0.02, product, 0], [product, 0.03, 0], [0, 0, 0.04]]
    knee = cd.Hinge((0, 1, 0), name="knee", stiffness=stiffness, rest=(rest,), friction=friction)
    foot = [cd.Sphere(0.05, pose=(0.3, 0, 0), friction=(grip, grip / 2)), cd.Sphere(0.02, friction=0.3)]
    path = [cd.PathPoint("thigh", (0.1, 0, 0.05)), cd.PathPoint("shank", (0.1, 0, 0.02))]
    return cd.Skeleton(
        [
            cd.Body("shank", "thigh", joint=knee, in_parent=(0.3, 0, 0), shapes=foot),
            cd.Body(
                "thigh",
                joint=cd.Ball(name="hip", damping=(0.1, ball, 0.1)),
                in_parent=(0, 0, 0.2),
                mass=mass,
                com=(com, 0.02, 0),
                inertia=inertia,
            ),
        ],
        world=[cd.Plane()],
        muscles=[cd.Muscle("vastus", path, max_force=force, optimal_length=0.2, slack_length=0.1)],
    )


CHANGES = [
    ("thigh.mass", "mass", 3.5),
    ("thigh.com_x", "com", 0.2),
    ("thigh.inertia_xy", "product", 0.004),
    ("knee.stiffness", "stiffness", 4.0),
    ("knee.rest", "rest", 0.3),
    ("knee.friction", "friction", 0.0),
    ("hip_ry.damping", "ball", 0.7),
    ("shank.shapes[0].friction", "grip", 0.25),
    ("vastus.max_force", "force", 80.0),
]


def test_a_changed_copy_is_the_skeleton_built_with_those_numbers(tmp_path):
    changed, keywords = leg(), {}
    for name, keyword, value in CHANGES:
        changed, keywords[keyword] = changed.with_parameters({name: value}), value
        built = leg(**keywords)
        assert changed.parameter(name) == value
        assert np.array_equal(changed.simulate(0.4, 0.005).q, built.simulate(0.4, 0.005).q), name
        assert changed == built != leg()
    assert hash(changed) == hash(built)
    assert pickle.loads(pickle.dumps(changed)) == built
    changed.save(tmp_path / "leg.json")
    assert cd.load(tmp_path / "leg.json") == built
    assert changed.replace(gravity=(0, 0, -1)).parameter("thigh.mass") == 3.5


def test_a_mass_changes_alone_even_where_the_shapes_gave_the_inertia():
    original = leg()
    heavy = original.with_parameters({"shank.mass": 5}).body("shank")
    assert heavy.mass == 5
    assert np.array_equal(heavy.inertia, original.body("shank").inertia)
    assert original.with_parameters({"shank.mass": original.parameter("shank.mass")}) == original == leg()


def test_vectors_take_one_number_and_an_inertia_three_moments():
    values = {"hip.armature": 0.5, "thigh.inertia": (1, 2, 2), "world.contact_friction": 0.1}
    changed = leg().with_parameters(values)
    assert changed.parameter("hip.armature").tolist() == [0.5] * 3
    assert np.array_equal(changed.parameter("thigh.inertia"), np.diag([1, 2, 2]))
    assert changed.world[0].friction == 0.1
    q = changed.random_q(0)
    assert np.array_equal(changed.mass_matrix(q), changed.replace().mass_matrix(q))


@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_rollouts_vary_their_parameters(method):
    skeleton, rng = leg(), np.random.default_rng(0)
    values = {"thigh.mass": rng.uniform(1, 3, 9), "thigh.com": rng.normal(0, 0.1, (9, 3)), "hip.damping": 0.3}
    values["hip_rx.friction"] = np.full(9, 0.5)
    values["vastus.slack_length"] = rng.uniform(0.08, 0.12, 9)
    options = {"dt": 0.001, "method": method, "ignore": ("friction", "contacts")}
    q, v = skeleton.neutral(), np.zeros(skeleton.nv)
    runs = skeleton.rollout(q, v, steps=20, parameters=values, **options)
    own = {name: value if name == "hip.damping" else value[4] for name, value in values.items()}
    assert np.array_equal(runs.q[4], skeleton.with_parameters(own).simulate(0.02, **options).q)
    with ThreadPoolExecutor(1) as pool:
        shared = skeleton.rollout(q, v, steps=20, parameters=values, executor=pool, chunk_size=4, **options)
    assert np.array_equal(shared.q, runs.q)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"thigh": 1}, "an owner and a field"),
        ({"thig.mass": 1}, "no body named 'thig'.*'thigh'"),
        ({"thigh.weight": 1}, "no field named 'weight'.*'mass'"),
        ({"thigh.damping": 1}, "no joint named 'thigh'"),
        ({"soleus.max_force": 1}, "no muscle named 'soleus'"),
        ({"thigh.contact_friction": 1}, "has no shapes"),
        ({"shank.shapes[2].friction": 1}, "has 2 shapes"),
        ({"hip.rest": 0}, "quaternion"),
        ({"thigh.mass": -1}, "thigh.mass' must be finite and not negative"),
        ({"knee.damping": np.nan}, "must be finite"),
        ({"vastus.optimal_length": 0}, "positive"),
        ({"thigh.com": (1, 2)}, r"shape \(3,\)"),
        ({"thigh.inertia_xx": -1}, "negative principal moment"),
        ({"thigh.inertia": np.triu(np.ones((3, 3)))}, "symmetric"),
        ([("thigh.mass", 1)], "must be a dict"),
    ],
)
def test_bad_names_and_values_are_named(values, message):
    skeleton = leg()
    with pytest.raises(cd.InputError, match=message):
        skeleton.with_parameters(values)
    with pytest.raises(cd.InputError, match=message):
        skeleton.rollout(skeleton.neutral(), np.zeros(4), dt=0.01, steps=1, parameters=values)


def test_shapes_that_differ_have_no_one_friction():
    with pytest.raises(cd.InputError, match="the shapes differ"):
        leg().parameter("shank.contact_friction")
    assert leg().with_parameters({"shank.contact_friction": 0.5}).parameter("shank.contact_friction") == 0.5
