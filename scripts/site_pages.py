"""MkDocs hooks that make the README the site's front page, and add the reference to the manual."""

import re
import runpy
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)([^)#\s]+)")
_CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages that are not files under docs/, and list the manual's in the README's order."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    manual = sorted(
        (file.src_uri for file in files.documentation_pages()),
        key=lambda name: readme.rfind(f"(docs/{name})"),
    )
    for name in manual:
        file = files.src_uris[name]
        file.content_string = _relinked(file.content_string, ROOT / "docs", files, config)
    files.append(File.generated(config, "index.md", content=_relinked(readme, ROOT, files, config)))
    reference = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["pages"]()
    for name, text in reference.items():
        files.append(File.generated(config, name, content=text))
    config.nav = [{"Home": "index.md"}, {"Manual": manual}, {"Reference": list(reference)}]
    return files


def _relinked(text: str, folder: Path, files: Files, config: MkDocsConfig) -> str:
    """The text with links that hold in the site. What it links to outside docs/ is copied in."""

    def in_site(link: re.Match[str]) -> str:
        path = (folder / link[1]).resolve()
        if path.is_relative_to(ROOT / "docs"):
            return path.relative_to(ROOT / "docs").as_posix()
        if path == ROOT / "README.md":
            return "index.md"
        name = "files-" + path.relative_to(ROOT).as_posix().replace("/", "-") + ".md" * path.is_dir()
        if name not in files.src_uris and path.is_dir():
            items = [
                f"- [{item.name}]({item.name})" for item in sorted(path.glob("[!._]*")) if item.is_file()
            ]
            listing = _relinked("\n".join([f"# {path.name}\n", *items]), path, files, config)
            files.append(File.generated(config, name, content=listing))
        elif name not in files.src_uris and path.exists():
            files.append(File.generated(config, name, abs_src_path=str(path)))
        return name

    pieces = _CODE.split(text)
    pieces[::2] = [_LINK.sub(in_site, piece) for piece in pieces[::2]]
    return "".join(pieces)
