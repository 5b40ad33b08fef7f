//! Laws along paths, of which a model may have hundreds. Rows for them all would cost many times the tree.
//!
//! Such a law with the gain `g` and the moment arms `r` belongs in the matrix as `g r rᵀ`. While that is modest beside
//! the inertia, only its diagonal goes into the joints' blocks, and the iteration makes up for the rest.

use crate::kinematics::Frames;
use crate::model::Model;
use crate::rows::End;
use crate::spatial::Wrench;

#[derive(Clone, Debug, Default)]
pub struct Arms {
    /// Per entry of `v`: the coordinate that leads it in the end, which may be itself, and the slope by that.
    leaders: Vec<(usize, f64)>,
    listed: Vec<(usize, usize, f64)>,
    /// The arms of the path in hand, with each follower's in its leader's entry.
    pub own: Vec<(usize, f64)>,
    /// Per entry of `v`, the longest arm of any path.
    pub longest: Vec<f64>,
}

impl Arms {
    pub fn clear(&mut self) {
        self.longest.clear();
    }

    /// Finds the arms of the `ends`, on which no joint from `base` inwards has any. Returns their rate.
    #[inline(always)]
    pub fn find(
        &mut self,
        model: &Model,
        (frames, q, rates): (&Frames, &[f64], &[f64]),
        base: usize,
        ends: &[(End, Wrench)],
    ) -> f64 {
        if self.longest.is_empty() {
            self.start(model, q);
        }
        let (Self { leaders, own, .. }, mut rate) = (self, 0.0);
        own.clear();
        let mut add = |freedom: usize, part: f64| {
            let (leader, slope) = leaders[freedom];
            rate += part * rates[freedom];
            match own.iter_mut().find(|entry| entry.0 == leader) {
                Some(entry) => entry.1 += part * slope,
                None => own.push((leader, part * slope)),
            }
        };
        for &(end, mut side) in ends {
            match end {
                End::Joint(link) => {
                    model.links[link].freedoms().zip(side.to_array()).for_each(|(at, part)| add(at, part))
                }
                End::Link(mut link) => {
                    while link != base {
                        model.links[link].freedoms().for_each(|at| add(at, frames.axes[at].dot(side)));
                        (side, link) = (side.force_from(frames.links[link].offset), model.links[link].parent);
                    }
                }
            }
        }
        rate
    }

    fn start(&mut self, model: &Model, q: &[f64]) {
        self.longest.resize(model.nv, 0.0);
        self.leaders.clear();
        self.leaders.extend((0..model.nv).map(|freedom| (freedom, 1.0)));
        model.leaders(q, &mut self.listed);
        for &(follower, leader, slope) in &self.listed {
            self.leaders[follower] = (leader, slope);
        }
    }

    /// About the most that a correction of the joints' `rates` changes the rate of a path.
    pub fn largest_rate(&self, rates: &[f64]) -> f64 {
        self.longest.iter().zip(rates).fold(0.0, |largest, (arm, rate)| (arm * rate).abs().max(largest))
    }
}
