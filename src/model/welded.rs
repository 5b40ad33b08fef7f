//! The same skeleton with each fixed body merged into the link that carries it, so that a step pays nothing for it.
//!
//! Bodies, coordinates and elements keep their numbers, and only the links change. What a fixed joint bears cannot be
//! had from it, so a run works that out on the whole model.

use std::sync::{Arc, OnceLock};

use super::build::aligned;
use super::{Link, Model, Route, Side, Site};
use crate::contact::Filter;
use crate::spatial::{MassProperties, Pose};

/// How the links of the whole model lie on those of the welded one.
#[derive(Clone, Debug)]
pub struct Welds {
    /// For each link of the whole model, and for the world.
    frames: Vec<Site>,
    /// Which bodies may collide depends on their own joints.
    pub filter: Filter,
}

/// A model's welded twin, once it has been asked for. A copy of a model is made to be changed, so it starts without.
#[derive(Debug, Default)]
pub(super) struct Twin(OnceLock<Option<Arc<Model>>>);

impl Clone for Twin {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Welds {
    pub fn link(&self, link: usize) -> usize {
        self.frames[link].link
    }

    /// Moves a site from its link of the whole model to that link's carrier.
    pub fn carry(&self, site: &mut Site) {
        let frame = &self.frames[site.link];
        *site = Site { link: frame.link, pose: frame.pose * site.pose };
    }

    /// The same for the two `ends` of one part. Returns false if they come to share a link.
    pub fn carry_apart(&self, ends: &mut [Site; 2]) -> bool {
        ends.iter_mut().for_each(|end| self.carry(end));
        ends[0].link != ends[1].link
    }

    pub fn carry_route(&self, route: &mut Route) {
        let (mut strands, old) = (std::mem::take(&mut route.strands), std::mem::take(&mut route.links));
        let slots: Vec<usize> = old.iter().map(|&link| route.slot(self.link(link))).collect();
        for strand in &mut strands {
            for point in &mut strand.points {
                let Site { link, pose } = self.frames[point.link];
                (point.link, point.slot, point.position) = (link, slots[point.slot], pose * point.position);
                point.shifts.iter_mut().for_each(|shift| shift.direction = pose.rotation * shift.direction);
            }
            for wrap in &mut strand.wraps {
                wrap.slot = slots[wrap.slot];
                self.carry(&mut wrap.site);
                if let Side::Towards(site) = &mut wrap.side {
                    self.carry(site);
                }
            }
        }
        (route.strands, route.base) = (strands, self.link(route.base));
    }
}

impl Model {
    /// The model that the implicit methods step: this one, if nothing can be welded.
    pub fn welded(self: &Arc<Self>) -> &Arc<Self> {
        self.twin.0.get_or_init(|| self.weld().map(Arc::new)).as_ref().unwrap_or(self)
    }

    /// For each link, whether it goes into its parent. A body on the world stays, since its weight counts in the
    /// energy. So does a piece without any mass, whose centre would have no slopes by its bodies' masses.
    fn merged_links(&self) -> Vec<bool> {
        let is_fixed = |link: &Link| link.nv == 0 && link.parent != self.world();
        let (mut carriers, mut has_mass) = (self.per_link(0), self.per_link(false));
        for (index, link) in self.links.iter().enumerate() {
            carriers[index] = if is_fixed(link) { carriers[link.parent] } else { index };
            has_mass[carriers[index]] |= link.mass > 0.0;
        }
        self.links.iter().zip(carriers).map(|(link, carrier)| is_fixed(link) && has_mass[carrier]).collect()
    }

    fn weld(&self) -> Option<Self> {
        let merged = self.merged_links();
        let world =
            Some(merged.iter().filter(|&&merges| !merges).count()).filter(|&kept| kept < self.world())?;
        let (mut frames, mut model) =
            (self.per_link(Site { link: world, pose: Pose::IDENTITY }), self.clone());
        let mut masses: Vec<MassProperties> = Vec::with_capacity(world);
        (model.links, model.body_of_link, model.linkage) = Default::default();
        for (index, link) in self.links.iter().enumerate() {
            let (Site { link: parent, pose }, kept) = (frames[link.parent], model.links.len());
            let (own, placement) = (
                MassProperties { mass: link.mass, com: link.com, inertia: link.inertia },
                pose * link.placement,
            );
            if merged[index] {
                frames[index] = Site { link: parent, pose: placement * link.kind.pose::<f64>(&[]) };
                masses[parent] = masses[parent].joined(&own.transformed(&frames[index].pose));
                continue;
            }
            frames[index].link = kept;
            model.links.push(Link { parent, placement, aligned: aligned(&placement), ..link.clone() });
            model.body_of_link.push(self.body_of_link[index]);
            masses.push(own);
        }
        for (link, MassProperties { mass, com, inertia }) in model.links.iter_mut().zip(masses) {
            (link.mass, link.com) = (mass, com);
            link.set_inertia(inertia);
        }
        let welds = Welds { frames, filter: Filter::new(self) };
        model.order_links();
        model.body_sites.iter_mut().for_each(|site| welds.carry(site));
        model.link_of_freedom.iter_mut().for_each(|link| *link = welds.link(*link));
        model.rollings.iter_mut().for_each(|rolling| rolling.link = welds.link(rolling.link));
        // These name links of the whole model, and only it is asked for them.
        (model.probes, model.included, model.excluded) = Default::default();
        let is_sound = model.loops.iter_mut().all(|closure| welds.carry_apart(&mut closure.ends))
            && model.elements.weld(&welds);
        is_sound.then(|| Self { welds: Some(Box::new(welds)), ..model })
    }
}
