"""Fit a synthetic knee, swing a leg on it, and write a page that plays the swing."""

import argparse

import numpy as np

import condyle as cd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="condyle-demo.html", help="the page to write (default: %(default)s)"
    )


def run(arguments: argparse.Namespace) -> None:
    poses = cd.examples.synthetic_knee_poses()
    print(f"A synthetic knee: {len(poses)} shuffled poses with 0.5 mm and 0.5 degrees of noise on each axis.")
    fit = cd.fit_curve(poses)
    low, high = fit.joint.domain[0]
    print(
        f"The fitted spline joint turns through {np.degrees(high - low):.0f} degrees, and is "
        f"{np.degrees(fit.rms_rotation):.2f} degrees and {1e3 * fit.rms_translation:.2f} mm RMS "
        "from the poses.\n"
    )
    print(fit.compare())

    leg = cd.examples.leg(fit.joint.replace(limits=(low, high), damping=0.2))
    # Let go with the thigh raised and the knee bent.
    start = leg.integrate(leg.neutral(), [0.15, 0, 1.0, 1.5, 0])
    swing = leg.simulate(3.0, 1e-3, q=start, record_every=10)
    knee = np.degrees(swing.q[:, leg.q_slice("knee")])
    print(
        f"\nA leg on that knee swung for {swing.t[-1]:g} s. "
        f"The knee moved between {knee.min():z.0f} and {knee.max():.0f} degrees, "
        f"damping and its stop\ntook {swing.energy[0] - swing.energy[-1]:.1f} J, "
        f"and no joint opened by more than {swing.joint_gap.max():.0e} m."
    )
    swing.save(arguments.output, title="A leg on a knee fitted to synthetic poses")
    print(f"Open {arguments.output} in a browser, and press play to watch it.")
