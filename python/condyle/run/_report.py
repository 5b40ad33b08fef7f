"""How hard a run was."""

from typing import NamedTuple


class Report(NamedTuple):
    """Counts of what a run needed.

    Attributes:
        steps: The steps taken. One that was split, to converge or to meet a tolerance, counts once a piece.
        solves: The solves of the tree, or under "euler" and "rk4" the evaluations of the dynamics.
        fall_backs: The steps that "sdirk2" finished by backward Euler, because they held an impact or
            a stop, a friction or a contact caught or let go in them.
        drag_steps: The steps that were too violent to converge without an artificial damper.
    """

    steps: int = 0
    solves: int = 0
    fall_backs: int = 0
    drag_steps: int = 0
