//! Round friction cones by a sequence of box problems.
//!
//! Each pass turns a sliding cone's pair so that its first row lies along the friction, bounds both rows by the
//! cone's radius, and gives the second the compliance `slip / radius`, which is the circle's curvature. The radii
//! come from a Newton step on `radius = μ x_n` over the rows that are free. Once the same rows stay free, the
//! passes are Newton's method; until then the exact box solver keeps every pass bounded and feasible.

use super::pivoting::{BoxLcp, refill};
use super::{
    Cone, ON_RIM, Outcome, POLISHED, Problem, REGULARIZATION, TOLERANCE, cone_error, length, yardstick,
};

const MOST_PASSES: usize = 7;

#[derive(Clone, Copy)]
struct Frame {
    /// The first row's direction in the problem's own pair of rows.
    along: [f64; 2],
    radius: f64,
    sliding: bool,
}

#[derive(Clone, Default)]
pub struct ConeIteration {
    frames: Vec<Frame>,
    /// The cones that slide under load, and the augmented matrix of the Newton step on their radii.
    sliders: Vec<usize>,
    system: Vec<f64>,
    is_last: Vec<bool>,
}

/// A vector of the turned pair in the problem's pair.
fn turned_back([cos, sin]: [f64; 2], [a, b]: [f64; 2]) -> [f64; 2] {
    [cos * a - sin * b, sin * a + cos * b]
}

fn pair(vector: &[f64], cone: &Cone) -> [f64; 2] {
    [vector[cone.normal + 1], vector[cone.normal + 2]]
}

/// The pair's slack without the part that stands for curvature.
fn slip(lcp: &BoxLcp, cone: &Cone) -> [f64; 2] {
    let (first, second) = (cone.normal + 1, cone.normal + 2);
    let curvature = lcp.compliance(second) - lcp.compliance(first);
    [lcp.slack()[first], lcp.slack()[second] - curvature * lcp.x[second]]
}

fn set_radius(lcp: &mut BoxLcp, cone: &Cone, frame: &mut Frame, radius: f64) {
    frame.radius = radius;
    for row in [cone.normal + 1, cone.normal + 2] {
        (lcp.lower[row], lcp.upper[row]) = (-radius, radius);
    }
    if frame.sliding {
        lcp.x[cone.normal + 1] = radius;
    }
}

impl ConeIteration {
    pub fn reset(&mut self, problem: &Problem) {
        refill(
            &mut self.frames,
            problem.cones.len(),
            Frame { along: [1.0, 0.0], radius: 0.0, sliding: false },
        );
    }

    /// Iterates from the state of `lcp`, and writes the best answer met into the problem's rows, if there was any.
    pub fn solve(&mut self, lcp: &mut BoxLcp, problem: &mut Problem) -> Outcome {
        if problem.cones.is_empty() {
            let error = if lcp.solve() { 0.0 } else { 1.0 };
            self.store(lcp, problem);
            return Outcome { error, iterations: 1 };
        }
        for (cone, frame) in problem.cones.iter().zip(&mut self.frames) {
            frame.radius = cone.friction * lcp.x[cone.normal];
            frame.sliding = length(pair(&lcp.x, cone)) >= ON_RIM * frame.radius;
        }
        if self.frames.iter().any(|frame| frame.sliding && frame.radius > 0.0) {
            lcp.update_slack();
        }
        let mut best = f64::INFINITY;
        for pass in 0..MOST_PASSES {
            let Some(error) = self.pass(lcp, problem) else {
                return Outcome { error: best, iterations: pass + 1 };
            };
            if error < best || pass == 0 {
                best = error;
                self.store(lcp, problem);
            }
            if error <= TOLERANCE || error.is_nan() {
                return Outcome { error, iterations: pass + 1 };
            }
        }
        Outcome { error: best, iterations: MOST_PASSES }
    }

    /// Improves an answer that has this `error`, for as long as each pass gains a digit. Returns the error that is left.
    ///
    /// It comes last, because a cone that is only on the verge of sliding can lead a pass far astray.
    pub fn polish(&mut self, lcp: &mut BoxLcp, problem: &mut Problem, mut error: f64) -> f64 {
        while error > POLISHED && error <= TOLERANCE && !self.sliders.is_empty() {
            let Some(next) = self.pass(lcp, problem).filter(|&next| next < error) else { break };
            self.store(lcp, problem);
            if next > 0.1 * std::mem::replace(&mut error, next) {
                break;
            }
        }
        error
    }

    /// Solves one box problem, unless the pivots run out, and gives the cones' error.
    fn pass(&mut self, lcp: &mut BoxLcp, problem: &Problem) -> Option<f64> {
        self.linearize(lcp, problem);
        self.predict_radii(lcp, problem);
        lcp.solve().then(|| self.judge(lcp, problem))
    }

