//! Roots of functions of one variable.

/// Where a function rises through zero between `low` and `high`, or the end at which it has not.
///
/// `function` gives the value and the slope, which may be rough. The method is Newton's from `start`, with
/// bisection wherever that leaves the bracket or is slow. The last call is within `tolerance` of the result.
#[inline(always)]
pub fn rising_root(
    mut function: impl FnMut(f64) -> [f64; 2],
    [mut low, mut high]: [f64; 2],
    start: f64,
    tolerance: f64,
) -> f64 {
    let (mut x, mut visited) = (start.max(low).min(high), [false; 2]);
    let mut steps = [f64::INFINITY; 2];
    for _ in 0..200 {
        let [value, slope] = function(x);
        if value == 0.0 {
            break;
        }
        let side = usize::from(value > 0.0);
        *[&mut low, &mut high][side] = x;
        visited[side] = true;
        let mut next = x - value / slope;
        let inside = slope > 0.0 && next >= low && next <= high;
        if !inside && !visited[1 - side] {
            next = [high, low][side];
        } else if !inside || (next - x).abs() > 0.5 * steps[0] && visited[1 - side] {
            next = 0.5 * (low + high);
        }
        steps = [steps[1], (next - x).abs()];
        x = next;
        if steps[1] <= tolerance {
            break;
        }
    }
    x
}

/// The first root of a function on the way from `start`, for one that rises through it with about `slope`.
///
/// It walks in steps of at most `stride` until the sign changes, by secants. The last call is within `tolerance` of
/// the result.
pub fn root_near(
    mut function: impl FnMut(f64) -> f64,
    start: f64,
    mut slope: f64,
    stride: f64,
    tolerance: f64,
) -> f64 {
    let mut last: Option<[f64; 2]> = None;
    let with_secant = |x: f64| {
        let value = function(x);
        if let Some([before, then]) = last.replace([x, value]) {
            slope = (value - then) / (x - before);
        }
        [value, slope.max(value.abs() / stride)]
    };
    rising_root(with_secant, [start - 32.0 * stride, start + 32.0 * stride], start, tolerance)
}

#[cfg(test)]
mod tests {
    use super::{rising_root, root_near};

    #[test]
    fn finds_roots_where_newton_alone_would_not() {
        let flat = |x: f64| [(x - 1.0).atan(), 1.0 / (1.0 + (x - 1.0).powi(2))];
        assert!((rising_root(flat, [-50.0, 90.0], 40.0, 1e-12) - 1.0).abs() < 1e-12);
        assert_eq!(rising_root(flat, [3.0, 90.0], 40.0, 1e-12), 3.0);
        assert!((rising_root(|x| [(x - 0.3).signum(), 0.0], [0.0, 1.0], 0.9, 1e-12) - 0.3).abs() < 1e-11);
        assert!((root_near(f64::sin, 3.5, 1.0, 0.3, 1e-12) - std::f64::consts::TAU).abs() < 1e-12);
    }
}
