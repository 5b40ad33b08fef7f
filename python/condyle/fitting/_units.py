"""Whether the poses of a fit look as if they were not in metres."""

import numpy as np

from condyle.fitting._fit import Fit

#: No bone is this many metres from its parent, or has errors that a lever so long would give.
_FAR = 10.0
#: Errors of translation below these metres are plausible, however small those of rotation.
_COARSE = 0.05


def check_units(fit: Fit, length_scale: float | None) -> None:
    """Warn of translations that are likely to be millimetres. A large length scale vouches for them."""
    if length_scale is not None and length_scale > 1:
        return
    reach = float(np.linalg.norm(fit.poses[fit._counted, :3, 3], axis=1).max())
    if reach > _FAR:
        sign = f"the child is up to {reach:.3g} m from its parent"
    elif fit.rms_rotation > 1e-6 and fit.rms_translation > max(_COARSE, _FAR * fit.rms_rotation):
        sign = f"the poses miss the joint by {fit._errors()}"
    else:
        return
    fit._warn(
        f"{sign}; poses must be in metres, so divide millimetres by 1000. "
        "For a joint that really is so large, pass a length_scale above 1"
    )
