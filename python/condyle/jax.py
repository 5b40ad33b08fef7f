"""Rollouts that JAX can differentiate, compile and map over. They need `pip install "condyle[jax]"`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from condyle._checks import import_extra
from condyle.control._differentiable import Differentiable
from condyle.model._skeleton import Skeleton

__all__ = ["rollout"]


def rollout(
    skeleton: Skeleton,
    q: Any,
    v: Any,
    tau: Any = None,
    *,
    dt: float,
    steps: int | None = None,
    u: Any = None,
    parameters: Mapping[str, Any] | None = None,
    **options: Any,
) -> tuple[Any, Any]:
    """`Skeleton.rollout` on JAX arrays: its `(q, v)`, with the axes `(B, T + 1)` before their own.

    It has reverse-mode gradients by `q`, `v`, `tau`, `u` and the `parameters`, and works under `jit` and
    `vmap`. The other `options` of `rollout` are constants. The steps are taken on the CPU in double
    precision, and again for a gradient. A rollout that fails is an error.
    """
    jax = import_extra("jax", "jax")
    kind = jax.dtypes.canonicalize_dtype(np.float64)
    inputs, values = (
        {name: None if value is None else jax.numpy.asarray(value, kind) for name, value in given.items()}
        for given in ({"q": q, "v": v, "tau": tau, "u": u}, parameters or {})
    )
    call = Differentiable(skeleton, inputs, values, {"dt": dt, "steps": steps, **options})

    def on_host(function: Any, shapes: list[tuple[int, ...]], *arrays: Any) -> Any:
        def typed(*given: Any) -> tuple[Any, ...]:
            return tuple(np.asarray(result, kind) for result in function(*given))

        results = tuple(jax.ShapeDtypeStruct(shape, kind) for shape in shapes)
        return jax.pure_callback(typed, results, *arrays, vmap_method="broadcast_all")

    def states(*arrays: Any) -> tuple[Any, Any]:
        runs = call.run(arrays, gradients=False)
        return runs.q, runs.v

    def gradients(by_q: Any, by_v: Any, *arrays: Any) -> Any:
        return call.pull_back(call.run(arrays, gradients=True), by_q, by_v)

    forward = jax.custom_vjp(lambda *arrays: on_host(states, call.result_shapes, *arrays))
    forward.defvjp(
        lambda *arrays: (forward(*arrays), arrays),
        lambda arrays, slopes: on_host(gradients, call.shapes, *slopes, *arrays),
    )
    positions, velocities = forward(*map(jax.numpy.broadcast_to, call.arrays, call.shapes))
    return positions, velocities
