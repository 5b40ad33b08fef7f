//! The solver for a few independent equations, such as a knee's couplings: Cholesky on their Schur complement.

use super::island::{Task, is_void};
use super::sweep::Sweep;
use crate::linalg::lcp::refill;

pub const MOST_ROWS: usize = 16;
/// A row whose pivot is a smaller share of its group's mobility is too near to redundant.
const INDEPENDENT: f64 = 1e-4;

#[derive(Clone, Default)]
pub struct Direct {
    /// The rows of `Z`, and those of `L` in `Z Zᵀ + C = L D Lᵀ`.
    dense: Vec<f64>,
    lower: [[f64; MOST_ROWS]; MOST_ROWS],
    /// `D⁻¹`.
    inverses: [f64; MOST_ROWS],
    impulses: [f64; MOST_ROWS],
}

impl Direct {
    /// Sets the impulses of rows without bounds. Returns false, and leaves them alone, if they are not independent.
    pub fn solve(&mut self, task: &mut Task, sweep: &mut Sweep, count: usize) -> bool {
        let (Task { system, rows, part, .. }, Self { dense, lower, inverses, impulses }) = (task, self);
        let (columns, mut row) = (sweep.number(system, part), 0);
        refill(dense, count * columns, 0.0);
        for group in part.groups(rows) {
            let (first, mut largest) = (row, 1e-3 / part.mass);
            for start in (0..group.rows.len()).step_by(4) {
                let block = start..group.rows.len().min(start + 4);
                let entries = sweep.entries(system, rows, group, block.clone());
                for (lane, k) in block.enumerate() {
                    entries.iter().for_each(|(column, quad)| dense[row * columns + column] = quad[lane % 4]);
                    for (other, entry) in lower[row][..=row].iter_mut().enumerate() {
                        let other = &dense[other * columns..][..columns];
                        *entry = entries.iter().map(|(column, quad)| quad[lane % 4] * other[*column]).sum();
                    }
                    largest = lower[row][row].max(largest);
                    impulses[row] = -rows.rows[group.rows.start + k].value
                        - rows.rate(system.model, group, k, system.twists, system.rates);
                    row += 1;
                }
            }
            for (i, own) in (first..row).zip(&rows.rows[group.rows.clone()]) {
                let mut scaled = lower[i];
                if is_void(scaled[i], largest, impulses[i]) {
                    (lower[i], inverses[i], impulses[i]) = ([0.0; MOST_ROWS], 0.0, 0.0);
                    continue;
                }
                scaled[i] += own.compliance + group.softness * largest;
                for j in 0..i {
                    scaled[j] -= (0..j).map(|k| scaled[k] * lower[j][k]).sum::<f64>();
                    lower[i][j] = scaled[j] * inverses[j];
                    scaled[i] -= scaled[j] * lower[i][j];
                    impulses[i] -= lower[i][j] * impulses[j];
                }
                if scaled[i] < INDEPENDENT * largest {
                    return false;
                }
                inverses[i] = 1.0 / scaled[i];
            }
        }
        for i in (0..count).rev() {
            impulses[i] =
                impulses[i] * inverses[i] - (i + 1..count).map(|j| lower[j][i] * impulses[j]).sum::<f64>();
        }
        let places = part.groups.iter().flat_map(|&group| rows.groups[group].rows.clone());
        places.zip(impulses).for_each(|(row, impulse)| rows.rows[row].impulse = *impulse);
        true
    }
}
