"""A chain of a million links, built and stepped in a process of its own, so that its memory can be read."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import condyle as cd

from benchmarks.cases.stepping import DT, STIFFNESS, stepper
from benchmarks.harness import Result, Work
from benchmarks.scenes import chain

LINKS, FEW = 1_000_000, 100


def _peak_gigabytes() -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return int(line.split()[1]) * 1024 / 1e9


def _cpu_seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _measure() -> Result:
    start = time.process_time()
    skeleton = chain(LINKS, stiffness=STIFFNESS)
    seconds, built = time.process_time() - start, _peak_gigabytes()
    long, short = (
        cd.Simulation(each, DT, method="implicit") for each in (skeleton, chain(FEW, stiffness=STIFFNESS))
    )
    for simulation in (long, short):
        simulation.step()
        simulation.step()
    stepped, steps = _peak_gigabytes(), 10
    few = stepper(short, steps)
    ours, theirs = zip(
        *(
            (
                _cpu_seconds(long.step) / LINKS,
                _cpu_seconds(lambda: [few() for _ in range(100)]) / (100 * steps * FEW),
            )
            for _ in range(3)
        ),
        strict=True,
    )
    work, peer = f'"implicit" step, {LINKS:,} balls: each link', f"condyle, {FEW} links"
    note = (
        f"The skeleton is built in {seconds:.1f} s of CPU time and {built:.1f} GB, where the aims "
        f"are 20 s and 3 GB. With a simulation of it, the process takes {stepped:.1f} GB."
    )
    ratios = [other / own for own, other in zip(ours, theirs, strict=True)]
    return Result(work, peer, statistics.median(ours), statistics.median(theirs), ratios, 0.5, note)


def run() -> Iterator[Result]:
    command = [sys.executable, "-m", __name__]
    yield Result(**json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2])))


if __name__ == "__main__":
    print(json.dumps(vars(_measure())))
