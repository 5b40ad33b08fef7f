"""The command line, and the main job on measured data."""

import subprocess
import sys

import condyle as cd
import numpy as np
import pytest


def command(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "condyle", *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )


def test_the_demo_needs_no_files(tmp_path):
    result = command(tmp_path, "demo")
    assert (result.returncode, result.stderr) == (0, "")
    assert "synthetic knee" in result.stdout
    assert (tmp_path / "condyle-demo.html").stat().st_size > 100_000


def test_an_error_is_one_line(tmp_path):
    result = command(tmp_path, "info", "absent.urdf")
    assert result.returncode == 1
    assert result.stderr.startswith("condyle: error:") and "absent.urdf" in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.filterwarnings("ignore:.*left its domain", "ignore:.*nRows")
def test_from_measured_poses_to_a_swinging_leg(data, tmp_path):
    measured = data / "knee_dynamic_mri" / "passive_body_transformations.sto"
    result = command(
        tmp_path,
        "fit",
        measured,
        "--parent",
        "femur_distal_r",
        "--child",
        "tibia_proximal_r",
        "-o",
        "knee.json",
    )
    assert result.returncode == 0
    assert "mm" in result.stdout

    leg = cd.examples.leg(cd.load(tmp_path / "knee.json"))
    start = leg.integrate(leg.neutral(), [0.1, 0, 0.3, 0.2, 0])

    def swing(method, dt):
        run = leg.simulate(
            1, dt, q=start, control=lambda t, q, v: -0.2 * v, method=method, record_every=round(0.1 / dt)
        )
        return run.body_poses

    exact = swing("rk4", 1e-4)
    errors = [np.abs(swing("implicit", dt) - exact).max() for dt in (4e-3, 1e-3, 2.5e-4)]
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    assert errors[2] < 2e-3
