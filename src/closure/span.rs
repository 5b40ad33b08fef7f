//! An orthonormal basis for the gradients of some rows, which leaves out the redundant ones.
//!
//! Redundancy is judged by geometry alone, so that masses, however unequal, cannot blur it.

/// A gradient that sticks out of the others' span by less than this fraction of its size is redundant.
const ROUNDING: f64 = 1e-8;
/// Rows that are redundant where they hold become independent by about their error elsewhere. They stay
/// redundant up to this multiple of it, and up to the cap.
const PER_ERROR: f64 = 30.0;
const CAP: f64 = 1e-3;

/// The factors `G = L Q` of pivoted Gram-Schmidt, with the rows of `G` scaled to a size of one.
#[derive(Clone, Debug, Default)]
pub struct Span {
    width: usize,
    /// The gradients as they were added. Factoring turns the chosen ones into the rows of `Q`.
    vectors: Vec<f64>,
    scales: Vec<f64>,
    largest_error: f64,
    /// The rows in the order in which they were chosen, the redundant ones last.
    order: Vec<usize>,
    /// Entry `step · rows + row` is the row's share of the vector chosen at that step.
    lower: Vec<f64>,
    rank: usize,
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Span {
    /// Starts again with no rows of `width` entries.
    pub fn clear(&mut self, width: usize) {
        self.vectors.clear();
        self.scales.clear();
        (self.width, self.rank, self.largest_error) = (width, 0, 0.0);
    }

    /// Adds the gradient that `fill` adds to zeros, without its `held` entries. `fill` returns its size.
    pub fn add(&mut self, error: f64, held: &[bool], fill: impl FnOnce(&mut [f64]) -> f64) {
        let start = self.vectors.len();
        self.vectors.resize(start + self.width, 0.0);
        let size = fill(&mut self.vectors[start..]);
        let scale = if size > 0.0 { 1.0 / size } else { 0.0 };
        for (entry, &held) in self.vectors[start..].iter_mut().zip(held) {
            *entry *= if held { 0.0 } else { scale };
        }
        self.scales.push(scale);
        self.largest_error = self.largest_error.max(error.abs() * scale);
    }

    pub fn factor(&mut self) {
        self.factor_above(self.doubt());
    }

    /// How far a redundant row may stick out.
    fn doubt(&self) -> f64 {
        ROUNDING + (PER_ERROR * self.largest_error).min(CAP)
    }

    /// After [`Self::factor_above`], also chooses the rows that [`Self::factor`] would.
    pub fn admit_independent_rows(&mut self) {
        self.choose_rows(self.doubt());
    }

    /// Chooses the rows that stick out by more than `least`.
    pub fn factor_above(&mut self, least: f64) {
        self.order.clear();
        self.order.extend(0..self.scales.len());
        self.choose_rows(least);
    }

    /// After [`Self::factor`], also chooses the rows that only the errors made it take for redundant.
    pub fn admit_weak_rows(&mut self) {
        self.choose_rows(ROUNDING);
    }

    /// The largest of `errors` among the chosen rows.
    pub fn largest_chosen(&self, errors: &[f64]) -> f64 {
        self.order[..self.rank].iter().fold(0.0, |largest, &row| errors[row].abs().max(largest))
    }

    /// Goes on choosing the row that sticks out most, while that is by more than `least`.
    fn choose_rows(&mut self, least: f64) {
        let (count, width) = (self.scales.len(), self.width);
        self.lower.resize(count * count, 0.0);
        for step in self.rank..count {
            let length = |row: usize| dot(self.vector(row), self.vector(row)).sqrt();
            let lengths = (step..count).map(|place| (place, length(self.order[place])));
            let Some((place, length)) =
                lengths.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 > least)
            else {
                break;
            };
            self.order.swap(step, place);
            let chosen = self.order[step];
            self.vectors[chosen * width..][..width].iter_mut().for_each(|entry| *entry /= length);
            self.lower[step * count + chosen] = length;
            for &row in &self.order[step + 1..] {
                let share = dot(self.vector(chosen), self.vector(row));
                self.lower[step * count + row] = share;
                for k in 0..width {
                    self.vectors[row * width + k] -= share * self.vectors[chosen * width + k];
                }
            }
            self.rank = step + 1;
        }
    }

    fn vector(&self, row: usize) -> &[f64] {
        &self.vectors[row * self.width..][..self.width]
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    /// In the order of their choice.
    pub fn chosen(&self) -> &[usize] {
        &self.order[..self.rank]
    }

    /// The rows of `Q`.
    pub fn basis(&self) -> impl Iterator<Item = &[f64]> {
        self.order[..self.rank].iter().map(|&row| self.vector(row))
    }

    /// The components along the basis of a motion that changes each chosen row by `changes[row]`.
    pub fn components(&self, changes: &[f64], components: &mut Vec<f64>) {
        components.clear();
        for (step, &row) in self.order[..self.rank].iter().enumerate() {
            let share = |step: usize| self.lower[step * self.scales.len() + row];
            let explained: f64 =
                components.iter().enumerate().map(|(earlier, value)| share(earlier) * value).sum();
            components.push((changes[row] * self.scales[row] - explained) / share(step));
        }
    }

    /// Calls `apply(row, impulse)` with impulses on the chosen rows that add up to `forces` along the basis.
    pub fn distribute(&self, forces: &mut [f64], mut apply: impl FnMut(usize, f64)) {
        for step in (0..self.rank).rev() {
            let share = |later: usize| self.lower[step * self.scales.len() + self.order[later]];
            let explained: f64 = (step + 1..self.rank).map(|later| share(later) * forces[later]).sum();
            forces[step] = (forces[step] - explained) / share(step);
            apply(self.order[step], forces[step] * self.scales[self.order[step]]);
        }
    }

    /// The shortest motion that changes each chosen row by `changes[row]`.
    pub fn shortest(&self, changes: &[f64]) -> Vec<f64> {
        let (mut components, mut motion) = (Vec::new(), vec![0.0; self.width]);
        self.components(changes, &mut components);
        for (vector, component) in self.basis().zip(components) {
            motion.iter_mut().zip(vector).for_each(|(entry, along)| *entry += component * along);
        }
        motion
    }

    /// Removes from `motion` all that would change a row.
    pub fn flatten(&self, motion: &mut [f64]) {
        for vector in self.basis() {
            let component = dot(vector, motion);
            motion.iter_mut().zip(vector).for_each(|(entry, along)| *entry -= component * along);
        }
    }
}
