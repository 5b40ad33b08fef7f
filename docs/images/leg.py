"""Draws leg.png: synthetic poses of a knee, the joint fitted to them, and the demo's leg swinging on it."""

from pathlib import Path

import condyle as cd
from PIL import Image

path = Path(__file__).with_suffix(".png")
fit = cd.fit_curve(cd.examples.synthetic_knee_poses())
leg = cd.examples.leg(fit.joint.replace(limits=fit.joint.domain, damping=0.2))
swing = leg.simulate(0.6, 1e-3, q=leg.integrate(leg.neutral(), [0.15, 0, 1.0, 1.5, 0]))

picture = Image.new("RGB", (900, 400))
cd.viewer.save(
    fit, path, size=(420, 400), title="A knee fitted to synthetic poses", layers={"floor": False}, zoom=0.92
)
picture.paste(Image.open(path))
swing.save(
    path,
    size=(480, 400),
    title="A leg that swings on it",
    time=[0, 0.17, 0.26, 0.4, 0.6],
    azimuth=0.25,
)
picture.paste(Image.open(path), (420, 0))
picture.save(path, optimize=True)
