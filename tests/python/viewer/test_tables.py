"""The HTML that a notebook shows, read back with an XML parser."""

from xml.etree import ElementTree

import condyle as cd
import numpy as np
import pytest
from joint_zoo import every_kind
from viewer_scenes import MARKUP, knee, pendulum


def read(thing):
    """The heading, and the rows of the table."""
    root = ElementTree.fromstring(thing._repr_html_())
    return "".join(root[0].itertext()), [[cell.text or "" for cell in row] for row in root.iter("tr")]


def test_a_skeleton_lists_its_bodies():
    hip = cd.Body("thigh", joint=cd.Ball(name="hip"), mass=8)
    heading, rows = read(cd.Skeleton([hip, cd.Body(MARKUP, "thigh", joint=cd.Hinge((0, 0, 1)), mass=3.5)]))
    assert heading == "Skeleton: 2 bodies, 4 freedoms, 11.5 kg"
    assert rows == [
        ["body", "parent", "joint", "q", "mass (kg)"],
        ["thigh", "(world)", "hip (Ball)", "0:4", "8"],
        [MARKUP, "thigh", "Hinge", "4:5", "3.5"],
    ]


def test_a_long_table_shows_its_ends():
    _, rows = read(cd.Skeleton([cd.Body(f"b{k}", joint=cd.Fixed()) for k in range(100)]))
    assert [row[0] for row in rows[12:15]] == ["b11", "… 76 more", "b88"]
    assert rows[-1][0] == "b99"


def test_a_joint_lists_only_what_is_set():
    heading, rows = read(cd.Hinge((0, 0, 2), name=MARKUP, damping=0.5, limits=(0, 2)))
    assert heading == f"Hinge {MARKUP}: 1 freedom, axis (0, 0, 1)"
    assert rows == [
        ["coordinate", "unit", "neutral", "limits", "damping"],
        [MARKUP, "rad", "0", "0 to 2", "0.5"],
    ]
    for joint in every_kind().values():
        assert len(read(joint)[1][1:]) == joint.nv


def test_a_trajectory_gives_each_positions_range():
    swing = pendulum(MARKUP).simulate(1.5, 0.01)
    heading, (_, row) = read(swing)
    assert "0 to 1.5 s in 151 rows" in heading
    assert row[:2] == [MARKUP, "rad"]
    assert list(map(float, row[2:])) == pytest.approx([0, swing.q[-1, 0], 0, swing.q.max()], rel=1e-3)


def test_a_fit_gives_its_errors_in_degrees_and_millimetres():
    poses = knee().transform(np.linspace(*knee().domain.T, 40))
    poses[:, :3, 3] += np.random.default_rng(0).normal(0, 5e-4, (40, 3))
    poses[7] = np.nan
    fit = cd.fit_curve(poses)
    rows = dict(read(fit)[1])
    assert rows["poses"] == "40, of which 1 missing"
    assert float(rows["RMS translation error"].removesuffix(" mm")) == pytest.approx(
        1000 * fit.rms_translation, rel=0.01
    )
