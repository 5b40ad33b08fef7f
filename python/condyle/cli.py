"""The `condyle` command."""

import argparse
import importlib
import re
import sys
import warnings
from collections.abc import Sequence

import condyle

__all__ = ["main"]

_COMMANDS = ("analyze", "demo", "fit", "info", "view")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="condyle", description="Articulated-body dynamics with anatomical joints."
    )
    parser.add_argument("--version", action="version", version=f"condyle {condyle.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        module = importlib.import_module(f"condyle._commands.{name}")
        summary = (module.__doc__ or name).splitlines()[0]
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run_command=module.run, advice=getattr(module, "ADVICE", {}))
    parsed = parser.parse_args(arguments)

    def tell(kind: str, message: object) -> None:
        text = (
            str(message).replace("(package_dirs adds", "(--package-dir adds").replace(" (see .left_out)", "")
        )
        for words, option in parsed.advice.items():
            text = re.sub(words, option, text)
        print(f"condyle: {kind}: {text}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell("warning", message)
        try:
            parsed.run_command(parsed)
        except (condyle.CondyleError, OSError) as error:
            tell("error", error)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0
