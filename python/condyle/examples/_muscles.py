"""A synthetic leg with muscles. Its sizes are plausible for an adult, and are not measurements."""

from condyle.examples._leg import leg
from condyle.joints import Joint
from condyle.model._muscles import Ligament, Muscle
from condyle.model._paths import PathItem, PathPoint, Wrap
from condyle.model._skeleton import Skeleton
from condyle.shapes import Cylinder

__all__ = ["muscled_leg"]


def muscled_leg(knee: Joint | None = None) -> Skeleton:
    """`leg(knee)` with eight synthetic muscles, and a ligament behind the knee that stops it overextending.

    The world is the pelvis. The muscles are "iliopsoas", "gluteus", "rectus_femoris", "vasti", "hamstrings",
    "gastrocnemius", "soleus" and "tibialis". They are the same on any knee, so their levers show what the
    knee's shape does.
    """

    def point(body: str | None, x: float, y: float, z: float = 0) -> PathPoint:
        return PathPoint(body, (x, y, z))

    def over(body: str | None, radius: float, y: float, side: PathPoint) -> Wrap:
        return Wrap(body, Cylinder(radius, 0.08, pose=(0, y, 0)), side, endless=True)

    def muscle(name: str, force: float, fibre: float, tendon: float, angle: float, *path: PathItem) -> Muscle:
        return Muscle(name, path, max_force=force, optimal_length=fibre, slack_length=tendon, pennation=angle)

    before_hip = over(None, 0.035, 0, point(None, 0.1, 0))
    behind_hip = over(None, 0.055, 0, point(None, -0.1, -0.05))
    behind_knee = over("thigh", 0.022, -0.4, point("thigh", -0.1, -0.4))
    to_shin = (
        point("thigh", 0.04, -0.32),
        over("thigh", 0.042, -0.4, point("thigh", 0.1, -0.47)),
        point("shank", 0.035, -0.08),
    )
    heel = point("foot", -0.05, -0.01)
    muscles = [
        muscle(
            "iliopsoas",
            2200,
            0.12,
            0.09,
            0.15,
            point(None, 0.01, 0.13),
            before_hip,
            point("thigh", 0.005, -0.07),
        ),
        muscle(
            "gluteus",
            2500,
            0.16,
            0.08,
            0.1,
            point(None, -0.08, 0.08),
            behind_hip,
            point("thigh", -0.02, -0.12),
        ),
        muscle("rectus_femoris", 1200, 0.11, 0.41, 0.2, point(None, 0.045, 0.02), *to_shin),
        muscle("vasti", 5000, 0.12, 0.21, 0.2, point("thigh", 0.025, -0.18), *to_shin),
        muscle(
            "hamstrings",
            2600,
            0.16,
            0.21,
            0.2,
            point(None, -0.06, -0.05),
            behind_knee,
            point("shank", -0.025, -0.03),
        ),
        muscle("gastrocnemius", 2200, 0.09, 0.34, 0.2, point("thigh", -0.023, -0.395), behind_knee, heel),
        muscle("soleus", 3500, 0.05, 0.25, 0.4, point("shank", -0.02, -0.13), heel),
        muscle(
            "tibialis",
            1000,
            0.08,
            0.22,
            0.15,
            point("shank", 0.02, -0.16),
            point("shank", 0.03, -0.39),
            point("foot", 0.09, -0.01),
        ),
    ]
    capsule = [point("thigh", -0.03, -0.37), point("shank", -0.03, -0.03)]
    ligament = Ligament("capsule", capsule, slack_length=0.06, stiffness=3e5, damping=300)
    return leg(knee).replace(muscles=muscles, ligaments=[ligament])
