"""One synthetic trial in each layout that laboratories export, and damage to it. The fuzzer uses this too."""

import re
import struct
import warnings

import condyle as cd
import numpy as np
from scipy.spatial.transform import Rotation

TIME = np.arange(6) / 100
NAMES, BONES = ["hip", "knee", "heel"], ["thigh", "shank"]
#: `(frames, markers, 3)` and `(frames, bones, 3)`, in millimetres.
POINTS = (
    np.random.default_rng(0).uniform(-1500, 1500, (1, 3, 3)).round(2) + 1.25 * np.arange(6)[:, None, None]
)
PLACES = POINTS[:, :2] + 40
TURNS = [Rotation.from_rotvec([[20 + 5 * k, y, -40] for k in range(6)], degrees=True) for y in (100, -30)]
POSES = np.tile(np.eye(4), (6, 2, 1, 1))
POSES[..., :3, :3], POSES[..., :3, 3] = np.stack([turns.as_matrix() for turns in TURNS], 1), PLACES / 1000
FRAMES = np.arange(1, 7)


def rows(*columns, separator=","):
    table = np.column_stack([np.reshape(column, (len(column), -1)) for column in columns])
    lines = (separator.join("" if np.isnan(x) else f"{x:.9g}" for x in row) for row in table)
    return "\n".join(lines) + "\n"


def per_bone(columns):
    """`columns(turns, places)` of each bone, side by side."""
    return np.hstack([np.column_stack(columns(TURNS[k], PLACES[:, k])) for k in range(2)])


def vicon(title, names, labels, units, numbers):
    gaps = "," * len(labels.split(","))
    return (
        f"{title}\n100\n,,{''.join(name + gaps for name in names)}\n"
        f"Frame,Sub Frame{f',{labels}' * len(names)}\n"
        f",{f',{units}' * len(names)}\n{rows(FRAMES, 0 * FRAMES, numbers)}\n"
    )


def motive(assets, numbers, turns="Quaternion"):
    """`assets` are types, names and their measures, as in `("Marker", "hip", {"Position": "XYZ"})`."""
    columns = [
        (kind, name, f'"{k}"', measure, axis)
        for k, (kind, name, measures) in enumerate(assets)
        for measure, axes in measures.items()
        for axis in axes or [""]
    ]
    starts = [",Type", ",Name", ",ID", ",", "Frame,Time (Seconds)"]
    lines = [",".join([start, *(column[k] for column in columns)]) for k, start in enumerate(starts)]
    first = f"Format Version,1.23,Take Notes,,Total Exported Frames,6,Rotation Type,{turns}"
    first += ",Length Units,Millimeters"
    return "\n".join([first, "", *lines, rows(FRAMES - 1, TIME, numbers)])


def qualisys(kind, names, body):
    noun = {"3D": ("MARKERS", "MARKER"), "6D": ("BODIES", "BODY")}[kind]
    return (
        f"NO_OF_FRAMES\t6\nNO_OF_{noun[0]}\t{len(names)}\nFREQUENCY\t100\nDESCRIPTION\t--\n"
        f"TIME_STAMP\t2020-01-31, 10:00:00.000\t100.5\nDATA_INCLUDED\t{kind}\nEVENT\tstart\t2\t0.01\n"
        + "\t".join([f"{noun[1]}_NAMES", *names])
        + f"\n{body}"
    )


def trc(points=POINTS, names="hip\t\t\tknee\t\t\theel", time=TIME, unit="mm"):
    count = points.shape[1]
    return (
        "PathFileType\t4\t(X/Y/Z)\ttrial.trc\nDataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\t"
        "OrigDataRate\tOrigDataStartFrame\tOrigNumFrames\n"
        f"100\t100\t6\t{count}\t{unit}\t100\t1\t6\nFrame#\tTime\t{names}\n\t"
        + "".join(f"\t{axis}{k + 1}" for k in range(count) for axis in "XYZ")
        + "\n\n"
        + rows(FRAMES, time, points, separator="\t")
    )


