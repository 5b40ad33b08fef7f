import random
import subprocess
import sys

import condyle as cd
import pytest
from condyle.cli import main
from condyle.formats import _xml
from model_mutations import loads_or_is_refused, mutated, samples


@pytest.mark.parametrize("kind", ["urdf", "mjcf", "osim"])
def test_damaged_files_load_or_raise_a_file_format_error(kind):
    rng, sound, outcomes = random.Random(0), samples(kind), []
    for _ in range(400):
        text = rng.choice(sound)
        for _ in range(rng.randint(1, 3)):
            text = mutated(text, rng)
        outcomes.append(loads_or_is_refused(text))
    assert 40 < sum(outcomes) < 360


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected XML"),
        ("<html/>", "line 1.*expected <robot>"),
        ('<!DOCTYPE robot [\n<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>', "line 2: entities"),
        ('<!DOCTYPE robot [<!ENTITY x SYSTEM "other.txt">]><robot>&x;</robot>', "entities"),
        ("<mujoco>" + "<body>" * 100_000, "nested deeper than the limit of 25,000"),
    ],
    ids=["empty", "other", "expansion", "external", "deep"],
)
def test_refusals(write, text, message):
    with pytest.raises(cd.FileFormatError, match=f"bad.xml.*{message}"):
        cd.load(write("bad.xml", text))


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with open(tmp_path / "huge.urdf", "wb") as file:
        file.truncate(_xml.SIZE_LIMIT + 1)
    with pytest.raises(cd.FileFormatError, match="larger than the limit of 128 MiB"):
        cd.load(tmp_path / "huge.urdf")


def test_the_limits_count_every_file_of_a_model():
    allowance = _xml.Allowance(elements=3)
    _xml.parse_document("<a><b/></a>", "first", allowance)
    with pytest.raises(cd.FileFormatError, match="second, line 1.*elements"):
        _xml.parse_document("<a><b/></a>", "second", allowance)


def test_a_chain_of_ten_thousand_links_is_within_the_limits():
    count = 10_000
    link = '<body pos="0 0 1"><joint/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
    nested = cd.parse_model(f"<mujoco><worldbody>{link * count}{'</body>' * count}</worldbody></mujoco>")
    limb = (
        '<link name="{1}"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>'
        '<joint name="{1}" type="continuous"><origin xyz="0 0 1"/><parent link="{0}"/><child link="{1}"/>'
        "</joint>"
    )
    listed = cd.parse_model(
        f'<robot><link name="0"/>{"".join(limb.format(k, k + 1) for k in range(count))}</robot>'
    )
    for chain in (nested, listed):
        assert (chain.nv, chain.body_poses(chain.neutral())[-1, 2, 3]) == (count, count)


def test_keywords_are_checked(models):
    with pytest.raises(cd.InputError, match="no keyword 'floting'; it takes floating, package_dirs, meshes"):
        cd.load(models / "arm.urdf", floting=True)
    with pytest.raises(cd.InputError, match="package_dirs must be folders"):
        cd.load(models / "arm.urdf", package_dirs=3)


def test_the_parsers_are_loaded_only_when_needed():
    check = "import sys, condyle; assert not {'condyle.formats._xml', 'scipy', 'trimesh'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_info_prints_the_tree_the_coordinates_the_mass_and_what_was_left_out(leg_file, capsys):
    assert not main(["info", str(leg_file)])
    printed = capsys.readouterr()
    lines = [" ".join(line.split()) for line in printed.out.splitlines()]
    assert "3 bodies, 5 coordinates, 4.1 kg, 1 spring, 1 coupling" in lines[0]
    assert "\n  shank " in printed.out
    for line in (
        "shank knee Custom 2",
        "knee_angle rad 0 -2 to 0.1",
        "rotation rad 0 locked",
        "- forces (PrescribedForce): push",
    ):
        assert line in lines
    assert not printed.err
