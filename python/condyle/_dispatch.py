"""The one way up: how `save`, `show`, `plot` and `_repr_html_` reach the layers above their classes.

Each target is imported when it is first called, which also keeps `import condyle` quick.
"""

import importlib
from collections.abc import Callable
from typing import Any


def _late(module: str, function: str) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        return getattr(importlib.import_module(f"condyle.{module}"), function)(*arguments, **keywords)

    return call


as_html: Callable[[Any], str] = _late("views._tables", "as_html")
plot_analysis = _late("views._analysis", "plot_analysis")
plot_trajectory = _late("views._plots", "plot_trajectory")
report_analysis = _late("views._analysis", "report_analysis")
save = _late("io._saving", "save")
show = _late("viewer", "show")
