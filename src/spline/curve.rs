//! Cumulative B-splines of poses: `G = C_i Π exp(β_j z_j)` with `z_j = log(C_{j−1}⁻¹ C_j)`.

use std::f64::consts::PI;

use super::product::gather_pose;
use super::{Basis, Product, Screw};
use crate::error::Result;
use crate::fail;
use crate::real::Real;
use crate::spatial::{Pose, Twist};

/// Nearer than this to half a turn, rounding in the frames would decide which way the curve goes round.
const HALF_TURN_MARGIN: f64 = 1e-3;

/// A curve on SE(3). Past either end of an open curve, it continues along its end twist.
#[derive(Clone, Debug)]
pub struct Curve {
    frames: Vec<Pose>,
    twists: Vec<Twist>,
    basis: Basis,
    /// For each piece of the basis, its first frame and where its `order − 1` screws start.
    starts: Vec<(Pose, usize)>,
    screws: Vec<Screw>,
    /// The cumulative basis functions, by piece, screw and power.
    amounts: Vec<f64>,
}

/// The twist from each frame to the next, and from the last to the first if `periodic`.
fn twists_between(frames: &[Pose], periodic: bool) -> Result<Vec<Twist>> {
    let twist = |from: usize| {
        let to = (from + 1) % frames.len();
        let twist = (frames[from].inverse() * frames[to]).log();
        let angle = twist.angular.norm();
        if angle > PI - HALF_TURN_MARGIN {
            fail!(
                Model,
                "control frames {from} and {to} are half a turn apart ({:.2} degrees), so the way from one \
                 to the other is ambiguous; put a frame between them",
                angle.to_degrees()
            );
        }
        if !twist.dot(twist).is_finite() {
            fail!(Model, "control frames {from} and {to} are too far apart to compute with");
        }
        Ok(twist)
    };
    (0..frames.len() - usize::from(!periodic)).map(twist).collect()
}

impl Curve {
    pub fn new(frames: Vec<Pose>, basis: Basis) -> Result<Self> {
        if frames.len() != basis.count() {
            fail!(Model, "the knots are for {} control frames, got {}", basis.count(), frames.len());
        }
        let twists = twists_between(&frames, basis.is_periodic())?;
        let (order, pieces) = (basis.order(), basis.breakpoints().len() + 1);
        let repeated = if basis.is_periodic() { order - 2 } else { 0 };
        let screws = twists.iter().cycle().take(twists.len() + repeated).map(|&z| Screw::new(z)).collect();
        let starts = (0..pieces).map(|piece| basis.first_of_piece(piece)).map(|k| (frames[k], k)).collect();
        let mut amounts = Vec::with_capacity(pieces * order * order);
        for piece in 0..pieces {
            let functions = basis.polynomials(piece);
            for k in 1..order {
                amounts.extend(
                    (0..order).map(|power| (k..order).map(|l| functions[l * order + power]).sum::<f64>()),
                );
            }
        }
        let mut curve = Self { frames, twists, basis, starts, screws, amounts };
        for (piece, end) in [0, pieces - 1].into_iter().zip(curve.basis.domain()) {
            curve.continue_straight(piece, end);
        }
        Ok(curve)
    }

    /// A curve of about unit speed whose domain starts at zero. `length_scale` is the distance that counts
    /// as much as one radian.
    pub fn natural(frames: Vec<Pose>, order: usize, periodic: bool, length_scale: f64) -> Result<Self> {
        Basis::check_size(frames.len(), order, periodic)?;
        let length = |z: &Twist| z.angular.norm().hypot(z.linear.norm() / length_scale);
        let lengths: Vec<f64> = twists_between(&frames, periodic)?.iter().map(length).collect();
        let longest = lengths.iter().copied().fold(0.0, f64::max);
        if let Some(from) = lengths.iter().position(|&length| length <= 1e-12 * longest.max(1e-3)) {
            let to = (from + 1) % frames.len();
            let advice =
                if to == 0 { "a closed curve does not repeat its first frame" } else { "remove one" };
            fail!(
                Model,
                "control frames {from} and {to} are the same, so the Jacobian vanishes or turns a corner \
                 there; {advice}, or give knots"
            );
        }
        let count = lengths.len() as isize;
        let length_at =
            |k: isize| lengths[if periodic { k.rem_euclid(count) } else { k.clamp(0, count - 1) } as usize];
        // A span is as long as the twist whose amount grows fastest on it; odd orders have two such twists.
        let span = |k: usize| {
            let doubled = 2 * k as isize - order as isize;
            0.5 * (length_at(doubled.div_euclid(2)) + length_at((doubled + 1).div_euclid(2)))
        };
        let mut knots = vec![0.0; frames.len() + order];
        for k in order..knots.len() {
            knots[k] = knots[k - 1] + span(k - 1);
        }
        for k in (0..order - 1).rev() {
            knots[k] = knots[k + 1] - span(k);
        }
        let basis = Basis::with_count(frames.len(), knots, order, periodic)?;
        Self::new(frames, basis)
    }

    /// Makes an outer piece the single factor `exp(S(end) (q − end))`, padded with factors that do nothing.
    fn continue_straight(&mut self, piece: usize, end: f64) {
        let (order, at_end) = (self.basis.order(), self.jet(end));
        self.starts[piece] = (at_end.pose, self.screws.len());
        self.screws.extend(std::iter::repeat_n(Screw::new(at_end.velocity), order - 1));
        let amounts = &mut self.amounts[piece * order * (order - 1)..][..order * (order - 1)];
        amounts.fill(0.0);
        amounts[1] = 1.0;
    }

    pub fn frames(&self) -> &[Pose] {
        &self.frames
    }

    /// Entry `j` leads from frame `j` to the next.
    pub fn twists(&self) -> &[Twist] {
        &self.twists
    }

    pub fn basis(&self) -> &Basis {
        &self.basis
    }

    /// `G(q)`, with the Jacobian `S` as its velocity and the Hessian `dS/dq` as its bias.
    #[inline(always)]
    pub fn jet<T: Real>(&self, q: T) -> Product<T> {
        // The usual order is a constant, so that its loops unroll and its factors overlap in the pipeline.
        match self.basis.order() {
            4 => self.jet_of_order(q, 4),
            order => self.jet_of_order(q, order),
        }
    }

    #[inline(always)]
    fn jet_of_order<T: Real>(&self, q: T, order: usize) -> Product<T> {
        let place = self.basis.locate(q);
        let start = |lane: usize| &self.starts[place.piece[lane]];
        let last = order - 2;
        let screw = Screw::gather(|lane| &self.screws[start(lane).1 + last]);
        let mut product = Product::of(&screw, place.polynomial(&self.amounts, order - 1, last, order));
        for k in (0..last).rev() {
            let screw = Screw::gather(|lane| &self.screws[start(lane).1 + k]);
            product.prepend(&screw, place.polynomial(&self.amounts, order - 1, k, order));
        }
        product.pose = gather_pose(|lane| &start(lane).0) * product.pose;
        product
    }
}
