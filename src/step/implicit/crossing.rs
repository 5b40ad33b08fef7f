//! The paths' share of a stage's matrix: `K = Σ g r rᵀ`, for gains `g` and moment arms `r`.
//!
//! Its diagonal fits into the joints' blocks, and the iteration makes up for the rest while that is modest. Until it is,
//! a step of Cholesky's method takes the worst coordinate out of `K` as one row beside the tree. So there are never more
//! rows than coordinates, however many paths there are.

use crate::model::Model;
use crate::rows::{End, Row, Rows, Source};
use crate::spatial::Wrench;
use crate::tolerances::MODEST;
use crate::tree::JointRow;

/// Coordinates that paths tie together, such as those of one leg.
#[derive(Clone, Debug, Default)]
pub struct Limb {
    /// Ascending.
    pub freedoms: Vec<usize>,
    /// Their part of `K` by rows. It is summed in the lower triangle.
    pub matrix: Vec<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Crossing {
    pub limbs: Vec<Limb>,
    /// Per entry of `v` that a path crosses: its limb, and its place there.
    pub places: Vec<Option<(usize, usize)>>,
    /// Whether any of the gains is that of a damper.
    pub damps: bool,
    scratch: Vec<f64>,
    ends: Vec<(End, Wrench)>,
}

impl Crossing {
    /// Makes one limb of those that hold any of these coordinates, keeping what has been summed.
    #[cold]
    pub fn join(&mut self, nv: usize, crossed: &[usize]) {
        self.places.resize(nv, None);
        let limb_of = |freedom: &usize| self.places[*freedom].map(|place| place.0);
        let mut parts: Vec<Option<usize>> = crossed.iter().map(limb_of).collect();
        parts.sort_unstable();
        parts.dedup();
        if matches!(parts[..], [] | [Some(_)]) {
            return;
        }
        let parts: Vec<Limb> =
            parts.iter().flatten().map(|&limb| std::mem::take(&mut self.limbs[limb])).collect();
        let mut freedoms: Vec<usize> =
            parts.iter().flat_map(|part| &part.freedoms).chain(crossed).copied().collect();
        freedoms.sort_unstable();
        freedoms.dedup();
        let (size, place) =
            (freedoms.len(), |freedom: &usize| freedoms.partition_point(|other| other < freedom));
        let mut matrix = vec![0.0; size * size];
        for part in &parts {
            for (row, entries) in part.freedoms.iter().zip(part.matrix.chunks(part.freedoms.len())) {
                for (column, &entry) in part.freedoms.iter().zip(entries) {
                    matrix[place(row) * size + place(column)] = entry;
                }
            }
        }
        self.limbs.retain(|limb| !limb.freedoms.is_empty());
        self.limbs.push(Limb { freedoms, matrix });
        for (index, limb) in self.limbs.iter().enumerate() {
            for (place, &freedom) in limb.freedoms.iter().enumerate() {
                self.places[freedom] = Some((index, place));
            }
        }
    }

    pub fn freedoms(&self) -> impl Iterator<Item = usize> {
        self.limbs.iter().flat_map(|limb| limb.freedoms.iter().copied())
    }

    /// Adds a path, whose `arms` ascend by coordinate.
    #[inline(always)]
    pub fn add(&mut self, gain: f64, arms: &[(usize, f64)]) {
        let Some((limb, _)) = arms.first().and_then(|first| self.places[first.0]) else { return };
        let (Limb { freedoms, matrix }, places) = (&mut self.limbs[limb], &self.places);
        let place = |freedom: usize| places[freedom].map_or(0, |place| place.1);
        for (index, &(freedom, arm)) in arms.iter().enumerate() {
            let (row, scaled) = (&mut matrix[place(freedom) * freedoms.len()..], gain * arm);
            for &(other, other_arm) in &arms[..=index] {
                row[place(other)] += scaled * other_arm;
            }
        }
    }

    /// Puts what was added into the `joint_rows` and the `rows`. `inertia` is what each coordinate carries.
    #[inline(always)]
    pub fn place(&mut self, model: &Model, inertia: &[f64], joint_rows: &mut [JointRow], rows: &mut Rows) {
        for Limb { freedoms, matrix } in &mut self.limbs {
            let size = freedoms.len();
            for row in 0..size {
                (0..row).for_each(|column| matrix[column * size + row] = matrix[row * size + column]);
            }
            while let Some(pivot) = worst(matrix, freedoms, inertia, &mut self.scratch) {
                let (shares, gain) = (&mut self.scratch, matrix[pivot * size + pivot]);
                shares.clear();
                shares.extend(matrix[pivot * size..][..size].iter().map(|entry| entry / gain));
                for (index, (row, &share)) in matrix.chunks_mut(size).zip(&*shares).enumerate() {
                    row.iter_mut().zip(&*shares).for_each(|(entry, other)| *entry -= gain * share * other);
                    row[pivot] = 0.0;
                    row[index] = row[index].max(0.0);
                }
                matrix[pivot * size..][..size].fill(0.0);
                list_ends(model, freedoms.iter().copied().zip(shares.iter().copied()), &mut self.ends);
                let (row, ends) = (Row { compliance: 1.0 / gain, ..Row::rigid(0.0) }, self.ends.iter());
                rows.push(Source::Paths, ends.clone().map(|end| end.0), [(row, ends.map(|end| end.1))]);
            }
            for (place, &freedom) in freedoms.iter().enumerate() {
                joint_rows[freedom][0] += matrix[place * size + place];
            }
        }
    }

    /// Adds to the `torques` what was left out of the matrix, for a `change` of each coordinate's rate.
    pub fn resist(&self, change: impl Fn(usize) -> f64, torques: &mut [f64]) {
        for Limb { freedoms, matrix } in &self.limbs {
            for (&freedom, row) in freedoms.iter().zip(matrix.chunks(freedoms.len())) {
                let others = freedoms.iter().zip(row).filter(|entry| *entry.0 != freedom);
                torques[freedom] -= others.map(|(&other, entry)| entry * change(other)).sum::<f64>();
            }
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.limbs.iter_mut().for_each(|limb| limb.matrix.fill(0.0));
        self.damps = false;
    }
}

/// The coordinate that the others disturb most, if that is more than modest beside its inertia and its own gain.
#[inline(always)]
pub fn worst(matrix: &[f64], freedoms: &[usize], inertia: &[f64], scales: &mut Vec<f64>) -> Option<usize> {
    let (size, mut worst) = (freedoms.len(), (MODEST, None));
    scales.clear();
    scales.extend((0..size).map(|k| 1.0 / (inertia[freedoms[k]] + matrix[k * size + k]).sqrt()));
    for (index, row) in matrix.chunks(size).enumerate() {
        let all: f64 = row.iter().zip(&*scales).map(|(entry, scale)| entry.abs() * scale).sum();
        let others = (all - row[index] * scales[index]) * scales[index];
        if others > worst.0 && row[index] > 0.0 {
            worst = (others, Some(index));
        }
    }
    worst.1
}

/// Sets `ends` to these torques on entries of `v`, with one end for each joint.
pub fn list_ends(model: &Model, torques: impl Iterator<Item = (usize, f64)>, ends: &mut Vec<(End, Wrench)>) {
    ends.clear();
    for (freedom, torque) in torques.filter(|entry| entry.1 != 0.0) {
        let (end, side) = End::on_freedom(model, freedom, torque);
        match ends.iter_mut().find(|known| known.0 == end) {
            Some(known) => known.1 += side,
            None => ends.push((end, side)),
        }
    }
}
