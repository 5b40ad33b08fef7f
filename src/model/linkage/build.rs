//! From a model's links to its [`Linkage`].

use std::sync::Arc;

use super::{Hinge, Linkage, Mover, Segment, Tilt};
use crate::joint::Kind;
use crate::model::{Link, Model, Path};
use crate::spatial::{Angle, MassProperties, Mat3, Pose, Solid, Vec3};

/// What a few products of rotations leave of a zero, beside the largest entry. Nothing larger is dropped.
const ROUND_OFF: f64 = 1e-15;

impl Linkage {
    pub(in crate::model) fn new(model: &Model) -> Self {
        let (mut linkage, placements) = Self::merged(model);
        let frames = linkage.choose_frames(&placements);
        for (segment, pose) in &mut linkage.anchors {
            *pose = frames[*segment].inverse() * *pose;
        }
        for (link, (segment, pose)) in model.links.iter().zip(&linkage.anchors) {
            let own = MassProperties { mass: link.mass, com: link.com, inertia: link.inertia };
            let sum = linkage.segments.get_mut(*segment).map_or(&mut linkage.grounded, |own| &mut own.solid);
            *sum += own.transformed(pose).into();
        }
        linkage.body_origins = model.body_sites.iter().map(|site| linkage.locate(site)).collect();
        linkage.lay_out_sweeps();
        linkage
    }

    /// The segments in the frames of their first links, and the frame that each moves from, in its parent's.
    fn merged(model: &Model) -> (Self, Vec<Pose>) {
        let count = |link: &Link| if link.kind.plain_parts().is_some() { link.nv } else { 1 };
        let world = model.links.iter().map(count).sum();
        let mut linkage = Self {
            segments: Vec::with_capacity(world),
            hinges: Vec::new(),
            freedoms: Vec::with_capacity(model.nv),
            levels: 1,
            grounded: Solid::ZERO,
            anchors: model.per_link((world, Pose::IDENTITY)),
            body_origins: Vec::new(),
        };
        let mut placements = Vec::with_capacity(world);
        for (index, link) in model.links.iter().enumerate() {
            let (mut segment, anchor) = linkage.anchors[link.parent];
            let mut pose = anchor * link.placement;
            let Some(parts) = link.kind.plain_parts() else {
                let mover = match link.path {
                    Path::Ball => Mover::Ball,
                    Path::Free => Mover::Free,
                    _ => Mover::General(Arc::clone(&link.kind)),
                };
                placements.push(pose);
                linkage.anchors[index].0 = linkage.add(segment, mover, [link.q, link.v, link.nv]);
                continue;
            };
            for (kind, at_q, at_v) in parts {
                let (mover, axis) = match *kind {
                    // The link of a lone hinge has z for its axis already.
                    Kind::Hinge(axis) => (
                        Mover::Hinge(linkage.hinges.len()),
                        if link.path == Path::Hinge { Vec3::Z } else { axis },
                    ),
                    Kind::Slider(axis) => (Mover::Slider, axis),
                    _ => {
                        pose = pose * kind.pose::<f64>(&[]);
                        continue;
                    }
                };
                let along = Pose::from_rotation(Mat3::with_z_axis(axis));
                placements.push(pose * along);
                segment = linkage.add(segment, mover, [link.q + at_q, link.v + at_v, 1]);
                pose = along.inverse();
            }
            linkage.anchors[index] = (segment, pose);
        }
        (linkage, placements)
    }

    /// Adds a segment that has yet to be placed, and returns its index.
    fn add(&mut self, parent: usize, mover: Mover, [q, v, nv]: [usize; 3]) -> usize {
        if let Mover::Hinge(_) = mover {
            self.hinges.push(Hinge { q, phase: 0.0 });
        }
        self.segments.push(Segment {
            parent,
            q,
            v,
            nv,
            mover,
            offset: Vec3::ZERO,
            shifts: [true; 3],
            tilt: Tilt::Z,
            rotation: None,
            solid: Solid::ZERO,
            level: 0,
            parent_level: 0,
            is_leaf: true,
            span: self.freedoms.len()..self.freedoms.len() + nv,
        });
        self.freedoms.extend(v..v + nv);
        self.segments.len() - 1
    }

