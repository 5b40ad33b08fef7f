"""Makes the README's links absolute before a release is built, since PyPI has none of the files beside it.

Usage: python scripts/absolute_links.py README.md REPOSITORY_ADDRESS COMMIT
"""

import re
import sys
from pathlib import Path

_LINK_OR_CODE = re.compile(r"```.*?```|`[^`\n]*`|(!?)(\[[^\]]*\])\((?![a-z]+:|#)([^)\s]+)\)", re.DOTALL)


def with_absolute_links(text: str, repository: str, commit: str) -> str:
    """A picture leads to the file itself, and any other link to GitHub's page for it."""

    def absolute(link: re.Match[str]) -> str:
        picture, label, target = link.groups()
        if target is None:
            return link[0]
        return f"{picture}{label}({repository}/{'raw' if picture else 'blob'}/{commit}/{target})"

    return _LINK_OR_CODE.sub(absolute, text)


if __name__ == "__main__":
    _, name, repository, commit = sys.argv
    readme = Path(name)
    readme.write_text(with_absolute_links(readme.read_text("utf-8"), repository, commit), "utf-8")
