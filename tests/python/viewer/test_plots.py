import sys

import condyle as cd
import numpy as np
import pytest
from matplotlib import pyplot
from viewer_scenes import pendulum


@pytest.fixture(autouse=True)
def closing_figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def run():
    solid = {"mass": 1, "com": (0.3, 0.1, 0), "inertia": (0.1, 0.1, 0.1)}
    cart = cd.Body("cart", joint=cd.Slider((1, 0, 0)), **solid)
    pole = cd.Body("pole", "cart", joint=cd.Hinge((0, 1, 0)), **solid)
    return cd.Skeleton([cart, pole, cd.Body("tip", "pole", joint=cd.Ball(), **solid)]).simulate(0.3, 0.01)


def curves(axes):
    return {line.get_label(): line.get_ydata() for line in axes.lines}


def test_coordinates_have_their_names_and_units(run):
    axes = run.plot(only=["cart", "pole"], degrees=True)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("time (s)", "position (m, deg)")
    assert axes.lines[0].get_xdata() == pytest.approx(run.t)
    assert curves(axes)["cart (m)"] == pytest.approx(run.q[:, 0])
    assert curves(axes)["pole (deg)"] == pytest.approx(np.degrees(run.q[:, 1]))
    assert len(run.plot().lines) == 6


def test_the_total_energy_shows_from_under_a_part_that_equals_it(run):
    total, *parts = run.plot("energy").lines
    assert all(total.get_linewidth() > 2 * part.get_linewidth() for part in parts)


def test_a_joints_name_picks_all_its_lines(run):
    axes = run.plot("v", only="tip")
    assert axes.get_ylabel() == "velocity (rad/s)"
    assert np.transpose(list(curves(axes).values())) == pytest.approx(run.v[:, 2:])


def test_energy_momentum_and_gap(run):
    kinetic, potential = run.skeleton.energy(run.q, run.v)
    energy = curves(run.plot("energy"))
    assert energy["kinetic"] == pytest.approx(kinetic)
    assert energy["potential"] == pytest.approx(potential)
    axes = run.plot("momentum", only="linear", change=True)
    assert axes.get_ylabel() == "change in momentum (N s)"
    assert curves(axes)["linear z"] == pytest.approx(run.momentum[:, 5] - run.momentum[0, 5])
    assert np.array_equal(curves(run.plot("joint_gap"))["joint gap"], run.joint_gap)


def test_runs_share_the_axes_that_they_are_given(run):
    _, axes = pyplot.subplots()
    assert run.plot("energy", ax=axes, only="total", label="one") is axes
    run.plot("energy", ax=axes, only="total", label="two", ls=":")
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["one", "two"]
    assert axes.lines[1].get_linestyle() == ":"


def test_a_name_is_neither_hidden_nor_read_as_mathematics():
    axes = pendulum(r"_$\nonsense$").simulate(0.02, 0.01).plot()
    axes.figure.canvas.draw()
    assert len(axes.get_legend().get_texts()) == 1


def test_many_lines_get_a_short_legend():
    bodies = [cd.Body(f"b{k}", joint=cd.Slider((0, 0, 1)), mass=1) for k in range(40)]
    axes = cd.Skeleton(bodies).simulate(0.02, 0.01).plot(lw=2)
    assert len(axes.lines) == 40
    assert axes.get_legend().get_title().get_text() == "8 of 40 lines"


def test_bad_requests_are_refused(run, monkeypatch):
    with pytest.raises(cd.InputError, match="what must be"):
        run.plot("power")
    with pytest.raises(cd.InputError, match="no line 'knee'; there are cart, pole"):
        run.plot(only="knee")
    with pytest.raises(cd.InputError, match="degrees applies only"):
        run.plot("energy", degrees=True)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r'pip install "condyle\[plot\]"'):
        run.plot()
