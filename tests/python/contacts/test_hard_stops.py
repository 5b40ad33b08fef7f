"""Hard stops that contacts and couplings contradict."""

import condyle as cd
import pytest
from contact_scenes import DT, on_floor

SLIDER, BOX = cd.Slider((0, 0, 1)), [cd.Box((0.1, 0.1, 0.1))]
SAME = [cd.Coupling("b", "a", cd.Polynomial([0, 1]))]


def test_an_overlap_is_not_undone_through_a_stop():
    sunk = cd.Body("a", joint=SLIDER.replace(limits=(-1, 0)), in_parent=(0, 0, 0.02), shapes=BOX)
    with pytest.warns(cd.CondyleWarning, match="the world and body 'a' overlap"):
        assert on_floor(sunk).simulate(1, DT).q.max() < 1e-5


def test_a_heavy_load_does_not_keep_an_overlap_from_being_undone():
    light = cd.Body("light", joint=SLIDER, in_parent=(0, 0, 0.04), mass=1, shapes=BOX)
    heavy = cd.Body("heavy", joint=SLIDER, in_parent=(0, 0, 0.14), mass=1000, shapes=BOX)
    assert on_floor(light, heavy).simulate(0.5, DT).q[-1] == pytest.approx(0.01, abs=1e-5)


def test_a_joint_that_is_pushed_through_its_stop_is_named():
    pushed = cd.Body("a", joint=SLIDER.replace(limits=(-0.05, 0.05)), shapes=BOX)
    ram = cd.Body("b", joint=SLIDER.replace(locked=True), in_parent=(0, 0, 0.2), shapes=BOX)
    with pytest.warns(cd.CondyleWarning, match="joint 'a' is being forced past a hard limit"):
        cd.Skeleton([pushed, ram], gravity=(0, 0, 0)).simulate(1, DT, v=[0, -0.2])


@pytest.mark.parametrize(("leader", "speed"), [({"locked": True}, 0.3), ({"limits": (2, 3)}, 0)])
def test_a_joint_that_is_pulled_through_its_stop_is_named(leader, speed):
    bodies = [
        cd.Body("a", joint=SLIDER.replace(**leader), mass=1),
        cd.Body("b", joint=SLIDER.replace(limits=(-0.1, 0.1)), mass=1),
    ]
    with pytest.warns(cd.CondyleWarning, match="is being forced past a hard limit"):
        cd.Skeleton(bodies, couplings=SAME).simulate(1, DT, v=[speed, speed])


def test_a_locked_joint_that_runs_through_its_own_stop_is_named():
    ram = cd.Body("a", joint=SLIDER.replace(locked=True, limits=(-0.1, 0.1)), mass=1)
    with pytest.warns(cd.CondyleWarning, match="joint 'a' is being forced past a hard limit"):
        cd.Skeleton([ram]).simulate(1, DT, v=[1])
