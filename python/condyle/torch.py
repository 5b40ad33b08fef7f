"""Rollouts that PyTorch can differentiate. They need `pip install "condyle[torch]"`."""

from collections.abc import Mapping
from functools import cache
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
    """`Skeleton.rollout` as a function of tensors: its `(q, v)`, with the axes `(B, T + 1)` before their own.

    It has gradients by `q`, `v`, `tau`, `u` and the `parameters`. The other `options` of `rollout` are
    constants. The steps are taken on the CPU in double precision; the results have the type and the device of
    the first tensor of floats. A rollout that fails is an error.
    """
    torch = import_extra("torch", "torch")
    given = {"q": q, "v": v, "tau": tau, "u": u}, parameters or {}
    floats = [
        each for part in given for each in part.values() if torch.is_tensor(each) and each.is_floating_point()
    ]

    def as_tensor(value: Any) -> Any:
        return (value if torch.is_tensor(value) else torch.tensor(np.asarray(value))).to("cpu", torch.float64)

    inputs, values = (
        {name: as_tensor(each) for name, each in part.items() if each is not None} for part in given
    )
    call = Differentiable(skeleton, inputs, values, {"dt": dt, "steps": steps, **options})
    states = _function().apply(call, *map(torch.broadcast_to, call.arrays, call.shapes))
    positions, velocities = (each.to(floats[0]) if floats else each for each in states)
    return positions, velocities


@cache
def _function() -> Any:
    """Made on demand, so that this module can be imported without PyTorch."""
    torch = import_extra("torch", "torch")

    def forward(context: Any, call: Differentiable, *tensors: Any) -> tuple[Any, Any]:
        runs = call.run([each.detach().numpy() for each in tensors], gradients=any(context.needs_input_grad))
        context.call, context.runs = call, runs
        return torch.tensor(runs.q), torch.tensor(runs.v)

    def backward(context: Any, by_q: Any, by_v: Any) -> tuple[Any, ...]:
        return None, *map(torch.tensor, context.call.pull_back(context.runs, by_q.numpy(), by_v.numpy()))

    methods = {"forward": forward, "backward": torch.autograd.function.once_differentiable(backward)}
    return type(
        "Rollout", (torch.autograd.Function,), {name: staticmethod(each) for name, each in methods.items()}
    )
