//! What each coordinate does to the centre of mass, and to the momentum about it.

use super::WholeBody;
use crate::kinematics::set_column;
use crate::model::Linkage;

impl WholeBody {
    #[inline(always)]
    pub(super) fn com_jacobian(&mut self, linkage: &Linkage, answer: &mut [f64]) {
        let (places, subtrees) = (&self.places.segments, &mut self.subtrees);
        let mut mass = linkage.grounded.mass;
        for ((subtree, segment), place) in subtrees.iter_mut().zip(&linkage.segments).zip(places) {
            (subtree.mass, subtree.moment) = (segment.solid.mass, place.rotation * segment.solid.moment);
            mass += subtree.mass;
        }
        let share = 1.0 / mass;
        for (index, segment) in linkage.segments.iter().enumerate().rev() {
            let (mass, moment) = (subtrees[index].mass, subtrees[index].moment);
            for freedom in segment.freedoms() {
                let axis = self.places.axes[freedom];
                let momentum = axis.linear * mass + axis.angular.cross(moment);
                set_column(answer, linkage.freedoms.len(), freedom, (momentum * share).to_array());
            }
            if !segment.is_root() {
                subtrees[segment.parent].mass += mass;
                subtrees[segment.parent].moment += moment + places[index].offset * mass;
            }
        }
    }

    #[inline(always)]
    pub(super) fn centroidal_matrix(&mut self, linkage: &Linkage, answer: &mut [f64]) {
        let (places, subtrees, origins) = (&self.places.segments, &mut self.subtrees, &mut self.origins);
        // Distances are taken from the first root, so that a skeleton far from the origin keeps its digits.
        let start = places[0].offset;
        let (mut mass, mut moment) = (linkage.grounded.mass, linkage.grounded.moved_from(-start).moment);
        for (index, segment) in linkage.segments.iter().enumerate() {
            let above = if segment.is_root() { -start } else { origins[segment.parent] };
            origins[index] = above + places[index].offset;
            subtrees[index] = segment.solid.rotated(&places[index].rotation);
            mass += segment.solid.mass;
            moment += subtrees[index].moment + origins[index] * segment.solid.mass;
        }
        let centre = moment * (1.0 / mass);
        for (index, segment) in linkage.segments.iter().enumerate().rev() {
            let subtree = subtrees[index];
            for freedom in segment.freedoms() {
                let momentum =
                    subtree.momentum(self.places.axes[freedom]).force_from(origins[index] - centre);
                set_column(answer, linkage.freedoms.len(), freedom, momentum.to_array());
            }
            if !segment.is_root() {
                subtrees[segment.parent] += subtree.moved_from(places[index].offset);
            }
        }
    }
}
