"""The curves and surfaces that joints run on, and the measured poses that they were fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.joints import Joint
from condyle.viewer import _meshes
from condyle.viewer._drawing import AXIS_COLORS, OUTLIER, PATH, Drawing
from condyle.viewer._geometry import size_of, spread_evenly, transformed
from condyle.viewer._scene import WORLD, Batch, Morph, TriangleMesh

_SHEET = (0.55, 0.72, 0.9)
_TRACE_COLORS = np.vstack([AXIS_COLORS, PATH])
_MOST_MEASURED = 3000


class Depth(NamedTuple):
    """A surface's third coordinate, which picks the sheet to draw."""

    values: Array  # (frames,)
    low: float
    high: float
    slider: int


def path_range(joint: Joint) -> Array | None:
    """The range `(nv, 2)` over which a simple joint traces a curve or a surface, if it has one to show."""
    if joint.nq != joint.nv or joint.nv > 3:
        return None
    if np.isfinite(joint.domain[:2]).all():
        return joint.domain
    if joint.nv == 1:
        assert isinstance(joint.limits, np.ndarray)
        stated = (span for span in (joint.limits, joint.range) if np.ptp(span) < 4 * np.pi)
        span = next(stated, np.array([(-np.pi, np.pi)]))
        if np.ptp(joint.jacobian(np.linspace(span[:, 0], span[:, 1], 7)), axis=0).max() > 1e-9:
            return span
    return None


def path_poses(joint: Joint, span: Array, count: int, depth: float = 0.0) -> Array:
    """The joint's poses on an even grid over its first two coordinates, with any third at `depth`."""
    axes = [np.linspace(low, high, count) for low, high in span[:2]]
    grid = np.meshgrid(*axes, indexing="ij")
    return joint.transform(np.stack([*grid, np.full_like(grid[0], depth)][: joint.nv], axis=-1))


def draw_curve(drawing: Drawing, node: int, poses: Array, axis_length: float) -> None:
    """The path of the origin of `poses`, `(n, 4, 4)`, and some of them as frames."""
    path = poses[:, :3, 3]
    radius = max(axis_length / 30, size_of(path) / 300)
    drawing.add("paths", node, _meshes.tube(path, radius), np.eye(4), PATH)
    length = np.linalg.norm(np.diff(path, axis=0), axis=-1).sum()
    count = int(np.clip(length / (2 * axis_length), 7, 17))
    drawing.triads("frames", node, poses[np.linspace(0, len(poses) - 1, count).astype(int)], axis_length)


def draw_surface(
    drawing: Drawing, node: int, base: Array, joint: Joint, span: Array, depth: Depth | None
) -> None:
    """The sheet that the joint's origin sweeps, ruled along its coordinates, at `base` in the node."""
    keys = [0.0] if depth is None else np.linspace(depth.low, depth.high, 49)
    grids = [base @ path_poses(joint, span, 33, key) for key in keys]
    size = size_of(grids[0][..., :3, 3])
    if size == 0:
        return
    sheets = [_meshes.sheet(grid[..., :3, 3]) for grid in grids]
    rulings = [_rulings(sheet, size / 600) for sheet in sheets]
    for meshes, color, opacity in ((sheets, _SHEET, 0.6), (rulings, PATH, 1.0)):
        if depth is None:
            drawing.add("paths", node, meshes[0], np.eye(4), color, opacity=opacity)
            continue
        vertices, normals = np.array([(mesh.vertices, mesh.normals) for mesh in meshes]).swapaxes(0, 1)
        phases = np.interp(depth.values, keys, np.arange(len(keys)))
        morph = Morph(len(keys), vertices, normals, phases, depth.slider)
        instance = np.array([node]), np.eye(4)[None], np.array([color])
        drawing.add_batch(Batch(meshes[0], "paths", *instance, opacity, morph=morph))
    if depth is None:
        drawing.triads("frames", node, grids[0][::8, ::8], size / 16)


def _rulings(sheet: TriangleMesh, radius: float) -> TriangleMesh:
    assert sheet.normals is not None
    grid = np.stack([sheet.vertices, sheet.normals], axis=1).reshape(33, 33, 2, 3)
    lines = [*grid[::8], *grid.swapaxes(0, 1)[::8]]
    return _meshes.merged([_meshes.tube(line[:, 0], radius, 4, line[:, 1]) for line in lines])


def draw_axis_traces(drawing: Drawing, node: int, poses: Array, axis_length: float, radius: float) -> None:
    """The curves that a moving frame's axis tips and origin trace, seen through everything else."""
    points = transformed(poses, axis_length * np.eye(4, 3)).swapaxes(0, 1)
    for path, color in zip(points, 0.8 * _TRACE_COLORS, strict=True):
        mesh = _meshes.tube(path, radius)
        drawing.add_batch(Batch(mesh, "paths", np.array([node]), np.eye(4)[None], color[None], on_top=True))


def draw_measured(
    drawing: Drawing, poses: Array, outliers: NDArray[np.bool_], axis_length: float, *, tips: bool
) -> None:
    """A dot at each pose's origin and, with `tips`, at the tips of its axes. Outliers are whole frames."""
    present = np.isfinite(poses).all(axis=(1, 2))
    kept, rejected = poses[present & ~outliers], poses[present & outliers]
    if len(kept) > _MOST_MEASURED:
        drawing.notes.append(f"an even sample of the {len(kept)} measured poses is drawn")
        kept = kept[spread_evenly(len(kept), _MOST_MEASURED)]
    if len(rejected) > _MOST_MEASURED:
        rejected = rejected[spread_evenly(len(rejected), _MOST_MEASURED)]
    radius = axis_length / (70 if len(kept) < 300 else 100)
    if tips:
        points = transformed(kept, axis_length * np.eye(4, 3))
        drawing.balls("measured", WORLD, points, radius, 0.45 + 0.55 * _TRACE_COLORS)
        drawing.notes.append(f"dots: the poses' origins and the tips of {1000 * axis_length:.3g} mm axes")
    else:
        drawing.balls("measured", WORLD, kept[:, :3, 3], 1.5 * radius, (0.9, 0.55, 0.15))
        drawing.notes.append("dots: the poses' origins")
    drawing.balls("outliers", WORLD, rejected[:, :3, 3], 1.6 * radius, OUTLIER)
    drawing.triads("outliers", WORLD, rejected, axis_length / 6)
