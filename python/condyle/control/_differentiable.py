"""Rollouts and their gradients on plain arrays, for the wrappers of JAX and PyTorch.

Those frameworks take slopes by each entry of `q`, quaternions included, where `pullback` takes them along
`v`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from condyle._checks import as_count
from condyle._types import Array
from condyle.control._arguments import as_skeleton
from condyle.errors import InputError, SimulationError
from condyle.model._skeleton import Skeleton
from condyle.run._rollout import Rollouts


class Differentiable:
    """One call of `rollout`, as a function of a list of arrays: `q`, `v`, `tau`, `u` and the parameters.

    Those that are None are left out of `arrays`. `shapes` are theirs with all leading axes spelled out.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        inputs: Mapping[str, Any],
        parameters: Mapping[str, Any] | None,
        options: dict[str, Any],
    ) -> None:
        self._skeleton, self._options = as_skeleton(skeleton), options
        given = {name: value for name, value in inputs.items() if value is not None}
        self._inputs, self._parameters = list(given), list(parameters or {})
        self.arrays = [*given.values(), *(parameters or {}).values()]
        shapes = [tuple(np.shape(array)) for array in self.arrays]
        widths = {"q": skeleton.nq, "v": skeleton.nv, "tau": skeleton.nv, "u": len(skeleton.command_names)}
        timed = [
            shape[-2]
            for name, shape in zip(given, shapes, strict=False)
            if name in ("tau", "u") and len(shape) > 1
        ]
        if options["steps"] is None and not timed:
            raise InputError("neither tau nor u has an axis of steps, so give their number as steps=")
        steps = options["steps"] = (
            max(timed) if options["steps"] is None else as_count(options["steps"], "steps")
        )
        items = [(steps, widths[name]) if name in ("tau", "u") else (widths[name],) for name in given]
        items += [np.shape(skeleton.parameter(name)) for name in self._parameters]
        try:
            leading = np.broadcast_shapes(
                *(shape[: max(len(shape) - len(item), 0)] for shape, item in zip(shapes, items, strict=True))
            )
            self.shapes = [(*leading, *item) for item in items]
            is_fitting = all(
                np.broadcast_shapes(own, whole) == whole
                for own, whole in zip(shapes, self.shapes, strict=True)
            )
        except ValueError:
            is_fitting = False
        if not is_fitting:
            names = [*given, *self._parameters]
            raise InputError(
                f"the arrays must end in the shapes {dict(zip(names, items, strict=True))} "
                f"and broadcast before them, got {shapes}"
            )
        self.result_shapes = [(*leading, steps + 1, width) for width in (skeleton.nq, skeleton.nv)]

    def run(self, arrays: Sequence[Any], gradients: bool) -> Rollouts:
        values = [np.array(array, np.float64) for array in arrays]
        inputs: dict[str, Any] = dict(zip(self._inputs, values, strict=False))
        parameters = dict(zip(self._parameters, values[len(inputs) :], strict=True))
        runs = self._skeleton.rollout(**inputs, parameters=parameters, gradients=gradients, **self._options)
        if not runs.ok.all():
            raise SimulationError(f"rollout {np.flatnonzero(~runs.ok)[0]} failed, so it has no gradient")
        return runs

    def pull_back(self, runs: Rollouts, by_q: Any, by_v: Any) -> list[Array]:
        """The gradient by each of the arrays, from those by the results."""
        basis = _Basis(self._skeleton, runs.q)
        found = runs.pullback(basis.along_v(np.asarray(by_q, np.float64)), np.asarray(by_v, np.float64))
        by_start = _Basis(self._skeleton, runs.q[..., 0, :]).by_entries(found.q)
        inputs = [by_start if name == "q" else getattr(found, name) for name in self._inputs]
        return [*inputs, *(np.asarray(found.parameters[name]) for name in self._parameters)]


class _Basis:
    """Turns slopes by the entries of `q` into slopes along `v`, and back."""

    def __init__(self, skeleton: Skeleton, q: Array) -> None:
        self._nq, self._nv = skeleton.nq, skeleton.nv
        self._lines: tuple[list[int], list[int]] = [], []
        #: For each quaternion and free position: its entries of `q` and `v`, its slopes along those, and
        #: their length squared.
        self._blocks: list[tuple[slice, slice, Array, float]] = []
        for at_q, at_v, size in skeleton._blocks():
            if size == 1:
                self._lines[0].append(at_q)
                self._lines[1].append(at_v)
                continue
            turn = slice(at_q + size - 3, at_q + size + 1)
            x, y, z, w = np.moveaxis(q[..., turn], -1, 0)
            left, right = (
                np.moveaxis(
                    np.array(
                        [
                            [w, -sign * z, sign * y],
                            [sign * z, w, -sign * x],
                            [-sign * y, sign * x, w],
                            [-x, -y, -z],
                        ]
                    ),
                    (0, 1),
                    (-2, -1),
                )
                for sign in (1, -1)
            )
            self._blocks.append((turn, slice(at_v, at_v + 3), left / 2, 0.25))
            if size == 6:
                self._blocks.append(
                    (slice(at_q, at_q + 3), slice(at_v + 3, at_v + 6), right.swapaxes(-1, -2) @ left, 1.0)
                )

    def along_v(self, slopes: Array) -> Array:
        result = np.zeros((*slopes.shape[:-1], self._nv))
        result[..., self._lines[1]] = slopes[..., self._lines[0]]
        for in_q, in_v, matrix, _ in self._blocks:
            result[..., in_v] = np.einsum("...i,...ij->...j", slopes[..., in_q], matrix)
        return result

    def by_entries(self, slopes: Array) -> Array:
        result = np.zeros((*slopes.shape[:-1], self._nq))
        result[..., self._lines[0]] = slopes[..., self._lines[1]]
        for in_q, in_v, matrix, squared in self._blocks:
            result[..., in_q] = np.einsum("...j,...ij->...i", slopes[..., in_v], matrix) / squared
        return result
