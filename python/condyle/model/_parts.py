"""The one table of a skeleton's parts, for its constructor, its `repr`, its table and `condyle info`."""

from typing import NamedTuple

from condyle._value import Value
from condyle.model._attachments import Actuator, Coupling, Loop, Marker, Motor, Spring, Tether
from condyle.model._drives import Servo, Thruster
from condyle.model._muscles import Ligament, Muscle
from condyle.model._pairs import ContactPair
from condyle.model._passive import Bushing, LimitForce
from condyle.model._rolling import Rolling
from condyle.model._sensors import Sensor


class Part(NamedTuple):
    kind: type[Value]
    #: What one of them is called in a count.
    noun: str


#: By the keyword and the attribute of `Skeleton` that holds them.
PARTS = {
    "springs": Part(Spring, "spring"),
    "tethers": Part(Tether, "tether"),
    "couplings": Part(Coupling, "coupling"),
    "loops": Part(Loop, "loop"),
    "rolling": Part(Rolling, "rolling joint"),
    "motors": Part(Motor, "motor"),
    "actuators": Part(Actuator, "actuator"),
    "servos": Part(Servo, "servo"),
    "muscles": Part(Muscle, "muscle"),
    "ligaments": Part(Ligament, "ligament"),
    "thrusters": Part(Thruster, "thruster"),
    "bushings": Part(Bushing, "bushing"),
    "limit_forces": Part(LimitForce, "limit force"),
    "contact_pairs": Part(ContactPair, "contact pair"),
    "markers": Part(Marker, "marker"),
    "sensors": Part(Sensor, "sensor"),
}


def counted_parts(skeleton: object) -> list[str]:
    """Such as "2 springs", for each kind of part that the skeleton has."""
    counts = ((len(getattr(skeleton, name)), part.noun) for name, part in PARTS.items())
    return [f"{count} {noun}{'s' * (count > 1)}" for count, noun in counts if count]
