"""The ways to a view: notebooks, scripts, files and the command."""

import base64
import hashlib
import io
import json
import re
import subprocess
import sys
import webbrowser
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle.cli import main
from condyle.viewer import View
from PIL import Image
from viewer_scenes import MARKUP, pendulum


@pytest.fixture(scope="module")
def swing():
    return pendulum().simulate(0.1, 0.01)


def test_a_notebook_gets_a_still_picture_beside_the_page():
    view = pendulum(MARKUP).show(title=MARKUP, height=200)
    bundle, _ = view._repr_mimebundle_()
    picture = Image.open(io.BytesIO(base64.b64decode(bundle["image/png"])))
    assert np.array_equal(picture, view.render(size=(300, 200)))
    assert re.findall(r"</?(\w+)", bundle["text/html"]) == ["div", "img", "iframe", "iframe", "div"]


def test_the_widget_holds_the_scene(swing):
    assert json.loads(View(swing).widget._header)["times"] == swing.t.tolist()


def test_without_the_extras_a_notebook_gets_the_page_and_the_install_command(monkeypatch):
    for module in ("anywidget", "PIL.Image"):
        monkeypatch.setitem(sys.modules, module, None)
    view = pendulum().show()
    html = view._repr_mimebundle_()[0]["text/html"]
    assert "<iframe" in html and "condyle[plot]" in html
    with pytest.raises(ImportError, match=r'pip install "condyle\[notebook\]"'):
        _ = view.widget


def test_without_pillow_a_picture_names_the_extra_and_leaves_no_file(monkeypatch, tmp_path, swing):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ImportError, match=r'pip install "condyle\[plot\]"'):
        swing.save(tmp_path / "swing.png")
    assert not list(tmp_path.iterdir())


def test_showing_and_saving_a_page_need_only_numpy(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["scipy", "matplotlib", "PIL", "anywidget", "IPython", "pandas"]))
import condyle as cd
assert "condyle.viewer" not in sys.modules
swing = cd.Skeleton([cd.Body("a", joint=cd.Ball(), shapes=[cd.Sphere(1)])]).simulate(0.1, 0.01)
swing.show()
swing.save("swing.html")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert "Permission is hereby granted" in (tmp_path / "swing.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("has_browser", [True, False])
def test_a_terminal_opens_the_browser_or_prints_the_path(monkeypatch, tmp_path, capsys, swing, has_browser):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda address: opened.append(address) or has_browser)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":0")
    swing.show()
    assert not opened
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    swing.show()
    (page,) = tmp_path.glob("*/*.html")
    assert opened == [page.as_uri()]
    assert (str(page) in capsys.readouterr().err) != has_browser


def test_the_command_writes_a_page_or_explains(tmp_path, swing):
    def view(*arguments):
        command = [sys.executable, "-m", "condyle", "view", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    swing.save(tmp_path / "swing.npz")
    assert view("swing.npz", "-o", "swing.html").returncode == 0
    assert "<title>swing.npz</title>" in (tmp_path / "swing.html").read_text(encoding="utf-8")
    refused = view("swing.npz", "-o", "swing.mp4")
    assert refused.returncode != 0
    assert ".html, .gif, .png" in refused.stderr and "Traceback" not in refused.stderr


def test_the_command_plays_motion_files_on_a_model(tmp_path, monkeypatch, capsys, swing):
    def scene(*arguments):
        assert main(["view", *arguments, "-o", "view.html"]) == 0
        text = Path("view.html").read_text(encoding="utf-8")
        return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])

    monkeypatch.chdir(tmp_path)
    swing.skeleton.save("arm.json")
    swing.save("swing.mot")
    pendulum().simulate(0.2, 0.01, v=[1]).save("long.mot")
    assert scene("arm.json", "swing.mot")["times"] == swing.t.tolist()
    both = scene("arm.json", "swing.mot", "--overlay", "long.mot")
    assert both["names"] == ["", "arm", "arm (long.mot)"] and both["times"][-1] == pytest.approx(0.2)
    assert scene("arm.json", "swing.mot", "--overlay", "arm.json")["names"][-1] == "arm (arm.json)"
    assert main(["view", "swing.mot"]) == 1
    assert "condyle view MODEL swing.mot" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colour": "red"}, "no option 'colour'"),
        ({"layers": {"grid": False}}, "no layer 'grid'"),
        ({"layers": ["floor"]}, "layers must map"),
        ({"up": (0, 0, 0)}, "up must not be zero"),
        ({"elevation": 30}, "elevation must be in radians"),
        ({"zoom": 0}, "zoom must be greater"),
        ({"q": [0, 0]}, "q must"),
        ({"q": [float("nan")]}, "q"),
        ({"speed": 2}, "only to a trajectory"),
        ({"overlay": cd.Ball()}, "overlay must be a Skeleton too, got Ball"),
        ({"labels": ("a", "b")}, "labels must be two names"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(cd.InputError, match=message):
        pendulum().show(**options)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("a.html", {"size": (100, 100)}, "size does not apply"),
        ("a.gif", {"time": 0}, "time does not apply"),
        ("a.png", {"fps": 10}, "fps does not apply"),
        ("a.png", {"time": 3}, "between 0 and 0.1 s"),
        ("a.png", {"size": 100}, r"size must be \(width, height\)"),
        ("a.png", {"size": (100, 100_000)}, "at most 4096"),
        ("a.gif", {"fps": 100}, "fps must be at most 50"),
        ("a.gif", {}, "raise speed"),
    ],
)
def test_bad_files_are_refused_and_not_left_behind(swing, tmp_path, name, keywords, message):
    with pytest.raises(cd.InputError, match=message):
        View(swing, speed=1e-4).save(tmp_path / name, **keywords)
    assert not list(tmp_path.iterdir())


def test_other_things_cannot_be_shown(swing):
    with pytest.raises(cd.InputError, match="got Body"):
        View(swing.skeleton.bodies[0])
    with pytest.raises(cd.InputError, match="q does not apply"):
        swing.show(q=[0])


def test_the_bundle_was_built_from_the_committed_source():
    source = Path(__file__).parents[3] / "viewer"
    files = [source / "package-lock.json", *sorted((source / "src").iterdir())]
    digest = hashlib.sha256("".join(file.read_text(encoding="utf-8") for file in files).encode()).hexdigest()
    banner = (Path(cd.__file__).parent / "viewer" / "viewer.js").read_text(encoding="utf-8")[:300]
    assert digest[:16] in banner, "run `npm ci && npm run build` in viewer/"
