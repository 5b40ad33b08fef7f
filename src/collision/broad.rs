//! The broad phase: pairs of shapes whose boxes overlap.

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};

use crate::error::{Result, reserve};

/// Up to this many boxes, trying every pair is quicker than a tree.
const FEW: usize = 24;

/// Remembers the pairs of roomier boxes until a shape leaves its own. The pairs that it gives do not depend on
/// what it remembers.
#[derive(Clone, Default)]
pub struct BroadPhase {
    roomy: Vec<Aabb>,
    candidates: Vec<[u32; 2]>,
    workspace: BvhWorkspace,
}

impl BroadPhase {
    /// The overlapping pairs that are `allowed`, in ascending order. `room` is how far a box may move before the
    /// tree is built anew.
    pub fn pairs<'s>(
        &'s mut self,
        boxes: &'s [Aabb],
        room: impl Fn(usize) -> f64,
        allowed: impl Fn(usize, usize) -> bool,
    ) -> Result<impl Iterator<Item = [usize; 2]> + 's> {
        let few = boxes.len() <= FEW;
        let fits = || self.roomy.iter().zip(boxes).all(|(roomy, tight)| roomy.contains(tight));
        if self.roomy.len() != boxes.len() || !(few || fits()) {
            self.roomy.clear();
            self.roomy.extend(boxes.iter().enumerate().map(|(index, tight)| tight.loosened(room(index))));
            self.candidates.clear();
            let mut outcome = Ok(());
            let mut add = |a: u32, b: u32| {
                if outcome.is_ok() && allowed(a as usize, b as usize) {
                    outcome =
                        reserve(&mut self.candidates, 1).map(|()| self.candidates.push([a.min(b), a.max(b)]));
                }
            };
            if few {
                (0..boxes.len() as u32).for_each(|a| (0..a).for_each(|b| add(a, b)));
            } else {
                let tree = Bvh::from_leaves(BvhBuildStrategy::Binned, &self.roomy);
                tree.traverse_bvtt_single_tree::<false>(&mut self.workspace, &mut add);
            }
            outcome.inspect_err(|_| *self = Self::default())?;
            self.candidates.sort_unstable();
        }
        let pairs = self.candidates.iter().map(|pair| pair.map(|index| index as usize));
        Ok(pairs.filter(|&[a, b]| boxes[a].intersects(&boxes[b])))
    }
}
