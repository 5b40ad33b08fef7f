//! Every threshold of a step, each with its reason. Lengths are in metres, angles in radians and times in seconds.

// The Newton iteration.

/// A stage has converged once a solve turns no body and stretches no element by more than this…
pub const CORRECTION: f64 = 1e-4;
/// …nor by more than this speed times the stage's length, or short steps would stop gaining accuracy. A turn
/// under "implicit" is let off this, since what a solve leaves of it is of higher order than that method's error…
pub const CORRECTION_SPEED: f64 = 0.02;
/// …and leaves no joint open by more than this, and no loop or coupling by more than a tenth of it.
pub const GAP: f64 = 1e-8;
/// Under "implicit", a contact takes its bodies' paths as straight, which errs by the square of their turn in the step.
/// So while shapes are near, a solve may turn a body by this share of the largest such turn, up to the second number…
pub const COARSE_CORRECTION: [f64; 2] = [0.1, 2e-3];
/// …and leave a joint open by half of an overlap that counts as closed.
pub const COARSE_GAP: f64 = -0.5 * CLOSED[0];
/// Under "implicit", a loose body is judged by what a solve leaves. It must be stout, with moments that sum to at most
/// this many times the least, and its shift counts as a turn at this radius.
pub const STOUT: f64 = 8.0;
pub const LOOSE_SIZE: f64 = 0.05;
/// Among fewer trees than this, knocks are rare and another solve is cheap.
pub const MANY_BODIES: usize = 16;
/// A correction is scaled down so that it turns no body further than its linearization holds.
pub const LARGEST_CORRECTION: f64 = 0.5;
/// A step in which a body turns further is split: past a quarter turn, the iteration has more than one answer.
pub const LARGEST_TURN: f64 = 1.2;
/// An iteration that is going to converge has done so by then.
pub const MOST_SOLVES: usize = 40;
/// The last step predicts the next one only if its acceleration moved no coordinate by more than this.
pub const PREDICTABLE: f64 = 0.05;
/// The loads on the joints, which shape the matrix, are read at least once in this many stages.
pub const OLDEST_TENSIONS: u32 = 8;
/// A stiffness below this share of the inertia that it acts on stays out of the matrix. The iteration then gains
/// two digits a solve without it.
pub const WEAK: f64 = 0.01;
/// What the paths' gains put off the matrix's diagonal stays out of it, up to this share of what is on it. The
/// iteration then still converges.
pub const MODEST: f64 = 1.0;
/// A path keeps its moment arms while a stage's guesses turn it by less than this. That misplaces a joint by less than
/// [`CORRECTION`], unless the path alone would turn it by 0.05 within the stage.
pub const PATH_TURN: f64 = 2e-3;
/// About the length of a path's piece across a joint, by which a shift counts as a turn.
pub const PATH_PIECE: f64 = 0.05;
/// While a loop is open, its redundant rows are not quite redundant and would lock it. So they yield by this share
/// of their mobility for each metre or radian of the opening.
pub const YIELDING: f64 = 1e-2;
/// A closure's row that differs from a blend of the others by less than this share is left to them.
/// It may then open by twice as many metres or radians.
pub const NEARLY_REDUNDANT: f64 = 1e-5;
/// A speed below this is round-off.
pub const STILL: f64 = 1e-11;

// Fall-backs.

/// "sdirk2" does not extrapolate a step whose energy rose, for no input, by this share of its kinetic energy…
pub const ENERGY_RISE: f64 = 1e-3;
/// …and by this share of what a fall-back would take. In a smooth step that share vanishes with the step, and after
/// a snap in the first stage it is a half.
pub const RISE_OVER_LOSS: f64 = 0.1;
/// With muscles, the rise must also pass this share of what the books gained in the step.
pub const MISJUDGED_WORK: f64 = 0.5;
/// The drag starts after this many solves that have not converged, and grows fourfold after as many again.
pub const PATIENCE: usize = 8;
/// A step is halved at most this often…
pub const MOST_HALVINGS: u32 = 14;
/// …and this often for friction that does not converge, since only fewer contacts in reach can help that.
pub const HALVINGS_FOR_FRICTION: u32 = 3;
/// An island with more rows than this always has some contact about to jam, so halving would only multiply its cost.
pub const MOST_HALVED_ROWS: usize = 600;
/// Error control gives up on a step after this many pieces, about a second of work on a small skeleton.
pub const MOST_PIECES: u32 = 200_000;
/// No tolerance can be met that is within a few digits of the round-off in a position.
pub const FINEST_TOLERANCE: f64 = 1e-12;