def c3d(points=POINTS, labels=NAMES, poses=None, *, first=1, last=None, order="<", **more):
    """A file of floats. `more` are parameters like `POINT_ANGLES`: lists of bytes or str, ints or floats."""
    parameters = {"POINT_USED": [points.shape[1]], "POINT_LABELS": labels, "POINT_UNITS": ["mm"]} | more
    data = np.concatenate([points, np.zeros((*points.shape[:2], 1))], axis=2).astype(order + "f4").tobytes()
    data += bytes(-len(data) % 512)
    if poses is not None:
        start = {"ROTATION_USED": [poses.shape[1]], "ROTATION_DATA_START": [4 + len(data) // 512]}
        parameters = (
            start | {"ROTATION_RATIO": [1], "ROTATION_LABELS": [f"{b}_4X4" for b in BONES]} | parameters
        )
        columns = poses.swapaxes(2, 3).reshape(*poses.shape[:2], 16)
        data += (
            np.concatenate([columns, np.zeros((*poses.shape[:2], 1))], axis=2).astype(order + "f4").tobytes()
        )

    def record(group, name, content):
        return (
            struct.pack("bb", len(name), group)
            + name.encode()
            + struct.pack(order + "h", len(content) + 2)
            + content
        )

    groups = ["POINT", "ROTATION", "TRIAL"]
    section = bytes([1, 80, 2, 84 if order == "<" else 86])
    section += b"".join(record(-k, name, b"\0") for k, name in enumerate(groups, 1))
    for key, values in parameters.items():
        if isinstance(values[0], str | bytes):
            texts = [(each.encode() if isinstance(each, str) else each).ljust(16) for each in values]
            content = bytes([255, 2, 16, len(values)]) + b"".join(texts)
        else:
            array = np.array(values).astype(order + ("f4" if isinstance(values[0], float) else "u2"))
            content = bytes([array.itemsize, 1, len(values)]) + array.tobytes()
        group, name = key.split("_", 1)
        section += record(groups.index(group) + 1, name, content + b"\0")
    last = min(first + len(points) - 1, 0xFFFF) if last is None else last
    header = struct.pack(order + "2B5Hf2Hf", 2, 80, points.shape[1], 0, first, last, 0, -1, 4, 0, 100)
    return header.ljust(512, b"\0") + section.ljust(1024, b"\0") + data


_XYZ, _QUATERNION = {"Position": "XYZ"}, {"Rotation": "XYZW", "Position": "XYZ", "Mean Marker Error": ""}
_NEXUS = (
    "Events\n100\nSubject,Context,Name,Time (s),Description\nS1,Left,Foot Strike,0.02,\n\n"
    + vicon("Devices", ["Plate - Force"], "Fx,Fy,Fz", "N,N,N", POINTS[:, 0])
    + vicon("Model Outputs", ["S1:LKneeAngles"], "X,Y,Z", "deg,deg,deg", POINTS[:, 0])
    + vicon(
        "Segments",
        BONES,
        "RX,RY,RZ,TX,TY,TZ",
        "deg,deg,deg,mm,mm,mm",
        per_bone(lambda turns, places: (turns.as_rotvec(degrees=True), places)),
    )
    + vicon("Trajectories", NAMES, "X,Y,Z", "mm,mm,mm", POINTS)
)
_MOTIVE = motive(
    [("Rigid Body", bone, _QUATERNION) for bone in BONES]
    + [("Rigid Body Marker", "hip", _XYZ | {"Marker Quality": ""})]
    + [("Marker", name, _XYZ) for name in NAMES],
    np.c_[per_bone(lambda t, p: (t.as_quat(), p, TIME)), PLACES[:, 0], TIME, POINTS.reshape(6, 9)],
)
_SIX_D = per_bone(lambda t, p: (p, t.as_euler("XYZ", True), TIME, t.inv().as_matrix().reshape(6, 9)))
_SIX_D_LABELS = "X\tY\tZ\tRoll\tPitch\tYaw\tResidual" + "".join(f"\tRot[{k}]" for k in range(9))
_SEVEN = per_bone(lambda turns, places: (places, turns.as_quat()))
_IN_MM = POSES * np.where(np.arange(16).reshape(4, 4) % 4 == 3, [[1000], [1000], [1000], [1]], 1)


def _long(names, numbers):
    lines = rows(numbers.reshape(6 * len(names), -1)).splitlines()
    return "".join(
        f"{TIME[k // len(names)]},{names[k % len(names)]},{line}\n" for k, line in enumerate(lines)
    )


#: By file name, which starts with the layout.
MARKER_FILES = {
    "trc.trc": trc(),
    "trc_spaces.trc": trc(names="   ".join(NAMES)),
    "vicon.csv": _NEXUS,
    "motive.csv": _MOTIVE,
    "qualisys_bare.tsv": qualisys("3D", NAMES, rows(POINTS, separator="\t")),
    "qualisys_timed.tsv": qualisys("3D", NAMES, rows(FRAMES, TIME, POINTS, separator="\t")),
    "qualisys_typed.tsv": qualisys(
        "3D",
        NAMES,
        "Frame\tTime"
        + "".join(f"\t{name} {key}" for name in NAMES for key in ("X", "Y", "Z", "Type"))
        + "\n"
        + rows(FRAMES, TIME, np.pad(POINTS, [(0, 0), (0, 0), (0, 1)], constant_values=7e7), separator="\t"),
    ).replace("70000000", "Measured"),
    "opensim_vec3.sto": "DataType=Vec3\nUnits=mm\nendheader\ntime\thip\tknee\theel\n"
    + "".join(
        f"{t}\t" + rows(frame).strip().replace("\n", "\t") + "\n"
        for t, frame in zip(TIME, POINTS, strict=True)
    ),
    "plain_markers.csv": ",".join(["Time (ms)", *(f"{name}_{axis} (mm)" for name in NAMES for axis in "xyz")])
    + f"\n{rows(1000 * TIME, POINTS)}",
    "plain_three_lines.csv": f",hip,,,knee,,,heel,,\ntime{',x,y,z' * 3}\ns{',mm' * 9}\n{rows(TIME, POINTS)}",
    "long_markers.csv": "time,marker,x_mm,y_mm,z_mm\n" + _long(NAMES, POINTS),
    "c3d.c3d": c3d(poses=_IN_MM),
}
POSE_FILES = {
    "vicon.csv": _NEXUS,
    "vicon_tracker.csv": vicon(
        "Objects",
        [f"Global Angle {bone}" for bone in BONES],
        "RX,RY,RZ,TX,TY,TZ",
        "rad,rad,rad,mm,mm,mm",
        per_bone(lambda turns, places: (turns.as_rotvec(), places)),
    ),
    "vicon_quaternions.csv": vicon(
        "Objects", BONES, "RX,RY,RZ,RW,TX,TY,TZ", ",,,,mm,mm,mm", per_bone(lambda t, p: (t.as_quat(), p))
    ),
    "motive.csv": _MOTIVE,
    "motive_angles.csv": motive(
        [("Bone", bone, {"Rotation": "XYZ"} | _XYZ) for bone in BONES],
        per_bone(lambda turns, places: (turns.as_euler("ZXY", True)[:, [1, 2, 0]], places)),
        "ZXY",
    ),
    "qualisys_6d_bare.tsv": qualisys("6D", BONES, rows(np.insert(_SIX_D, 16, np.nan, 1), separator="\t")),
    "qualisys_6d.tsv": qualisys(
        "6D",
        BONES,
        f"Frame\tTime\tthigh {_SIX_D_LABELS}\tshank {_SIX_D_LABELS}\t\n"
        + rows(FRAMES, TIME, _SIX_D, TIME * np.nan, separator="\t"),
    ),
    "opensim_kinematics.sto": "Positions\ninDegrees=yes\n\nAngles are in degrees.\n\nendheader\ntime"
    + "".join(f"\t{bone}_{key}" for bone in BONES for key in ("X", "Y", "Z", "Ox", "Oy", "Oz"))
    + "".join(f"\tcenter_of_mass_{axis}" for axis in "XYZ")
    + "\n"
    + rows(
        TIME, per_bone(lambda t, p: (p / 1000, t.as_euler("XYZ", True))), PLACES[:, 0] / 1000, separator="\t"
    ),
    "plain_poses.csv": "time,"
    + ",".join(f"{bone}_{key}" for bone in BONES for key in ("x_mm", "y_mm", "z_mm", "qx", "qy", "qz", "qw"))
    + f"\n{rows(TIME, _SEVEN)}",
    "long_poses.csv": "time,body,x (mm),y (mm),z (mm),qx,qy,qz,qw\n" + _long(BONES, _SEVEN),
    "c3d.c3d": c3d(poses=_IN_MM),
}
_BARE = {
    "bare.tra": "units=mm\n" + rows(POSES[:, 0]),
    "bare_stacked.txt": "units=m\n" + rows(POSES[:, 0].reshape(24, 4)),
}
LAYOUTS = ("trc", "vicon", "motive", "qualisys", "opensim", "plain", "long", "bare", "c3d")

_WORDS = [
    b"",
    b"0",
    b"-1",
    b"1e300",
    b"1e-300",
    b"1e400",
    b"nan",
    b"x",
    b"1,000",
    b'"',
    b"#",
    b"-",
    b"X",
    b"Frame",
    b"\xff",
]
_CELL = re.compile(rb"[^,\t\n]+")


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def samples(layout):
    """Sound files of one layout, by name."""
    files = MARKER_FILES | POSE_FILES | _BARE
    return {name: as_bytes(content) for name, content in files.items() if name.startswith(layout)}


def mutated(raw, rng):
    """One change to a cell, a line or some bytes. `rng` is a `random.Random`."""
    way = rng.randrange(10) if b"\0" not in raw else 9
    if way < 5 and (cells := list(_CELL.finditer(raw))):
        start, end = rng.choice(cells).span()
        return raw[:start] + [rng.choice(_WORDS), rng.choice(cells)[0]][way == 3] + raw[end + (way == 4) :]
    if way < 8:
        lines = raw.split(b"\n")
        at = rng.randrange(len(lines))
        lines[at : at + 1] = [[], [lines[at], rng.choice(lines)], [lines[at][: len(lines[at]) // 2]]][way % 3]
        return b"\n".join(lines)
    start = rng.choice([rng.randrange(len(raw) + 1), rng.randrange(24), rng.randrange(512, 800)])
    return raw[:start] + rng.randbytes(1) + raw[start + rng.choice([1, 1, 1, 0, 20, len(raw)]) :]


def reads_or_is_refused(path):
    """How many of the two readers took a file. Other errors and warnings than ours escape."""
    count = 0
    for read in cd.read_markers, cd.read_poses:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", cd.CondyleWarning)
            try:
                tracks = read(path)
            except cd.FileFormatError:
                continue
        count += 1
        for track in tracks.values():
            assert len(track) == len(tracks.time)
            seen = track[~np.isnan(track).all(axis=tuple(range(1, track.ndim)))]
            assert np.isfinite(seen).all()
            if track.ndim == 3:
                assert np.allclose(seen[:, :3, :3] @ seen[:, :3, :3].swapaxes(1, 2), np.eye(3), atol=1e-12)
    return count
