"""From markers to contact forces on two public walks, beside OpenSim's four tools.

The trials are not part of the repository. They are read from ../shared/data, as in the tests.
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import condyle as cd
import numpy as np
from condyle.measurements._storage import read_storage

from benchmarks.harness import Result, require_equal
from benchmarks.opensim_tools import CUTOFF, TRIALS, Tools

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
#: Two spans of time. The difference of their costs leaves out what a tool spends on loading the model.
SPANS = (0.75, 0.8), (0.75, 1.05)
KNEES = 100


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _opensim_per_frame(tools: Tools, angles: Path) -> float:
    stages: list[Callable[[tuple[float, float]], Path]] = [
        tools.inverse_kinematics,
        lambda span: tools.inverse_dynamics(angles, span),
        lambda span: tools.static_optimization(angles, span),
        lambda span: tools.joint_reactions(angles, span),
    ]
    costs = np.zeros((len(stages), len(SPANS), 2))
    for k, span in enumerate(SPANS):
        for stage, cost in zip(stages, costs, strict=True):
            start, written = time.process_time(), stage(span)
            cost[k] = time.process_time() - start, len(read_storage(written).values)
    seconds, frames = (costs[:, 1] - costs[:, 0]).T
    return float(np.sum(seconds.clip(0) / frames))


def _compare(name: str, work: Path) -> Iterator[Result]:
    skeleton, tools = TRIALS[name].prepared(DATA, work)
    loads = cd.read_loads(tools.loads)

    def analysis(model: cd.Skeleton = skeleton) -> cd.Analysis:
        return cd.analyze(cd.track_markers(model, setup=tools.setup).filtered(CUTOFF), loads, threads=1)

    result = analysis()
    # Without the rounding in the file's times, the tools give their results at the times of the frames.
    walk = cd.track_markers(skeleton, setup=tools.setup)
    walk = cd.Trajectory(skeleton, np.linspace(walk.t[0], walk.t[-1], len(walk)), walk.q, walk.v)
    walk.save(work / "ours.mot")
    before = [_seconds(analysis) for _ in range(3)]
    theirs = _opensim_per_frame(tools, work / "ours.mot")
    ours = np.array(before + [_seconds(analysis) for _ in range(3)]) / len(result)
    moments = read_storage(work / "moments.sto")
    rows = np.abs(walk.t - moments.values[:, :1]).argmin(axis=1)
    ankle = cd.analyze(walk.filtered(CUTOFF), loads).moments[
        rows, skeleton.coordinate_names.index("ankle_angle_r")
    ]
    stated = moments.values[:, moments.labels.index("ankle_angle_r_moment")]
    require_equal(f"{name}: the ankle's moment in N m", ankle, stated, 0.1)
    label, peer = f"{name}: markers to contact forces, a frame", "OpenSim's four tools"
    note = "CPU time. Ours includes reading the markers; the tools' leaves out loading the model."
    yield Result(label, peer, float(np.median(ours)), theirs, list(theirs / ours), 100, note, headline=True)

    if name == "gait2392":
        fit = cd.fit_curve(cd.examples.synthetic_knee_poses(), progress=False)
        seconds = _seconds(
            lambda: [
                analysis(cd.replace_joint(skeleton, "knee_r", knee)) for knee in fit.samples(KNEES, seed=0)
            ]
        )
        scaled = theirs * len(result) * KNEES
        label = f"{name}: {KNEES} sampled knees through the whole walk"
        yield Result(label, "the same tools, scaled up from one frame", seconds, scaled, [scaled / seconds])


def run() -> Iterator[Result]:
    if not DATA.is_dir():
        raise FileNotFoundError(f"the measured trials are not in {DATA}")
    for name in TRIALS:
        with tempfile.TemporaryDirectory() as work, warnings.catch_warnings(action="ignore"):
            results = list(_compare(name, Path(work)))
        yield from results
