from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle.cli import main
from paths import curl, miss

TIBIA = cd.examples.synthetic_knee_poses(120, noise=0.1)
FEMUR = curl(np.linspace(0, 1, 120))
TRUE_PATH = cd.examples.synthetic_knee().transform(np.linspace(0.1, 2, 20)[:, None])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = [f"{bone}_T{i}{j}" for bone in ("femur", "tibia") for i in "1234" for j in "1234"]
    bones = np.stack([FEMUR, FEMUR @ TIBIA], axis=1)
    for name, trial in zip("ab", np.split(bones, 2), strict=True):
        np.savetxt(f"{name}.sto", trial.reshape(60, 32), header="endheader\n" + " ".join(labels), comments="")
        trial[..., :3, 3] *= 1e3
        np.savetxt(f"{name}_fem.tra", trial[:, 0].reshape(60, 16), delimiter=",")
        np.savetxt(f"{name}_tib.tra", trial[:, 1].reshape(60, 16), delimiter=",")
    np.save("relative.npy", TIBIA)


@pytest.mark.parametrize(
    "line",
    [
        "a.sto b.sto --parent femur --child tibia",
        "--parent a_fem.tra --child a_tib.tra --parent b_fem.tra --child b_tib.tra --units mm",
        "a_fem.tra a_tib.tra b_fem.tra b_tib.tra --parent fem --child tib --units mm",
        "relative.npy",
    ],
)
def test_ways_to_name_the_bones(line, capsys):
    assert main(["fit", *line.split(), "-o", "knee.json"]) == 0
    printed = capsys.readouterr().out
    assert "of 120 poses" in printed and "degrees and" in printed and "worth it" in printed
    assert miss(cd.load("knee.json"), TRUE_PATH) < 0.1


def test_a_clinical_report_of_aligned_trials(tmp_path, capsys):
    line = "a.sto b.sto --parent femur --child tibia --coordinate ZXY --align-trials --knee left"
    assert main(["fit", *line.split(), "--report", "fit.html"]) == 0
    assert "between them" in capsys.readouterr().out
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert "adduction" in page and "Offsets" in page and "first angle of the sequence ZXY" in page


def test_markers_and_a_report(data, tmp_path):
    bones = ["--parent", "ij,centpxt8,centijc7", "--child", "ts,ac,ai"]
    assert main(["fit", str(data / "scapula_bone_pin/abdbonepin.trc"), *bones, "--report", "fit.html"]) == 0
    assert "abdbonepin.trc" in (tmp_path / "fit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "name a file"),
        ("relative.npy --knee left", "--report"),
        ("relative.npy --coordinate ZXY --dof 2", "for a curve"),
        ("none.sto", "none.sto"),
        ("a.sto", "from: femur, tibia"),
        ("a.sto --parent femur --child fibula", "no body 'fibula'"),
        ("--parent a_fem.tra --child a_tib.tra", "--units"),
        ("a_fem.tra a_tib.tra b_tib.tra --parent fem --child tib --units mm", "needs both bones"),
        ("a.sto relative.npy --parent femur --child tibia", "neither"),
        ("relative.npy -o relative.npy", "overwrite"),
    ],
)
def test_mistakes_are_named(line, message, capsys):
    assert main(["fit", *line.split()]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o knee.txt", "--output must end in one of .json, .osim"),
        ("-o absent/knee.json", "no folder absent"),
        ("--report absent/fit.html", "no folder absent"),
        ("--report .", "is a folder"),
        ("-o fit.html --report fit.html", "would overwrite the joint"),
        ("--report fit.html --cardan ZZY", "--cardan must be three axes"),
        ("--frames 3", "--frames must be at least 4"),
        ("--smoothing nan", "--smoothing must be from 0 to 1"),
        ("--length-scale 0", "--length-scale must be greater than 0"),
    ],
)
def test_options_are_checked_before_any_file_is_read(options, message, capsys):
    assert main(["fit", "unread.sto", *options.split()]) == 1
    assert message in capsys.readouterr().err


def test_a_write_protected_output_is_refused_before_the_fit(capsys, monkeypatch):
    # The superuser may write anywhere, so the system's answer is stood in for.
    monkeypatch.setattr("os.access", lambda path, mode: path.name != "knee.json")
    Path("knee.json").touch()
    assert main(["fit", "unread.sto", "-o", "knee.json"]) == 1
    assert "write-protected" in capsys.readouterr().err