    /// Replaces each cone by a box about the present `x`.
    fn linearize(&mut self, lcp: &mut BoxLcp, problem: &Problem) {
        self.sliders.clear();
        refill(&mut self.is_last, lcp.x.len(), false);
        for (index, (cone, frame)) in problem.cones.iter().zip(&mut self.frames).enumerate().rev() {
            let (first, second) = (cone.normal + 1, cone.normal + 2);
            let scale = problem.rows[first].scale;
            let radius = cone.friction * lcp.x[cone.normal];
            let (x, slip) = (pair(&lcp.x, cone), slip(lcp, cone));
            let trial = [x[0] * scale - slip[0], x[1] * scale - slip[1]];
            frame.sliding &= radius > 0.0 && length(trial) > 0.0;
            let mut curvature = 0.0;
            if frame.sliding {
                let along = trial.map(|entry| entry / length(trial));
                lcp.rotate(first, along);
                frame.along = turned_back(frame.along, along);
                curvature =
                    (-(slip[0] * along[0] + slip[1] * along[1]) / radius).clamp(0.0, scale / REGULARIZATION);
                lcp.x[second] = 0.0;
                self.sliders.push(index);
                self.is_last[second] = true;
            }
            lcp.set_compliance(second, lcp.compliance(first) + curvature);
            set_radius(lcp, cone, frame, radius);
        }
        let others = (0..lcp.x.len()).filter(|&row| !self.is_last[row]);
        lcp.free_inner_rows(
            others.chain(self.sliders.iter().rev().map(|&index| problem.cones[index].normal + 2)),
        );
    }

    /// Sets the radii to what they will be after the next solve, if the same rows stay free.
    fn predict_radii(&mut self, lcp: &mut BoxLcp, problem: &Problem) {
        let (cones, count) = (&problem.cones, self.sliders.len());
        lcp.update_slack();
        lcp.respond(self.sliders.iter().map(|&index| cones[index].normal + 1));
        self.system.clear();
        for (row, &index) in self.sliders.iter().enumerate() {
            let slope = |cause: usize| cones[index].friction * lcp.response(cause, cones[index].normal);
            self.system.extend((0..count).map(|k| f64::from(k == row) - slope(k + 1)));
            self.system.push(slope(0));
        }
        // With a negative determinant, friction feeds the load that makes it: the root is not one that the
        // contacts would settle in, and the step would lead away from the jam in which they do.
        if !eliminate(&mut self.system, count) {
            return;
        }
        for (index, equation) in self.system.chunks_exact(count + 1).enumerate() {
            lcp.combine(index + 1, equation[count]);
        }
        let radius =
            |lcp: &BoxLcp, cone: &Cone| cone.friction * (lcp.x[cone.normal] + lcp.response(0, cone.normal));
        // A step that unloads a contact has left the region in which it was worked out.
        if cones.iter().all(|cone| radius(lcp, cone) >= 0.0) {
            for (cone, frame) in cones.iter().zip(&mut self.frames) {
                set_radius(lcp, cone, frame, radius(lcp, cone));
            }
            lcp.try_response();
        }
    }

    /// The largest relative error of a cone. It also notes which cones slide.
    fn judge(&mut self, lcp: &BoxLcp, problem: &Problem) -> f64 {
        let sizes = problem.rows.iter().zip(&lcp.x).map(|(row, x)| x * x * row.scale);
        let largest = sizes.fold(0.0, f64::max).sqrt();
        let mut worst: f64 = 0.0;
        for (cone, frame) in problem.cones.iter().zip(&mut self.frames) {
            let (x, scale) = (pair(&lcp.x, cone), problem.rows[cone.normal].scale);
            let radius = cone.friction * lcp.x[cone.normal];
            frame.sliding =
                !lcp.is_free(cone.normal + 1) || !lcp.is_free(cone.normal + 2) || length(x) > radius;
            if frame.sliding || lcp.compliance(cone.normal + 2) > lcp.compliance(cone.normal + 1) {
                let error = cone_error(x, slip(lcp, cone), radius, scale);
                worst = worst.max(if error > 0.0 { error / yardstick(radius, scale, largest) } else { 0.0 });
            }
        }
        worst
    }

    fn store(&self, lcp: &BoxLcp, problem: &mut Problem) {
        problem.rows.iter_mut().zip(&lcp.x).for_each(|(row, &x)| row.x = x);
        for (cone, frame) in problem.cones.iter().zip(&self.frames) {
            let [a, b] = turned_back(frame.along, pair(&lcp.x, cone));
            (problem.rows[cone.normal + 1].x, problem.rows[cone.normal + 2].x) = (a, b);
        }
    }

    /// Subtracts `amounts`, given in the problem's rows, from the offset.
    pub fn lower_offset(&self, lcp: &mut BoxLcp, problem: &Problem, amounts: &[f64]) {
        lcp.offset.iter_mut().zip(amounts).for_each(|(offset, amount)| *offset -= amount);
        for (cone, frame) in problem.cones.iter().zip(&self.frames) {
            let plain = pair(amounts, cone);
            let turned = turned_back([frame.along[0], -frame.along[1]], plain);
            for k in 0..2 {
                lcp.offset[cone.normal + 1 + k] += plain[k] - turned[k];
            }
        }
    }
}

/// Gauss-Jordan elimination with row exchanges on `size` rows of `size + 1` entries. The last column becomes the
/// solution. Returns whether the determinant is positive.
fn eliminate(system: &mut [f64], size: usize) -> bool {
    let (stride, mut positive) = (size + 1, true);
    for k in 0..size {
        let magnitude = |row: &usize| system[row * stride + k].abs();
        let pivot = (k..size).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b))).unwrap_or(k);
        let inverse = 1.0 / system[pivot * stride + k];
        positive ^= (inverse < 0.0) != (pivot != k);
        for column in k..stride {
            system.swap(k * stride + column, pivot * stride + column);
            system[k * stride + column] *= inverse;
        }
        for row in (0..size).filter(|&row| row != k) {
            let factor = system[row * stride + k];
            for column in k..stride {
                system[row * stride + column] -= factor * system[k * stride + column];
            }
        }
    }
    positive
}
