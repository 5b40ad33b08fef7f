//! A thruster turns an entry of `u` into a force and a torque on a body, and their opposite on another.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::model::{Site, Welds};
use crate::real::Real;
use crate::rows::End;
use crate::spatial::Wrench;

#[derive(Clone, Debug)]
pub struct Thruster {
    /// The link that it drives, and the one that takes the opposite.
    pub links: [usize; 2],
    /// For a command of 1, along the axes of the site `axes` and at the origin of the site `point`.
    pub wrench: Wrench,
    pub axes: Site,
    pub point: Site,
    /// Its entry of the commands, and the range to which that is clipped.
    pub command: usize,
    pub range: [f64; 2],
}

impl Element for Thruster {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = true;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let (frames, command) = (scene.frames, sink.command(scene.setpoints, self.command, self.range));
        let wrench = frames.pose(&self.axes).rotation * self.wrench.lift();
        let (point, [own, other]) = (frames.pose(&self.point).translation, self.links);
        let ends = [
            (End::Link(own), wrench.force_from(point - frames.links[own].origin)),
            (End::Link(other), (-wrench).force_from(point - frames.links[other].origin)),
        ];
        sink.exert(&Measure::speed(Gradient::Ends(&ends)), Law::constant(command, Role::Driven));
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        welds.carry(&mut self.axes);
        welds.carry(&mut self.point);
        self.links = self.links.map(|link| welds.link(link));
        self.links[0] != self.links[1]
    }
}
