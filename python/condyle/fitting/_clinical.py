"""Names and signs for the six components of a pose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from condyle._checks import as_tuple
from condyle._types import Array
from condyle.errors import InputError
from condyle.measurements._forms import require_sequence

#: For frames with x forward, y up and z to the right. A minus reverses the component.
_KNEES = {
    "right knee": (
        "-flexion",
        "adduction",
        "-external rotation",
        "lateral shift",
        "anterior drawer",
        "-distraction",
    ),
    "left knee": (
        "-flexion",
        "-adduction",
        "external rotation",
        "-lateral shift",
        "anterior drawer",
        "-distraction",
    ),
}


@dataclass(frozen=True)
class Convention:
    """How three Cardan angles and a translation are named and signed."""

    sequence: str
    #: Each with a leading minus if it is reversed; None for the plain components.
    signed_names: tuple[str, ...] | None = None
    #: Whether the translation is projected on the three axes of rotation, as Grood and Suntay's is.
    is_knee: bool = False

    @classmethod
    def chosen(cls, sequence: str | None, clinical: str | Sequence[str] | None, natural: str) -> "Convention":
        """From a caller's arguments, and the sequence that suits the fit."""
        if sequence is not None:
            require_sequence(sequence)
        if clinical is None:
            return cls(sequence or natural)
        if not isinstance(clinical, str):
            names = as_tuple(clinical, "clinical", str)
            if len(names) != 6 or not all(name.removeprefix("-").strip() for name in names):
                raise InputError(f"clinical must name three angles and three translations, got {names!r}")
            return cls(sequence or natural, names)
        if clinical not in _KNEES:
            raise InputError(f'clinical must be "right knee", "left knee" or six names, got {clinical!r}')
        if sequence not in (None, "ZXY"):
            raise InputError(
                f"the angles of a {clinical} are in the sequence 'ZXY', but sequence is {sequence!r}"
            )
        if natural[0] != "Z":
            raise InputError(
                f"a {clinical} needs frames with x forward, y up and z to the right, but this joint turns "
                f"mainly about {natural[0].lower()}; turn the poses into such frames, or pass six names of "
                "your own"
            )
        return cls("ZXY", _KNEES[clinical], is_knee=True)

    @property
    def signs(self) -> Array:
        """`(6,)`."""
        return np.array([-1.0 if name.startswith("-") else 1.0 for name in self.signed_names or [""] * 6])

    def of(self, components: Array) -> Array:
        """From `(..., 6)` plain components in this sequence."""
        values = components.copy()
        if self.is_knee:
            first, second, _, x, y, z = np.moveaxis(components, -1, 0)
            forward, up = x * np.cos(first) + y * np.sin(first), y * np.cos(first) - x * np.sin(first)
            values[..., 3:] = np.stack([z, forward, up * np.cos(second) + z * np.sin(second)], axis=-1)
        return values * self.signs

    def labels(self) -> list[str]:
        """The six components, with their shown units."""
        if self.signed_names is None:
            primes = ("", "′", "″") if self.sequence.isupper() else ("", "", "")
            names = [
                f"rotation about {axis.lower()}{prime}"
                for axis, prime in zip(self.sequence, primes, strict=True)
            ]
            names += [f"translation along {axis}" for axis in "xyz"]
        else:
            names = [name.removeprefix("-") for name in self.signed_names]
        return [f"{name} ({unit})" for name, unit in zip(names, ["°"] * 3 + ["mm"] * 3, strict=True)]

    def description(self) -> str:
        """For a figure's caption."""
        if self.is_knee:
            return (
                "Grood and Suntay's coordinates: flexion about the femur's z, adduction about the floating "
                "axis and rotation about the tibia's y, with the tibia's origin projected on the same three "
                "axes."
            )
        axes = "turning with the child" if self.sequence.isupper() else "fixed in the parent"
        text = f"Angles in the sequence {self.sequence}, about axes {axes}; "
        text += "translations of the child's origin in the parent."
        reversed_names = [name[1:] for name in self.signed_names or () if name.startswith("-")]
        return text + (f" The sign is reversed for {', '.join(reversed_names)}." if reversed_names else "")