    /// Places each segment in its parent. Returns each one's new frame in its old one, and then the world's.
    fn choose_frames(&mut self, placements: &[Pose]) -> Vec<Pose> {
        let (world, mut frames) = (self.world(), self.per_segment(Pose::IDENTITY));
        let mut first_hinges = self.per_segment(None);
        for (segment, placement) in self.segments.iter().zip(placements) {
            if let Mover::Hinge(_) = segment.mover {
                first_hinges[segment.parent].get_or_insert(placement);
            }
        }
        for (index, (segment, given)) in self.segments.iter_mut().zip(placements).enumerate() {
            let Pose { rotation, translation } = frames[segment.parent].inverse() * *given;
            let Mover::Hinge(hinge) = segment.mover else {
                segment.offset = translation;
                segment.rotation = (rotation != Mat3::IDENTITY).then_some(rotation);
                continue;
            };
            segment.tilt = tilt_of(rotation.z);
            // Sliding to the point of the axis nearest the parent's origin takes an entry out of the offset. It is
            // not done where that would lead far from the body, as along a shaft of many parts.
            let (along, length) = (translation.dot(rotation.z), given.translation.norm());
            let pays = segment.parent != world && !matches!(segment.tilt, Tilt::Oblique(..));
            let slide = if pays && along.abs() <= 2.0 * length { -along } else { 0.0 };
            segment.offset = cleaned(translation + rotation.z * slide, length.max(translation.norm()));
            segment.shifts = segment.offset.to_array().map(|entry| entry != 0.0);
            let spin = first_hinges[index].map_or(Mat3::IDENTITY, facing);
            frames[index] = Pose::new(spin, Vec3::Z * slide);
            let x = segment.tilt.to_child(Angle { sine: 0.0, cosine: 1.0 }, rotation * spin.x);
            self.hinges[hinge].phase = x.y.atan2(x.x);
        }
        frames
    }

    fn lay_out_sweeps(&mut self) {
        let mut is_last = vec![false; self.world()];
        for index in (0..self.world()).rev() {
            let (parent, end) = (self.segments[index].parent, self.segments[index].span.end);
            if let Some(parent) = self.segments.get_mut(parent) {
                is_last[index] = std::mem::take(&mut parent.is_leaf);
                parent.span.end = parent.span.end.max(end);
            }
        }
        for index in 0..self.world() {
            let above = self.segments.get(self.segments[index].parent).map_or(0, |parent| parent.level);
            let segment = &mut self.segments[index];
            (segment.parent_level, segment.level) = (above, above + usize::from(!is_last[index]));
            self.levels = self.levels.max(segment.level + 1);
        }
    }
}

/// Without the entries that are round-off beside `size`.
fn cleaned(vector: Vec3, size: f64) -> Vec3 {
    let kept = |entry: f64| if entry.abs() <= ROUND_OFF * size { 0.0 } else { entry };
    Vec3::from_slice(&vector.to_array().map(kept))
}

/// The angle from the y axis to a vector's part across z, unless it has none.
fn bearing(Vec3 { x, y, .. }: Vec3) -> Option<Angle> {
    Vec3::new(x, y, 0.0).direction().map(|unit| Angle { sine: -unit.x, cosine: unit.y })
}

/// The axes, turned about z, in which a hinge has its axis in the y-z plane or, if that is z, its offset.
fn facing(hinge: &Pose) -> Mat3 {
    let angle = bearing(cleaned(hinge.rotation.z, 1.0)).or_else(|| bearing(hinge.translation));
    angle.map_or(Mat3::IDENTITY, |angle| Mat3::IDENTITY.turned(angle.sine, angle.cosine))
}

fn tilt_of(axis: Vec3) -> Tilt {
    let axis = cleaned(axis, 1.0);
    match axis.to_array() {
        [x, 0.0, 0.0] if x > 0.0 => Tilt::X,
        [0.0, y, 0.0] if y > 0.0 => Tilt::Y,
        [0.0, 0.0, z] if z > 0.0 => Tilt::Z,
        [0.0, y, z] => Tilt::Oblique(Angle { sine: -y, cosine: z }, None),
        [x, y, z] => Tilt::Oblique(Angle { sine: -x.hypot(y), cosine: z }, bearing(axis)),
    }
}
