//! Triangle meshes: their convex hull and the mass that they enclose.

use std::collections::HashMap;
use std::panic::catch_unwind;
use std::sync::OnceLock;

use parry3d_f64::transformation::try_convex_hull;

use super::{from_parry, to_parry};
use crate::error::Result;
use crate::fail;
use crate::spatial::{MassProperties, Sym3, Vec3};

/// Points whose thickness is below this share of their width count as flat.
const FLAT: f64 = 1e-7;

#[derive(Debug)]
pub struct Mesh {
    vertices: Vec<Vec3>,
    faces: Vec<[u32; 3]>,
    /// Found on demand, since most imported meshes are only drawn.
    hull: OnceLock<Option<Vec<[u32; 3]>>>,
}

impl Mesh {
    /// `faces` holds indices of `vertices`, and may be empty.
    pub fn new(vertices: Vec<Vec3>, faces: Vec<[u32; 3]>) -> Result<Self> {
        if vertices.len() < 3 {
            fail!(Model, "a mesh needs at least 3 vertices, got {}", vertices.len());
        }
        if let Some(index) = faces.iter().flatten().find(|&&index| index as usize >= vertices.len()) {
            fail!(Model, "faces must hold indices below {}, got {index}", vertices.len());
        }
        Ok(Self { vertices, faces, hull: OnceLock::new() })
    }

    pub fn vertices(&self) -> &[Vec3] {
        &self.vertices
    }

    /// The convex hull's triangles, anticlockwise from outside. `None` if the vertices span no volume.
    pub fn hull(&self) -> Option<&[[u32; 3]]> {
        self.hull.get_or_init(|| convex_hull(&self.vertices)).as_deref()
    }

    /// Of the solid that the faces enclose; if they are not closed, of the hull.
    pub(super) fn at_unit_density(&self) -> MassProperties {
        let solid = self.is_closed().then(|| enclosed(&self.vertices, &self.faces)).flatten();
        solid.or_else(|| enclosed(&self.vertices, self.hull()?)).unwrap_or(MassProperties::ZERO)
    }

    /// Whether every edge is run through equally often in both senses. Vertices at one place count as one.
    fn is_closed(&self) -> bool {
        let first = first_indices(&self.vertices);
        let mut balance: HashMap<(u32, u32), i32> = HashMap::new();
        for face in &self.faces {
            let [a, b, c] = face.map(|index| first[&place(self.vertices[index as usize])]);
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *balance.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
            }
        }
        balance.values().all(|&count| count == 0)
    }
}

fn place(point: Vec3) -> [u64; 3] {
    // Adding zero turns -0.0 into 0.0.
    point.to_array().map(|x| (x + 0.0).to_bits())
}

fn first_indices(points: &[Vec3]) -> HashMap<[u64; 3], u32> {
    points.iter().enumerate().rev().map(|(index, &point)| (place(point), index as u32)).collect()
}

fn mean(points: &[Vec3]) -> Vec3 {
    points.iter().fold(Vec3::ZERO, |sum, &point| sum + point) * (1.0 / points.len() as f64)
}

fn convex_hull(points: &[Vec3]) -> Option<Vec<[u32; 3]>> {
    let centre = mean(points);
    let scatter = points.iter().fold(Sym3::ZERO, |sum, &p| sum + Sym3::outer(p - centre, p - centre));
    if !scatter.trace().is_finite() {
        return None;
    }
    let (spread, axes) = scatter.eigen();
    if spread.x <= FLAT * FLAT * spread.z {
        return None;
    }
    // A hull is unchanged by an affine map, and parry's tolerances suit a cloud that is round and of unit size.
    let scale = Vec3::from_slice(&spread.to_array().map(|s| (points.len() as f64 / s).sqrt()));
    let round: Vec<Vec3> =
        points.iter().map(|&p| axes.transpose_times(p - centre).scaled_by(scale)).collect();
    let cloud: Vec<_> = round.iter().copied().map(to_parry).collect();
    let (corners, triangles) = catch_unwind(|| try_convex_hull(&cloud)).ok()?.ok()?;
    let first = first_indices(&round);
    let indices: Vec<u32> = corners
        .iter()
        .map(|&corner| first.get(&place(from_parry(corner))).copied())
        .collect::<Option<_>>()?;
    Some(triangles.iter().map(|triangle| triangle.map(|corner| indices[corner as usize])).collect())
}

/// The sum over the tetrahedra between each face and one point. `None` if there is no volume.
fn enclosed(vertices: &[Vec3], faces: &[[u32; 3]]) -> Option<MassProperties> {
    let apex = mean(vertices);
    let (mut volume, mut unsigned, mut moment, mut inertia) = (0.0, 0.0, Vec3::ZERO, Sym3::ZERO);
    for face in faces {
        let [a, b, c] = face.map(|index| vertices[index as usize] - apex);
        let (part, sum) = (a.dot(b.cross(c)) / 6.0, a + b + c);
        volume += part;
        unsigned += part.abs();
        moment += sum * (part / 4.0);
        for corner in [a, b, c, sum] {
            inertia += Sym3::across(corner * (part / 20.0), corner);
        }
    }
    (volume.abs() > FLAT * unsigned).then(|| {
        let com = moment * (1.0 / volume);
        // A mesh that is inside out gives every integral with the wrong sign.
        let inertia = (inertia - Sym3::across(moment, com)) * volume.signum();
        MassProperties { mass: volume.abs(), com: apex + com, inertia }
    })
}
