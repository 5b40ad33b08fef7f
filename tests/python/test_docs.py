"""The manual's examples run, its links lead somewhere, and every public name is documented."""

import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import condyle as cd
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@every_page
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    text, names = page.read_text(), {"__name__": "example"}
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        above = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(above + block[1], str(page), "exec"), names)


@every_page
def test_links_lead_to_files(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)",
        re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL),
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_public_name_has_a_docstring():
    things = {name: getattr(cd.control, name) for name in ("SkeletonEnv", "SkeletonVectorEnv")}
    for module in (cd, cd.examples, cd.control, cd.viewer):
        things |= {
            name: thing
            for name, thing in vars(module).items()
            if callable(thing) and not name.startswith("_") and thing.__module__.startswith("condyle")
        }
    for name, cls in list(things.items()):
        if inspect.isclass(cls):
            own = [base for base in cls.__mro__ if base.__module__.startswith("condyle")]
            things |= {
                f"{name}.{key}": getattr(cls, key)
                for base in own
                for key, member in vars(base).items()
                if not key.startswith("_") and hasattr(member, "__get__")
            }
    assert [name for name, thing in things.items() if not thing.__doc__] == []


def test_signatures_name_their_aliases():
    assert "q: ArrayLike | None = None" in str(inspect.signature(cd.Skeleton.simulate))
    assert "limits=None" in str(inspect.signature(cd.Hinge))
    assert "(path: PathLike, " in str(inspect.signature(cd.load))


def test_tab_completion_finds_the_parts_that_are_imported_late():
    script = "import condyle; assert {'control', 'viewer', 'Skeleton'} <= set(dir(condyle))"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "SkeletonEnv" in dir(cd.control)


def test_the_site_builds_with_every_page_and_every_public_name(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "-d", tmp_path], cwd=ROOT, check=True)
    front = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f'href="{page.stem}.html"' not in front] == []
    reference = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("reference/*.html"))
    names = [name for name in dir(cd) if not name.startswith("_") and callable(getattr(cd, name))]
    names += ["Skeleton.mass_matrix", "Joint.stiffness", "control.SkeletonEnv", "viewer.View.render"]
    assert [name for name in names if f'id="condyle.{name}"' not in reference] == []


def test_the_readme_of_a_release_has_no_relative_link(tmp_path):
    readme = Path(shutil.copy(PAGES[0], tmp_path))
    script = ROOT / "scripts" / "absolute_links.py"
    subprocess.run([sys.executable, script, readme, "https://example.org/condyle", "abc"], check=True)
    text = readme.read_text(encoding="utf-8")
    assert "(https://example.org/condyle/raw/abc/docs/images/leg.png)" in text
    assert "(https://example.org/condyle/blob/abc/docs/joints.md)" in text
    assert re.findall(r"\]\((?!https:|#).*?\)", text) == []


def test_the_tables_for_other_programs_name_what_exists():
    model = cd.examples.leg()
    owners = {"cd": cd, "model": model, "sim": cd.Simulation(model, 0.01)}
    named = re.findall(r"\b(cd|model|sim)\.(\w+)", (ROOT / "docs" / "coming-from.md").read_text())
    assert named and [name for owner, name in named if not hasattr(owners[owner], name)] == []