// Stops, dry friction and contacts.

/// A hard stop's least stiffness, in N m/rad or N/m: a load of a million presses it in by 1e-6.
pub const HARD: f64 = 1e12;
/// Its part of the matrix is at least this many times the inertia, or a short step would resolve it and bounce…
pub const HARD_OVER_INERTIA: f64 = 1e6;
/// …and on a cone, which mixes three coordinates, at most this many times, to leave digits for the other two.
pub const CONE_OVER_INERTIA: f64 = 1e8;
/// A stop that is further away than this is left out of an iteration. One that moves a joint as far is not the last.
pub const CLEARANCE: f64 = 0.05;
/// The speed at which dry friction or a motor that holds gives way under its full load.
pub const CREEP: f64 = 1e-10;
/// Gaps in this range count as closed, so that the points of a face ask for one and the same motion. A deeper
/// overlap, of shapes or at a stop, is undone…
pub const CLOSED: [f64; 2] = [-1e-6, 1e-9];
/// …with these time constants, and for shapes no faster than this.
pub const SHAPE_EASING_TIME: f64 = 0.02;
pub const STOP_EASING_TIME: f64 = 0.05;
pub const EASING_SPEED: f64 = 0.1;
/// Above this slip a contact has its sliding coefficient, and rows that miss by more contradict each other.
pub const SLIDING: f64 = 1e-5;
/// A slower approach is no impact; nor is one that two steps of gravity could cause. Bouncing thus comes to an end.
pub const SLOWEST_IMPACT: f64 = 1e-3;
/// An overlap of more than this share of a shape's size is no small error of a step.
pub const DEEP: f64 = 0.02;
/// A slider cannot undo such an overlap if it parts the shapes by less than this share of its travel.
pub const FLATTEST_PARTING: f64 = 0.01;
/// A hard stop that is passed by this much, or an overlap whose parting is slowed to this share, is reported.
pub const FORCED: f64 = 1e-3;
/// A soft contact has its static friction at this slip, unless told otherwise: a load that it holds creeps by under
/// 0.1 mm a second.
pub const SOFT_SLIP: f64 = 1e-4;
/// Hertz's law is far from linear, so the last solve of a stage changes a soft contact's depth by no more than this
/// share of it, which leaves the force within 0.1 %, and this share of the shapes' radius.
pub const SOFT_CORRECTION: [f64; 2] = [0.05, 1e-5];
/// Soft shapes are watched for that while they are apart too, unless a solve would have to be wrong by this speed.
pub const SOFT_APPROACH: f64 = 10.0;

// Derivatives.

/// A contact whose gap or slip changes more slowly than this holds. The rows' solvers leave about a tenth of it.
pub const HOLDING: f64 = 1e-8;
/// Each row yields by this share of its mobility, which lets redundant rows share a change of load.
pub const REDUNDANT: f64 = 1e-10;
/// A solve whose shadow misses it by this speed, or by this share of a faster correction, has forces that are not
/// known to the shadow. Round-off in the stiffest stop comes to a hundredth of it.
pub const UNEXPLAINED: f64 = 1e-6;

// Warnings.

/// The books are checked once in this many steps, which costs a few percent of the cheapest method.
pub const AUDIT_INTERVAL: u64 = 32;
/// Shares of the energy in play that a run may gain: beyond the work of its inputs, under an implicit method; and
/// beyond what its books explain, under any.
pub const GAIN: [f64; 2] = [0.01, 0.1];
/// A run is warned once it has lost this share of the energy in play to bodies that turn by more than this in a step.
pub const LOSS: f64 = 0.1;
pub const FAR_TURN: f64 = 0.2;
