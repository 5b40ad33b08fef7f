"""A second figure, laid in one colour over the first, with its nodes and sliders numbered on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.viewer._drawing import BODY_COLORS, OVERLAY
from condyle.viewer._figures import Figure
from condyle.viewer._scene import WORLD, Batch, Follower, Indices, Link, Rig, Tie

_OPACITY = 0.45


class Lead(NamedTuple):
    """A slider of the first figure, and what it sets one of the overlay's to, evenly over its range."""

    slider: int
    samples: Array


def lay_over(first: Figure, second: Figure, label: str, leads: Mapping[int, Lead]) -> None:
    """Add `second` to `first`. `leads` has the sliders of `second` that follow those of `first`."""
    nodes, sliders = len(first.names) - 1, len(first.rig.sliders) if first.rig else 0
    first.drawing.tint_solids(BODY_COLORS[0])
    own = {batch.layer for batch in first.drawing.batches()}
    for batch in second.drawing.batches():
        if batch.layer not in own:
            first.drawing.layers[batch.layer] = second.drawing.layers[batch.layer]
        first.drawing.add_batch(_overlaid(batch, nodes, sliders))
    first.drawing.notes += [note for note in second.drawing.notes if note not in first.drawing.notes]
    first.names += [f"{name} ({label})" for name in second.names[1:]]
    first.poses = np.concatenate([first.poses, second.poses[:, 1:]], axis=1)
    if first.reachable is not None and second.reachable is not None:
        first.reachable = np.concatenate([first.reachable, second.reachable[:, 1:]], axis=1)
    first.rig = _joined(first.rig, second.rig, nodes, label, leads) if first.rig and second.rig else None


def _overlaid(batch: Batch, nodes: int, sliders: int) -> Batch:
    morph, strands = batch.morph, batch.strands
    if strands:
        beads = strands.beads and [
            [replace(b, node=_moved(b.node, nodes), sliders=_shifted(b.sliders, sliders)) for b in strand]
            for strand in strands.beads
        ]
        strands = replace(strands, levels=None, beads=beads)
    return replace(
        batch,
        nodes=_all_moved(batch.nodes, nodes),
        far_nodes=None if batch.far_nodes is None else _all_moved(batch.far_nodes, nodes),
        colors=np.broadcast_to(OVERLAY, batch.colors.shape),
        opacity=batch.opacity if batch.on_top else min(batch.opacity, _OPACITY),
        casts_shadow=False,
        morph=morph and replace(morph, slider=morph.slider + sliders),
        strands=strands,
        overlaid=True,
    )


def _joined(first: Rig, second: Rig, nodes: int, label: str, leads: Mapping[int, Lead]) -> Rig:
    count = len(first.sliders)
    coupled = {follower.slider for follower in second.followers}
    # What the overlay's own couplings and locks set stays theirs.
    leads = {k: lead for k, lead in leads.items() if k not in coupled and not second.sliders[k].locked}
    sliders = [
        replace(slider, name=f"{slider.name} ({label})", hidden=k in leads or k in coupled or slider.locked)
        for k, slider in enumerate(second.sliders)
    ]
    followers = [Follower(k + count, *lead) for k, lead in leads.items()]
    followers += [Follower(f.slider + count, f.leader + count, f.samples) for f in second.followers]
    links = [
        Link(
            link.node + nodes,
            _moved(link.parent, nodes),
            [replace(table, sliders=_shifted(table.sliders, count)) for table in link.tables],
        )
        for link in second.links
    ]
    ties = [Tie((_moved(t.nodes[0], nodes), _moved(t.nodes[1], nodes)), t.points) for t in second.ties]
    yielding = [k + count for k in second.yielding if k not in leads]
    return Rig(
        first.sliders + sliders,
        first.followers + followers,
        first.links + links,
        first.ties + ties,
        first.yielding + yielding,
    )


def _moved(node: int, nodes: int) -> int:
    return WORLD if node == WORLD else node + nodes


def _all_moved(some: Indices, nodes: int) -> Indices:
    return np.where(some == WORLD, WORLD, some + nodes)


def _shifted(sliders: tuple[int, ...], count: int) -> tuple[int, ...]:
    return tuple(slider + count for slider in sliders)
