"""Writing a skeleton as MJCF."""

from pathlib import Path
from typing import Any

import numpy as np

from condyle._files import write_text
from condyle._types import Array, PathLike
from condyle.formats._draft import Names
from condyle.formats._frames import IDENTITY, pose, to_quaternion
from condyle.formats._mjcf import pairs
from condyle.formats._mjcf.contacts import Friction, priorities
from condyle.formats._mjcf.neighbours import for_export
from condyle.formats._mjcf.servos import written, written_range
from condyle.formats._mjcf.stacks import Step, stack_all
from condyle.formats._motion import to_columns
from condyle.formats._report import ExportReport, Notes, export_report
from condyle.formats._xml_out import block, empty, opening
from condyle.joints import Ball, Cone, Fixed, Hinge, Inverted, Joint
from condyle.model._body import Body
from condyle.model._pairs import held_shapes
from condyle.model._skeleton import Skeleton
from condyle.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere

#: MuJoCo's equalities are soft. These are as stiff as its default step allows.
_STIFF = {"solref": "0.004 1", "solimp": "0.9999 0.9999 0.001"}
#: MuJoCo refuses a moving body without mass or moments, so it gets this much of each.
_TRACE = 1e-12
#: Spare axes would make the mass matrix singular. They get this share of their body's inertia as armature.
_SPARE = 1e-3
_DEEPEST_INDENT = 30


def write_skeleton(skeleton: Skeleton, path: PathLike) -> ExportReport:
    writer = _Writer(skeleton)
    write_text(path, "\n".join([*writer.lines(Path(path).stem), ""]))
    return export_report(path, writer.deviations, writer.notes)


def _placement(frame: Array) -> dict[str, Array | None]:
    is_turned = not np.array_equal(frame[:3, :3], IDENTITY[:3, :3])
    return {
        "pos": frame[:3, 3] if frame[:3, 3].any() else None,
        "quat": np.roll(to_quaternion(frame), 1) if is_turned else None,
    }


def _friction(shape: Shape) -> Friction:
    return Friction(float(np.ravel(shape.friction)[-1]), shape.twisting_friction, shape.rolling_friction)


def _has_spare_axes(steps: list[Step]) -> bool:
    return sum(3 if step.kind == "ball" else 1 for step in steps) > 6


