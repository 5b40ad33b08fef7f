"""The reference's pages, as Markdown, from the installed package's names, signatures and docstrings."""

import contextlib
import html
import importlib
import inspect
import io
import pkgutil
import re
import textwrap
from collections import defaultdict
from typing import Any

import condyle
from condyle import cli

#: The titles of the pages of `condyle`'s own names, by the part of the package that defines them.
_TITLES = {"model": "Skeletons", "run": "Runs", "formats": "Model files", "io": "Saved files"}
#: An argument's description, in a list that has been dedented: its further lines are indented.
_ARGUMENT = re.compile(r"^(\*{0,2}\w+(?:, \w+)*): (.*(?:\n +.*)*)", re.MULTILINE)
_WIDTH = 90


def public_names() -> dict[str, dict[str, Any]]:
    """By the title of its page, each class and function under the name that a user writes."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for name in dir(condyle):
        if name.startswith("_"):
            continue
        thing = getattr(condyle, name)
        if not inspect.ismodule(thing):
            part = thing.__module__.split(".")[1]
            groups[_TITLES.get(part, part.strip("_").capitalize())][f"condyle.{name}"] = thing
    covered = {thing.__module__.split(".")[1] for things in groups.values() for thing in things.values()}
    groups = dict(sorted(groups.items()))
    for part in pkgutil.iter_modules(condyle.__path__):
        if not part.name.startswith("_") and part.name not in {"cli", *covered}:
            module = importlib.import_module(f"condyle.{part.name}")
            for name in dir(module):
                thing = getattr(module, name)
                is_ours = callable(thing) and thing.__module__.startswith(module.__name__)
                if is_ours and not name.startswith("_"):
                    groups.setdefault(module.__name__, {})[f"{module.__name__}.{name}"] = thing
    return groups


def pages() -> dict[str, str]:
    """The text of each page, by its path in the site."""
    groups = public_names()
    paths = {title: re.sub(r"\W", "-", title.lower()) + ".md" for title in groups}
    links = {
        id(thing): f"[`{name.split('.')[-1]}`]({paths[title]}#{name})"
        for title, things in groups.items()
        for name, thing in things.items()
    }
    index = [
        "# All names\n\nAfter `import condyle as cd`, these are `cd.Skeleton`, `cd.control.LQR` and so on."
    ]
    texts = {}
    for title, things in groups.items():
        index.append(f"## {title}\n\n" + ", ".join(links[id(thing)] for thing in things.values()))
        entries = [_entry(name, thing, links) for name, thing in things.items()]
        texts[paths[title]] = "\n\n".join([f"# {title}", *entries])
    texts = {"index.md": "\n\n".join(index), **texts, "command.md": _command()}
    return {f"reference/{path}": text for path, text in texts.items()}


def _entry(name: str, thing: Any, links: dict[int, str]) -> str:
    short = name.split(".")[-1]
    pieces = [f"## {short} {{#{name}}}", _signature(name, thing), _prose(thing.__doc__)]
    if not inspect.isclass(thing):
        return "\n\n".join(pieces)

    # What comes from a public base is described there.
    base = next((base for base in thing.__mro__[1:] if id(base) in links), None)
    ours = [cls for cls in thing.__mro__ if cls.__module__.startswith("condyle")]
    own = [cls for cls in ours if base is None or cls not in base.__mro__]
    if base is not None:
        pieces.append(f"It is a kind of {links[id(base)]}.")
    members = {key: member for cls in own[::-1] for key, member in vars(cls).items() if key[0] != "_"}
    fields = getattr(thing, "_fields", ())
    members = {
        key: member for key, member in members.items() if hasattr(member, "__get__") and key not in fields
    }
    annotated = {key: None for cls in own[::-1] for key in inspect.get_annotations(cls) if key[0] != "_"}
    if plain := [
        f"`{key}`" for key in annotated if key not in members and f"  {key}: " not in str(thing.__doc__)
    ]:
        pieces.append(f"Attributes: {', '.join(plain)}.")
    for key in sorted(members):
        member = getattr(thing, key)
        pieces.append(f"### {short}.{key} {{#{name}.{key}}}")
        pieces += [_signature(key, member)] if callable(member) else []
        pieces.append(_prose(inspect.getdoc(member)))
    return "\n\n".join(pieces)


def _signature(name: str, thing: Any) -> str:
    """With the types' bare names, and a line for each argument if one line would be too long."""
    try:
        signature = inspect.signature(thing)
    except ValueError:
        return ""
    arguments = [argument for argument in signature.parameters.values() if argument.name != "self"]
    result = signature.empty if inspect.isclass(thing) else signature.return_annotation
    text = str(signature.replace(parameters=arguments, return_annotation=result))
    text = re.sub(r"ForwardRef\('(.*?)'\)|(?:(?<=: )|(?<=-> ))'(.*?)'", lambda m: m[1] or m[2], text)
    text = re.sub(r"\b(?:[a-z_]\w*\.)+(?=[A-Za-z])", "", text).replace("(/, ", "(").replace("(/)", "()")
    text = re.sub(r"ndarray\[tuple\[[^]]*\], dtype\[(\w+)\]\]", r"NDArray[\1]", text)
    if len(name + text) > _WIDTH and arguments:
        inside, arrow, returned = text.rpartition(") -> ") if ") -> " in text else (text[:-1], ")", "")
        lines = re.split(r", (?=\*|/|[a-z_]\w*(?::|=|,|$))(?![^\[(]*[\])])", inside[1:])
        text = "(\n" + "".join(f"    {line},\n" for line in lines) + arrow + returned
    return f"```python\n{name}{text}\n```"


def _prose(docstring: str | None) -> str:
    """A docstring as Markdown, in which the arguments are a list and no text is taken for HTML."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring or "").split("\n\n"):
        body = textwrap.dedent(re.sub(r"\A(Args|Attributes):\n", "", paragraph))
        if body and not _ARGUMENT.sub("", body).strip() and "\n" in paragraph:
            items = (f"- `{m[1]}`: {' '.join(m[2].split())}" for m in _ARGUMENT.finditer(body))
            paragraph = "\n".join(items)
        if not paragraph.startswith(("    ", "```")):
            pieces = re.split(r"(`[^`]*`)", paragraph)
            pieces[::2] = [html.escape(piece, quote=False) for piece in pieces[::2]]
            paragraph = "".join(pieces)
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def _command() -> str:
    pieces = ["# The command"]
    for name in cli._COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            cli.main([name, "--help"])
        pieces.append(f"## condyle {name}\n\n```text\n{text.getvalue()}```")
    return "\n\n".join(pieces)
