"""Scaling as an OpenSim scale setup asks for it."""

import numpy as np

from condyle._types import Array
from condyle.formats._osim.components import flag, members, number, text, vector
from condyle.formats._report import Notes
from condyle.formats._xml import Element
from condyle.model._attachments import Marker
from condyle.model._scaling import scaled
from condyle.model._skeleton import Skeleton
from condyle.trial._laboratory import Markers, Seen, Up, seen_markers
from condyle.trial._setups import Setup
from condyle.trial._static import mean_seen, with_markers_placed


def with_marker_set(skeleton: Skeleton, marker_set: Element, notes: Notes) -> Skeleton:
    markers = {marker.name: marker for marker in skeleton.markers}
    for element in members(marker_set, "objects"):
        frame = text(element, "body", "socket_parent_frame", "socket_parent_frame_connectee_name")
        body = frame.rpartition("/")[2]
        if body not in (*skeleton.body_names, "ground"):
            notes.add("markers on frames that the model lacks", f"{element.label} ({body})")
            continue
        with element.located():
            place = body if body in skeleton.body_names else None, vector(element, "location")
            markers[element.name] = Marker(element.name, *place, fixed=flag(element, "fixed", False))
    return skeleton.replace(markers=markers.values())


class ScaleTool:
    """The three steps of an OpenSim scale setup: add a marker set, scale, and place the markers."""

    def __init__(
        self, setup: Setup, static: Markers | None, reading: tuple[str | None, str | None, Up | None]
    ) -> None:
        self.setup, self.static, self.reading = setup, static, reading

    def run(self, skeleton: Skeleton, mass: float | None) -> Skeleton:
        setup, tool = self.setup, self.setup.tool
        setup.honours(tool, "mass", "GenericModelMaker", "ModelScaler", "MarkerPlacer")
        maker, scaler, placer = map(tool.find, ("GenericModelMaker", "ModelScaler", "MarkerPlacer"))
        if maker is not None:
            setup.honours(maker, "marker_set_file")
            if path := setup.file(maker, "marker_set_file"):
                skeleton = with_marker_set(skeleton, Setup(path, "MarkerSet").tool, setup.notes)
        if scaler is not None and flag(scaler, "apply", True):
            if mass is None and number(tool, "mass", 0.0) > 0:
                mass = number(tool, "mass", 0.0)
            by_volume = not flag(scaler, "preserve_mass_distribution", True)
            skeleton = scaled(skeleton, self._factors(skeleton, scaler), mass, by_volume)
        elif mass is not None:
            skeleton = skeleton.scaled({}, mass=mass)
        if placer is not None and flag(placer, "apply", True):
            skeleton = self._place(skeleton, placer)
        setup.finish()
        return skeleton

    def _trial(self, skeleton: Skeleton, step: Element) -> Seen:
        """The step's markers, over the fewest frames that span its time range."""
        markers = self.setup.file(step, "marker_file") if self.static is None else self.static
        if markers is None:
            raise step.error("it names no <marker_file>, so pass the static trial")
        seen = seen_markers(skeleton, markers, *self.reading)
        start, end = self.setup.time_range(step, seen.t)
        first, last = np.searchsorted(seen.t, [start + 1e-12, end - 1e-12])
        return seen.during(slice(max(first - 1, 0), last + 1))

    def _factors(self, skeleton: Skeleton, scaler: Element) -> dict[str, Array]:
        known = ("scaling_order", "MeasurementSet", "ScaleSet", "preserve_mass_distribution")
        self.setup.honours(scaler, "apply", "marker_file", "time_range", *known)
        order = text(scaler, "scaling_order").split()
        sets = {"measurements": "MeasurementSet", "manualScale": "ScaleSet"}
        applied = {
            step: [each for each in members(scaler, tag) if flag(each, "apply", True)]
            for step, tag in sets.items()
        }
        for step in sets.keys() - order:
            if applied[step]:
                self.setup.notes.add("sets that scaling_order leaves out, as in OpenSim", sets[step])
        factors: dict[str, Array] = {}
        for step in order:
            if step not in sets:
                raise scaler.error(f"scaling_order must hold measurements or manualScale, got {step[:40]!r}")
            if step == "manualScale":
                factors |= {
                    text(each, "segment"): vector(each, "scales", (1, 1, 1)) for each in applied[step]
                }
            elif applied[step]:
                self._measure(skeleton, self._trial(skeleton, scaler), applied[step], factors)
        for name in [name for name in factors if name not in skeleton.body_names]:
            if (factors.pop(name) != 1).any():
                self.setup.notes.add("factors for bodies that the model lacks", name)
        return factors

    def _measure(
        self, skeleton: Skeleton, seen: Seen, measurements: list[Element], factors: dict[str, Array]
    ) -> None:
        """A factor is the mean, over its pairs, of the mean measured distance over the neutral one."""
        index = {marker.name: k for k, marker in enumerate(skeleton.markers)}
        neutral = skeleton.marker_positions(skeleton.neutral())

        def ratio(pair: Element) -> float:
            names = text(pair, "markers").split()
            if len(names) != 2:
                raise pair.error(f"expected the names of two markers, got {len(names)}")
            if not index.keys() >= set(names):
                return np.nan
            a, b = (index[name] for name in names)
            distance = mean_seen(np.linalg.norm(seen.points[:, a] - seen.points[:, b], axis=1))
            return float(distance / (np.linalg.norm(neutral[a] - neutral[b]) or np.nan))

        for measurement in measurements:
            ratios = [ratio(pair) for pair in members(measurement, "MarkerPairSet")]
            if not ratios or np.isnan(ratios).any():
                self.setup.notes.add(
                    "measurements whose markers the model or the trial lacks", measurement.label
                )
                continue
            for body in members(measurement, "BodyScaleSet"):
                axes = text(body, "axes").upper().split()
                if not set(axes) <= set("XYZ"):
                    raise body.error(f"axes must be among X, Y and Z, got {' '.join(axes)[:40]!r}")
                factors.setdefault(body.name, np.ones(3))[["XYZ".index(axis) for axis in axes]] = np.mean(
                    ratios
                )

    def _place(self, skeleton: Skeleton, placer: Element) -> Skeleton:
        known = ("IKTaskSet", "marker_file", "coordinate_file", "time_range", "max_marker_movement")
        self.setup.honours(placer, "apply", *known)
        seen = self._trial(skeleton, placer)
        if number(placer, "max_marker_movement", -1.0) > 0:
            self.setup.notes.add("max_marker_movement, since the frames are averaged however far they move")
        tasks = self.setup.tasks(placer, skeleton, seen.names, seen.t[:1])
        placed = with_markers_placed(skeleton, mean_seen(seen.points), tasks)
        # As in OpenSim, a marker that could not be placed is dropped.
        return placed.replace(markers=[marker for marker in placed.markers if marker.name in seen.names])
