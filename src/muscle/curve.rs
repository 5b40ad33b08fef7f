//! The forms that a force takes as a function of a length or a speed, all without units.

use crate::spline::Function;

/// Past this exponent a curve goes on straight, so that no stretch overflows.
const LARGEST_EXPONENT: f64 = 30.0;

/// A force as a function of a length.
#[derive(Clone, Debug)]
pub enum Curve {
    Table(Table),
    /// `Σ height · exp(−½ ((x − centre) / (width + widening · x))²)`, with `x` first drawn towards 1 by `scale`.
    Bells {
        bells: Vec<Bell>,
        scale: f64,
    },
    /// `gain (exp(rate (x − start)) − 1)` from `start` to `straight`; zero before, and straight after.
    Exponential {
        start: f64,
        straight: f64,
        rate: f64,
        gain: f64,
    },
    /// From each `x` on, the ascending coefficients of a parabola about it. Zero before the first.
    Parabolas(Vec<(f64, [f64; 3])>),
    /// The function from `start` on, where it is positive. Zero elsewhere.
    Given {
        function: Function,
        start: f64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Bell {
    pub height: f64,
    pub centre: f64,
    pub width: f64,
    pub widening: f64,
}

impl Curve {
    pub const ZERO: Self = Self::Parabolas(Vec::new());

    pub fn exponential(start: f64, rate: f64, gain: f64) -> Self {
        Self::Exponential { start, straight: start + LARGEST_EXPONENT / rate, rate, gain }
    }

    /// Value and slope.
    #[inline(always)]
    pub fn at(&self, x: f64) -> [f64; 2] {
        match *self {
            Self::Table(ref table) => table.at(x),
            Self::Bells { ref bells, scale } => {
                let (x, mut sum) = (1.0 + (x - 1.0) * scale, [0.0; 2]);
                for bell in bells {
                    let inverse = 1.0 / (bell.width + bell.widening * x);
                    let distance = (x - bell.centre) * inverse;
                    if distance.abs() < 30.0 {
                        let value = bell.height * (-0.5 * distance * distance).exp();
                        sum[0] += value;
                        sum[1] -= value * distance * inverse * (1.0 - distance * bell.widening) * scale;
                    }
                }
                sum
            }
            Self::Exponential { start, .. } if x <= start => [0.0; 2],
            Self::Exponential { start, straight, rate, gain } => {
                let beyond = x - straight;
                let power = gain * (rate * (if beyond > 0.0 { straight } else { x } - start)).exp();
                [power - gain + if beyond > 0.0 { power * rate * beyond } else { 0.0 }, power * rate]
            }
            Self::Parabolas(ref pieces) => match pieces.iter().rev().find(|piece| x >= piece.0) {
                Some(&(from, [a, b, c])) => [a + (b + c * (x - from)) * (x - from), b + 2.0 * c * (x - from)],
                None => [0.0; 2],
            },
            Self::Given { ref function, start } => match function.jet(x) {
                [value, slope, _] if x > start && value > 0.0 => [value, slope],
                _ => [0.0; 2],
            },
        }
    }

    /// The integral up to `x` of a curve that starts from nothing, as those of passive tissue do.
    pub fn area(&self, x: f64) -> f64 {
        match *self {
            Self::Table(ref table) => table.area(x),
            Self::Bells { .. } => unreachable!("bells give only active force, which stores nothing"),
            Self::Exponential { start, straight, rate, gain } => {
                let bent = x.max(start).min(straight);
                let at_bend = self.at(bent)[0];
                at_bend / rate - gain * (bent - start) + 0.5 * (at_bend + self.at(x)[0]) * (x - bent).max(0.0)
            }
            Self::Parabolas(ref pieces) => self.area_by_pieces(pieces.iter().map(|piece| piece.0), x),
            Self::Given { ref function, start } => {
                let later = function.breakpoints().iter().copied().filter(|&edge| edge > start);
                self.area_by_pieces(std::iter::once(start).chain(later), x)
            }
        }
    }

    /// Gauss's rule between the `edges`, which is exact for pieces up to degree nine.
    fn area_by_pieces(&self, edges: impl Iterator<Item = f64>, x: f64) -> f64 {
        const RULE: [[f64; 2]; 5] = [
            [0.0, 128.0 / 225.0],
            [0.538469310105683, 0.478628670499366],
            [-0.538469310105683, 0.478628670499366],
            [0.906179845938664, 0.236926885056189],
            [-0.906179845938664, 0.236926885056189],
        ];
        let (mut sum, mut last) = (0.0, None);
        for to in edges.take_while(|&edge| edge < x).chain([x]) {
            if let Some(from) = last.replace(to) {
                let (middle, half): (f64, f64) = (0.5 * (to + from), 0.5 * (to - from));
                sum += RULE
                    .iter()
                    .map(|[at, weight]| half * weight * self.at(middle + half * at)[0])
                    .sum::<f64>();
            }
        }
        sum
    }
}

/// A smooth function as cubics on an even grid, straight beyond it. A look-up costs less than an exponential.
#[derive(Clone, Debug)]
pub struct Table {
    start: f64,
    cells_per_unit: f64,
    /// Ascending powers of the distance in cells: the line before the grid, each cell, and the line after it.
    cubics: Vec<[f64; 4]>,
    /// The integral from `start` to the origin of each of those.
    areas: Vec<f64>,
}

impl Table {
    const CELLS: usize = 400;

    /// From the value and the slope at each point of the grid.
    pub fn new([start, end]: [f64; 2], function: impl Fn(f64) -> [f64; 2]) -> Self {
        let width = (end - start) / Self::CELLS as f64;
        let points: Vec<[f64; 2]> = (0..=Self::CELLS)
            .map(|k| function(if k == Self::CELLS { end } else { start + k as f64 * width }))
            .map(|[value, slope]| [value, slope * width])
            .collect();
        let line = |[value, slope]: [f64; 2]| [value, slope, 0.0, 0.0];
        let (mut cubics, mut areas) = (vec![line(points[0])], vec![0.0; 2]);
        for pair in points.windows(2) {
            let ([value, slope], [next, next_slope]) = (pair[0], pair[1]);
            let rise = next - value;
            cubics.push([
                value,
                slope,
                3.0 * rise - 2.0 * slope - next_slope,
                slope + next_slope - 2.0 * rise,
            ]);
            areas.push(areas[areas.len() - 1] + width * (0.5 * (value + next) + (slope - next_slope) / 12.0));
        }
        cubics.push(line(points[Self::CELLS]));
        Self { start, cells_per_unit: 1.0 / width, cubics, areas }
    }

    #[inline(always)]
    fn locate(&self, x: f64) -> (usize, f64) {
        let place = (x - self.start) * self.cells_per_unit;
        let piece = ((place + 1.0) as i32).clamp(0, Self::CELLS as i32 + 1);
        (piece as usize, place - f64::from((piece - 1).max(0)))
    }

    #[inline(always)]
    pub fn at(&self, x: f64) -> [f64; 2] {
        let (piece, t) = self.locate(x);
        let [a, b, c, d] = self.cubics[piece];
        [a + t * (b + t * (c + t * d)), (b + t * (2.0 * c + 3.0 * d * t)) * self.cells_per_unit]
    }

    /// The second derivative.
    pub(super) fn bend(&self, x: f64) -> f64 {
        let (piece, t) = self.locate(x);
        let [_, _, c, d] = self.cubics[piece];
        (2.0 * c + 6.0 * d * t) * self.cells_per_unit.powi(2)
    }

    fn area(&self, x: f64) -> f64 {
        let (piece, t) = self.locate(x);
        let [a, b, c, d] = self.cubics[piece];
        self.areas[piece] + t * (a + t * (b / 2.0 + t * (c / 3.0 + t * d / 4.0))) / self.cells_per_unit
    }
}

/// The factor on the active force as a function of the fibre's speed, which is −1 at the fastest shortening.
#[derive(Clone, Debug)]
pub enum Velocity {
    Curve(Curve),
    /// Hill's `(1 + v) / (1 − v / bend)` when shortening, and `(knee + most · v) / (knee + v)` when lengthening.
    Hyperbolas {
        bend: f64,
        knee: f64,
        most: f64,
        /// The slope below −1.
        foot: f64,
        /// The speed from which the curve is straight.
        straight: f64,
        /// Whether speeds count in units of `0.25 + 0.75 · activation`.
        slows: bool,
    },
    /// `gain · asinh(rate · v + shift) + level`.
    Logarithmic {
        gain: f64,
        rate: f64,
        shift: f64,
        level: f64,
    },
}

impl Velocity {
    /// Value and slope.
    #[inline(always)]
    pub fn at(&self, speed: f64, activation: f64) -> [f64; 2] {
        match *self {
            Self::Curve(ref curve) => curve.at(speed),
            Self::Hyperbolas { bend, knee, most, foot, straight, slows } => {
                let scale = if slows { 1.0 / (0.25 + 0.75 * activation) } else { 1.0 };
                let v = speed * scale;
                if v < -1.0 {
                    [foot * (v + 1.0), foot * scale]
                } else if v < 0.0 {
                    let inverse = 1.0 / (bend - v);
                    [(1.0 + v) * bend * inverse, bend * (1.0 + bend) * inverse * inverse * scale]
                } else {
                    let bent = v.min(straight);
                    let inverse = 1.0 / (knee + bent);
                    let slope = knee * (most - 1.0) * inverse * inverse;
                    [(knee + most * bent) * inverse + slope * (v - bent), slope * scale]
                }
            }
            Self::Logarithmic { gain, rate, shift, level } => {
                let x = rate * speed + shift;
                [gain * x.asinh() + level, gain * rate / (1.0 + x * x).sqrt()]
            }
        }
    }
}
