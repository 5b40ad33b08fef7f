"""Running out of memory is an error, never the end of the interpreter."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space as Linux does")

PREPARE = """
import resource, condyle as cd
def allow(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, resource.RLIM_INFINITY))
def boxes(count, apart):
    alike = {"joint": cd.Free(), "shapes": [cd.Box((0.1, 0.1, 0.1))]}
    bodies = [cd.Body(f"b{k}", in_parent=(apart * k, 0, 0.05), **alike) for k in range(count)]
    return cd.Simulation(cd.Skeleton(bodies, world=[cd.Plane()]), 1e-3, method="implicit")
"""


@pytest.mark.parametrize(
    ("before", "work", "after"),
    [
        (
            "s = boxes(200, 0.3); allow(60)",
            "s.run(2, progress=False)",
            "assert error.trajectory.t[-1] > 0; s.step()",
        ),
        ("s = boxes(600, 1e-5); allow(200)", "s.step()", "assert s.time == 0"),
        ("allow(40)", "cd.examples.chain(1_000_000)", "pass"),
        ("c = cd.examples.chain(30_000); allow(15)", "c.replace(gravity=(0, 0, 0))", "pass"),
        ("c = cd.examples.chain(30_000); allow(15)", "cd.Simulation(c, 1e-3).step()", "pass"),
    ],
    ids=["recorded contacts", "overlapping bodies", "bodies", "a skeleton", "a simulation"],
)
def test_memory_that_runs_out_raises(before, work, after):
    script = (
        f"{PREPARE}\n{before}\ntry:\n    {work}\nexcept MemoryError as error:\n    {after}; print('raised')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "raised\n"), done.stderr[-500:]
