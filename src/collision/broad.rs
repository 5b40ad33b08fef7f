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
        let fits = || self.roomy.iter().zip(boxes).all(|(roomy, tight)| roomy.contains(tight));
        if self.roomy.len() != boxes.len() || !fits() {
            self.renew(boxes, room, allowed).inspect_err(|_| *self = Self::default())?;
        }
        let pairs = self.candidates.iter().map(|pair| pair.map(|index| index as usize));
        Ok(pairs.filter(|&[a, b]| boxes[a].intersects(&boxes[b])))
    }

    #[inline(never)]
    fn renew(
        &mut self,
        boxes: &[Aabb],
        room: impl Fn(usize) -> f64,
        allowed: impl Fn(usize, usize) -> bool,
    ) -> Result<()> {
        let Self { roomy, candidates, workspace } = self;
        roomy.clear();
        roomy.extend(boxes.iter().enumerate().map(|(index, tight)| tight.loosened(room(index))));
        candidates.clear();
        let mut outcome = Ok(());
        let mut add = |a: u32, b: u32| {
            if outcome.is_ok() && allowed(a as usize, b as usize) {
                outcome = reserve(candidates, 1).map(|()| candidates.push([a.min(b), a.max(b)]));
            }
        };
        if boxes.len() <= FEW {
            let all = (0..boxes.len()).flat_map(|a| (a + 1..boxes.len()).map(move |b| [a, b]));
            all.filter(|&[a, b]| roomy[a].intersects(&roomy[b])).for_each(|[a, b]| add(a as u32, b as u32));
        } else {
            let tree = Bvh::from_leaves(BvhBuildStrategy::Binned, roomy);
            tree.traverse_bvtt_single_tree::<false>(workspace, &mut add);
        }
        candidates.sort_unstable();
        outcome
    }
}
