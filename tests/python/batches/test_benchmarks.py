"""The benchmarks' twins and reports. Nothing here depends on a timing."""

import condyle as cd
import mujoco
import numpy as np
import pytest
from condyle._core import batch

from benchmarks import report
from benchmarks.harness import Result, mean_of, require_equal
from benchmarks.models import robot
from benchmarks.scenes import chain, random_states, to_mujoco


@pytest.mark.parametrize(
    "skeleton",
    [robot("Talos").skeleton, chain(5, stiffness=2, damping=0.01), chain(5, joint="hinge", stiffness=2)],
)
def test_the_mujoco_twin_accelerates_alike(skeleton):
    twin, ((q,), (v,), (tau,)) = to_mujoco(skeleton), random_states(skeleton, 1)
    twin.set_state(q, v)
    twin.data.qfrc_applied = twin.qvel(q, tau)
    mujoco.mj_forward(twin.model, twin.data)
    # MuJoCo differentiates a free root's linear velocity in other axes.
    rest = slice(3 * len(twin.free), None)
    ours = skeleton.forward_dynamics(q, v, tau)[twin.v_order]
    np.testing.assert_allclose(twin.data.qacc[rest], ours[rest], rtol=1e-7)


def test_results_that_differ_are_not_timed():
    for theirs in (1.1, np.nan):
        with pytest.raises(RuntimeError, match="differ"):
            require_equal("work", [1.0], [theirs], 1e-3)


def test_the_count_of_operations_is_linear_in_the_links():
    one, two, three = (batch.count_forward_operations(cd.examples.chain(10 * n)) for n in (1, 2, 3))
    assert three - two == two - one > 0


def test_a_table_shows_losses_and_misses():
    table = report.section("steps", [Result("walk", "peer", 2e-6, 1e-6, [0.5, 0.5], at_least=2)])
    assert "| walk | 2 µs | peer | 1 µs | 0.5, slower | 0.5 to 0.5 | 2, **missed** |" in table


def test_writing_replaces_one_section_and_keeps_the_rest(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{report.START}\n{report.END}\nafter\n")
    for section in ("### A\n\nold", "### B\n\nkept", "### A\n\nnew"):
        report.write(page, "machine", section)
    between = "\n\nmachine\n\n### A\n\nnew\n\n### B\n\nkept\n\n"
    assert page.read_text() == f"before\n{report.START}{between}{report.END}\nafter\n"
    with pytest.raises(ValueError, match="must hold"):
        page.write_text("no markers")
        report.write(page, "machine", "### A")


def test_the_headlines_show_the_mean_and_the_worst_model(tmp_path):
    def results(work, *ratios):
        rows = [
            Result(name, "peer", 1, ratio, [ratio], model=name)
            for name, ratio in zip("AB", ratios, strict=True)
        ]
        return [*rows, mean_of(work, rows)]

    page = tmp_path / "page.md"
    page.write_text(f"before\n{report.START}\n{report.END}\nafter\n")
    for area in (results("walk", 1, 1), results("run", 4, 1), results("walk", 0.5, 8), []):
        report.write_headlines(page, area)
    rows = [line for line in page.read_text().splitlines() if "peer" in line]
    assert rows == ["| walk | peer | 2 | 0.5 (A) |", "| run | peer | 2 | 1 (B) |"]
    assert page.read_text().startswith("before") and page.read_text().endswith("after\n")