class _Writer:
    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.notes = skeleton, Notes()
        self._stacks, self.deviations = stack_all(skeleton, self.notes)
        self._sections: dict[str, list[str]] = {
            key: [] for key in ("asset", "contact", "equality", "tendon", "actuator")
        }
        self._sites: dict[str | None, list[str]] = {}
        #: The names of the shapes that are in a pair, and of those among them that have been written.
        self._paired = {name for pair in skeleton.contact_pairs for name in (pair.shape_a, pair.shape_b)}
        self._geoms: set[str] = set()
        shapes = held_shapes(skeleton.world, skeleton.bodies)
        self._priorities = priorities({_friction(shape) for _, shape in shapes if shape.collide})
        if self._priorities is None:
            self.notes.add(
                "a pair of geoms takes the larger of their frictions in MuJoCo, and the smaller here"
            )
        self._site_names = Names()
        #: The bodies whose joints spill into empty bodies above them.
        self._staged: set[str] = set()
        rest = np.concatenate([body.joint.rest for body in skeleton.bodies])
        self._rest = dict(zip(skeleton.coordinate_names, to_columns(skeleton, rest[None])[0], strict=True))
        self._fresh = Names([*skeleton.body_names, "world"]).fresh
        #: MuJoCo keeps the name "world" for its own.
        self._names: dict[str | None, str] = {None: "world"}
        self._names |= {name: self._fresh(name) if name == "world" else name for name in skeleton.body_names}

    def lines(self, title: str) -> list[str]:
        skeleton = self.skeleton
        for marker in skeleton.markers:
            self._site(marker.name, marker.body, marker.pose)
        self._add_loops()
        self._add_forces()
        tree, world = self._tree(), self._contents(None, skeleton.world)
        self._add_pairs()
        excluded, may_filter = for_export(skeleton, self._staged)
        for first, second in excluded:
            self._sections["contact"].append(
                empty("exclude", body1=self._names[first], body2=self._names[second])
            )
        lines = [
            empty("compiler", angle="radian", inertiafromgeom="false"),
            empty("option", gravity=skeleton.gravity),
            *([] if may_filter else block("option", [empty("flag", filterparent="disable")])),
            *block("worldbody", [*world, *tree]),
        ]
        for tag, entries in self._sections.items():
            lines += block(tag, entries) if entries else []
        return block("mujoco", lines, model=title)

    def _tree(self) -> list[str]:
        children: dict[str | None, list[Body]] = {}
        for child in self.skeleton.bodies:
            children.setdefault(child.parent, []).append(child)
        lines: list[str] = []
        # None closes the body that was opened last.
        stack: list[Body | None] = [*reversed(children.get(None, []))]
        depth = 0
        while stack:
            if (body := stack.pop()) is None:
                depth -= 1
                lines.append("\t" * min(depth, _DEEPEST_INDENT) + "</body>")
                continue
            for head, *inside in self._nested(body):
                indent = "\t" * min(depth, _DEEPEST_INDENT)
                lines += [indent + head, *(f"{indent}\t{line}" for line in inside)]
                stack.append(None)
                depth += 1
            stack += reversed(children.get(body.name, []))
        return lines

    def _nested(self, body: Body) -> list[list[str]]:
        """The unclosed elements of a body, after those of any empty bodies that its joints spill into."""
        frame, steps = self._stacks[body.name]
        if _has_spare_axes(steps):
            kind = "joints of more than six axes, which give way in MuJoCo and get a trace of armature"
            self.notes.add(kind, body.joint.name or body.name)
        groups: list[list[Step]] = [[]]
        for step in steps:
            # A body has at most six freedoms, and nothing after a ball.
            if len(groups[-1]) + (3 if step.kind == "ball" else 1) > 6 or any(
                s.kind == "ball" for s in groups[-1]
            ):
                groups.append([])
            groups[-1].append(step)
        elements = []
        for group in groups:
            is_last = group is groups[-1]
            name = self._names[body.name] if is_last else self._fresh(f"{body.name}_stage")
            lines = [
                opening("body", name=name, **_placement(frame)),
                *(self._joint(step, body) for step in group),
            ]
            if is_last:
                lines += [*self._inertial(body), *self._contents(body.name, body.shapes)]
            else:
                self._staged.add(body.name)
                lines.append(empty("inertial", pos=(0, 0, 0), mass=_TRACE, diaginertia=(_TRACE,) * 3))
            elements.append(lines)
            frame = IDENTITY
        return elements

    def _inertial(self, body: Body) -> list[str]:
        if not (body.mass or body.inertia.any() or body.joint.nv):
            return []
        given, axes = np.linalg.eigh(body.inertia)
        moments = np.maximum(given, _TRACE)
        # The margin keeps a rod or a plate on the right side of MuJoCo's exact comparison.
        moments[2] = min(moments[2], (moments[0] + moments[1]) * (1 - 1e-15))
        if np.abs(moments - given).max() > 1e-6 * given[2] + _TRACE:
            self.notes.add(
                "inertias that no real body has, which MuJoCo takes only once they are mended", body.name
            )
        quat = _placement(pose(rotation=axes * np.linalg.det(axes)))["quat"]
        return [empty("inertial", pos=body.com, quat=quat, mass=max(body.mass, _TRACE), diaginertia=moments)]

    def _joint(self, step: Step, body: Body) -> str:
        joint = body.joint
        attributes: dict[str, Any] = {"name": step.name, "type": step.kind}
        if step.kind in ("hinge", "ball") and np.abs(step.point).max() > 1e-15:
            attributes["pos"] = step.point
        if step.kind in ("hinge", "slide"):
            attributes["axis"] = step.axis
        if step.follows is not None:
            leader, polycoef = step.follows
            self._sections["equality"].append(
                empty("joint", joint1=step.name, joint2=leader, polycoef=polycoef, **_STIFF)
            )
        if step.kind in ("ball", "free"):
            attributes |= self._passive(
                joint, slice(step.freedom, step.freedom + (3 if step.kind == "ball" else 6)), step.name
            )
            self._note_rotation(step, joint, attributes)
        elif step.coordinate is not None:
            attributes |= self._passive(joint, slice(step.freedom, step.freedom + 1), step.name)
            attributes |= self._positions(step, step.coordinate[0], joint)
        elif all(s.coordinate is None for s in self._stacks[body.name].steps if s.freedom == step.freedom):
            has_stops = np.abs(joint._ranges[step.freedom]).min() < 100
            if has_stops or self._passive(joint, slice(step.freedom, step.freedom + 1), step.name):
                self.notes.add(
                    "limits and passive forces of coupled coordinates that drive only splines", body.name
                )
        if step.follows is not None and _has_spare_axes(self._stacks[body.name].steps):
            inertia = body.mass if step.kind == "slide" else np.linalg.eigvalsh(body.inertia)[-1]
            attributes.setdefault("armature", max(_SPARE * inertia, 1e-9))
        return empty("joint", **attributes)

    def _passive(self, joint: Joint, freedoms: slice, name: str) -> dict[str, float]:
        attributes = {}
        for ours, theirs in (
            ("stiffness",) * 2,
            ("damping",) * 2,
            ("armature",) * 2,
            ("friction", "frictionloss"),
        ):
            values = getattr(joint, ours)[freedoms]
            if np.ptp(values):
                self.notes.add(f"{ours} that differs between a joint's axes, which is averaged", name)
            if values.any():
                attributes[theirs] = float(values.mean())
        if joint.limit_stiffness is not None:
            self.notes.add("limit_stiffness, since MuJoCo's limits have a softness of their own", name)
        if any(joint.torque[freedoms]):
            self.notes.add("passive torques", name)
        return attributes

    def _positions(self, step: Step, neutral: float, joint: Joint) -> dict[str, Any]:
        limits = joint._ranges[step.freedom]
        attributes: dict[str, Any] = {"ref": neutral or None}
        if joint.stiffness[step.freedom]:
            attributes["springref"] = self._rest[step.name]
        if step.follows is None and (joint.locked[step.freedom] or limits[0] == limits[1]):
            self._sections["equality"].append(empty("joint", joint1=step.name, **_STIFF))
        if np.isfinite(limits).any() and limits[0] < limits[1]:
            attributes["range"] = limits.clip(-1e9, 1e9)
            attributes["limited"] = None if joint.stops else "false"
        return attributes

    def _note_rotation(self, step: Step, joint: Joint, attributes: dict[str, Any]) -> None:
        """MuJoCo's ball starts, with a slack spring, at the identity, and its free joint where it is put."""
        if isinstance(cone := joint.limits, Cone) and joint.stops:
            attributes["range"] = (0, cone.swing)
            self.notes.add("cones, which become a limit on the whole angle", step.name)
        if step.kind == "ball" and (joint.neutral == 1).sum() < (joint.nq - joint.nv):
            self.notes.add("the default position of balls", step.name)
        if "stiffness" in attributes and not np.array_equal(joint.rest, joint.neutral):
            self.notes.add("the rest position of ball and free joints", step.name)
        if joint.locked[step.freedom : step.freedom + (3 if step.kind == "ball" else 6)].any():
            self.notes.add("locks on ball and free joints", step.name)

    def _contents(self, body: str | None, shapes: tuple[Shape, ...]) -> list[str]:
        return [line for shape in shapes for line in self._geom(shape, body)] + self._sites.get(body, [])

    def _geom(self, shape: Shape, body: str | None) -> list[str]:
        attributes: dict[str, Any] = {"type": type(shape).__name__.lower()}
        match shape:
            case Sphere():
                attributes["size"] = shape.radius
            case Capsule() | Cylinder():
                attributes["size"] = shape.radius, max(shape.length / 2, 1e-12)
            case Box():
                attributes["size"] = shape.size / 2
            case Mesh() if np.linalg.matrix_rank(shape.vertices - shape.vertices[0]) < 3:
                self.notes.add("flat meshes", body or "world")
                return []
            case Mesh():
                attributes["mesh"] = name = f"mesh{len(self._sections['asset'])}"
                self._sections["asset"].append(
                    empty("mesh", name=name, vertex=shape.vertices, face=shape.faces, inertia="shell")
                )
            case _ if body is not None and any(each.joint.nv for each in self._ancestry(body)):
                self.notes.add("planes on moving bodies", body)
                return []
            case _:
                attributes["size"] = 0, 0, 1
        if shape.stiffness is not None:
            self.notes.add(
                "stiffness and dissipation, since MuJoCo's contacts have a softness of their own",
                shape.name or body or "world",
            )
        if shape.collide:
            attributes["friction"] = friction = _friction(shape)
            attributes["priority"] = (self._priorities or {}).get(friction.sliding) or None
            if not friction.sliding:
                attributes["condim"] = 1
            elif shape.twisting_friction or shape.rolling_friction:
                attributes["condim"] = 6 if shape.rolling_friction else 4
            if np.ptp(shape.friction) or shape.restitution:
                self.notes.add("restitution and static friction", body or "world")
        else:
            attributes |= {"contype": 0, "conaffinity": 0}
        if shape.name is not None and shape.name in self._paired:
            attributes["name"] = shape.name
            self._geoms.add(shape.name)
        return [empty("geom", **attributes, **_placement(shape.pose), rgba=shape.color)]

    def _ancestry(self, name: str | None) -> list[Body]:
        bodies = []
        while name is not None:
            bodies.append(self.skeleton.body(name))
            name = bodies[-1].parent
        return bodies

    def _site(self, wish: str, body: str | None, frame: Array) -> str:
        name = self._site_names.fresh(wish)
        self._sites.setdefault(body, []).append(empty("site", name=name, **_placement(frame)))
        return name

    def _add_loops(self) -> None:
        for loop in self.skeleton.loops:
            if not isinstance(loop.joint, Fixed | Ball | Hinge):
                self.notes.add(
                    "loops closed by a joint other than Fixed, Ball or Hinge",
                    f"{loop.body_a} to {loop.body_b}",
                )
                continue
            # A hinge is two points on its axis.
            for point in (
                [0.1 * loop.joint.axis, -0.1 * loop.joint.axis]
                if isinstance(loop.joint, Hinge)
                else [np.zeros(3)]
            ):
                a = self._site("loop", loop.body_a, loop.in_a @ pose(point))
                b = self._site("loop", loop.body_b, loop.in_b @ pose(point))
                tag = "weld" if isinstance(loop.joint, Fixed) else "connect"
                self._sections["equality"].append(empty(tag, site1=a, site2=b, **_STIFF))

    def _add_pairs(self) -> None:
        shapes = {shape.name: shape for _, shape in held_shapes(self.skeleton.world, self.skeleton.bodies)}
        for pair in self.skeleton.contact_pairs:
            a, b, label = shapes[pair.shape_a], shapes[pair.shape_b], f"{pair.shape_a} and {pair.shape_b}"
            if not {a.name, b.name} <= self._geoms:
                self.notes.add("pairs of shapes that are not both written", label)
                continue
            if pair._is_soft(a, b):
                self.notes.add("the law of soft pairs, but for their sliding friction", label)
            elif pair._frictions is not None and np.ptp(pair._frictions):
                self.notes.add("restitution and static friction", label)
            self._sections["contact"].append(empty("pair", **pairs.written(pair, a, b)))

    def _add_forces(self) -> None:
        skeleton = self.skeleton
        for spring in skeleton.springs:
            ends = (spring.body_a, spring.point_a), (spring.body_b, spring.point_b)
            sites = [empty("site", site=self._site("spring", body, pose(point))) for body, point in ends]
            self._sections["tendon"] += block(
                "spatial",
                sites,
                stiffness=spring.stiffness,
                damping=spring.damping,
                springlength=spring.length,
            )
        targets: dict[str, tuple[str, Array]] = {}
        coordinates = skeleton.coordinate_names
        for body, joint_name in zip(skeleton.bodies, skeleton.joint_names, strict=True):
            own = coordinates[skeleton.v_slice(joint_name)]
            for step in self._stacks[body.name].steps:
                if step.coordinate is not None:
                    targets[step.name] = step.name, np.ones(1)
                elif step.kind == "ball" and not isinstance(body.joint, Inverted):
                    targets |= {own[step.freedom + k]: (step.name, axis) for k, axis in enumerate(step.axis)}
        drives: dict[str, str] = {}
        for actuator in skeleton.actuators:
            if actuator.coordinate not in targets:
                self.notes.add("actuators of coordinates that are no joint in MuJoCo", actuator.name)
                continue
            target, direction = targets[actuator.coordinate]
            is_bounded = actuator.range is not None and actuator.range[0] < actuator.range[1]
            bounds = np.clip(actuator.range, -1e9, 1e9) if actuator.range is not None and is_bounded else None
            drives[actuator.name] = empty(
                "motor", name=actuator.name, joint=target, gear=actuator.gear * direction, ctrlrange=bounds
            )
        for servo in skeleton.servos:
            if any(name not in targets for name, _ in servo._terms):
                self.notes.add("servos of coordinates that are no joint in MuJoCo", servo.name)
                continue
            (first, gear), *others = servo._terms
            if others:
                joints = [empty("joint", joint=name, coef=factor) for name, factor in servo._terms]
                self._sections["tendon"] += block("fixed", joints, name=servo.name)
            on = {"tendon": servo.name} if others else {"joint": first}
            drives[servo.name] = empty(
                "general", name=servo.name, **on, **written(servo, 1 if others else gear)
            )
        for thruster in skeleton.thrusters:
            if thruster.against is not None or thruster.world_axes or thruster.world_point:
                self.notes.add("thrusters that are not wholly in one body's frame", thruster.name)
                continue
            site = self._site(thruster.name, thruster.body, pose(thruster.point))
            gears = np.append(thruster.force, thruster.torque)
            drives[thruster.name] = empty(
                "motor", name=thruster.name, site=site, gear=gears, ctrlrange=written_range(thruster.range)
            )
        self._sections["actuator"] += [drives[name] for name in skeleton.command_names if name in drives]
        for muscle in skeleton.muscles:
            self.notes.add("muscles", muscle.name)
        for ligament in skeleton.ligaments:
            self.notes.add("ligaments", ligament.name)
        for bushing in skeleton.bushings:
            self.notes.add("bushings", f"{bushing.body_a or 'world'} to {bushing.body_b or 'world'}")
        for force in skeleton.limit_forces:
            self.notes.add("limit forces", force.name)
        for sensor in skeleton.sensors:
            self.notes.add("sensors", sensor.name)
        for name in skeleton.keyframes:
            self.notes.add("keyframes", name)
        for tether in skeleton.tethers:
            self.notes.add("tethers", tether.body)
        for rolling in skeleton.rolling:
            self.notes.add("rolling without slipping", rolling.joint)
        for motor in skeleton.motors:
            self.notes.add("motors", motor.joint)
