// Keeps loops closed while a slider is dragged, by moving the other sliders in them as little as will do.
import { Vector3 } from "three";
import { poseRig } from "./rig.js";

const TURN = 2 * Math.PI;
/** A drag is followed in steps of this share of its slider's range, so that no linkage flips over. */
const STRIDE = 0.02;
/** The step of the finite differences, in radians or metres. */
const NUDGE = 1e-4;

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** The vectors across the ties, in one flat array. */
function gaps(rig, values, poses) {
  poseRig(rig, values, poses);
  return rig.ties.flatMap(({ nodes, points }) => {
    const [a, b] = nodes.map((node, end) => new Vector3().fromArray(points, 3 * end).applyMatrix4(poses[node]));
    return a.sub(b).toArray();
  });
}

/** The `x` with the least |Σ x[k] columns[k] + gap|² + damping |x|², by Gauss-Seidel on the normal equations. */
function leastSquares(columns, gap, damping) {
  const x = columns.map(() => 0);
  const left = [...gap];
  for (let sweep = 0; sweep < 200; sweep++) {
    columns.forEach((column, k) => {
      const change = -(dot(column, left) + damping * x[k]) / (dot(column, column) + damping);
      x[k] += change;
      column.forEach((entry, i) => (left[i] += change * entry));
    });
  }
  return x;
}

/** `value` within a slider's range. One that spans a whole turn goes round. */
function within({ low, high, unit }, value) {
  if (unit === "rad" && Math.abs(high - low - TURN) < 1e-3) value -= TURN * Math.floor((value - low) / TURN);
  return Math.min(Math.max(value, low), high);
}

/** Levenberg-Marquardt steps on the `free` sliders. */
function close(rig, values, poses, free, steps) {
  let gap = gaps(rig, values, poses);
  for (let step = 0, share = 0.1; step < steps && dot(gap, gap) > 1e-12; step++) {
    const columns = free.map((k) => {
      const nudge = values[k] + NUDGE > rig.sliders[k].high ? -NUDGE : NUDGE;
      const column = gaps(rig, values.with(k, values[k] + nudge), poses).map((entry, i) => (entry - gap[i]) / nudge);
      const pushed = within(rig.sliders[k], values[k] - NUDGE * Math.sign(dot(column, gap)));
      return pushed === values[k] ? column.fill(0) : column;
    });
    const x = leastSquares(columns, gap, share * dot(gap, gap) + 1e-9);
    const tried = [...values];
    free.forEach((k, i) => (tried[k] = within(rig.sliders[k], values[k] + x[i])));
    const left = gaps(rig, tried, poses);
    if (dot(left, left) < dot(gap, gap)) [gap, share] = [left, share / 3];
    else share *= 10;
    if (gap === left) Object.assign(values, tried);
  }
  return gap;
}

/** Takes the slider `dragged` to `value`, and returns how far the widest loop stays open, in metres. */
export function drag(rig, values, poses, dragged, value) {
  const { low, high } = rig.sliders[dragged];
  const free = rig.yielding.filter((k) => k !== dragged);
  const start = values[dragged];
  const strides = rig.ties.length ? Math.ceil(Math.abs(value - start) / (STRIDE * (high - low))) : 0;
  for (let stride = 1; stride < strides; stride++) {
    values[dragged] = start + ((value - start) * stride) / strides;
    close(rig, values, poses, free, 3);
  }
  values[dragged] = value;
  if (!rig.ties.length) return 0;
  const gap = close(rig, values, poses, free, 20);
  return Math.max(...rig.ties.map((_, tie) => Math.hypot(...gap.slice(3 * tie, 3 * tie + 3))));
}
