// Forward kinematics for the sliders. Each joint is a product of tabulated poses, so no joint's
// formula is repeated here and the page needs no kernel.
import { Matrix4 } from "three";
import { POSE_SIZE, readPose } from "./decode.js";

/** Where `value` lies among `count` even samples of a slider's range: [cell, fraction within it]. */
export function locate({ low, high }, value, count) {
  const place = Math.min(Math.max((value - low) / (high - low), 0), 1) * (count - 1);
  const cell = Math.min(Math.floor(place), count - 2);
  return [cell, place - cell];
}

/** Multilinear interpolation: calls `add(row, weight)` for each corner of the cell of a grid over some sliders. */
export function forEachCorner(grid, sliders, values, add) {
  const cells = grid.sliders.map((slider, axis) => locate(sliders[slider], values[slider], grid.shape[axis]));
  for (let corner = 0; corner < 1 << cells.length; corner++) {
    let row = 0;
    let weight = 1;
    cells.forEach(([cell, fraction], axis) => {
      const upper = (corner >> axis) & 1;
      row = row * grid.shape[axis] + cell + upper;
      weight *= upper ? fraction : 1 - fraction;
    });
    add(row, weight);
  }
}

const blend = new Float64Array(POSE_SIZE);

function lookUp(table, sliders, values, matrix) {
  blend.fill(0);
  forEachCorner(table, sliders, values, (row, weight) => {
    const start = row * POSE_SIZE;
    // A quaternion and its negative are one rotation; add the one nearer to the sum so far.
    let agreement = 0;
    for (let k = 3; k < POSE_SIZE; k++) agreement += blend[k] * table.poses[start + k];
    for (let k = 0; k < POSE_SIZE; k++) {
      blend[k] += (k >= 3 && agreement < 0 ? -weight : weight) * table.poses[start + k];
    }
  });
  return readPose(blend, 0, matrix);
}

/** Sets the values of coupled sliders from their leaders', then the pose of every node. */
export function poseRig(rig, values, poses) {
  for (const { slider, leader, samples } of rig.followers) {
    const [cell, fraction] = locate(rig.sliders[leader], values[leader], samples.length);
    values[slider] = (1 - fraction) * samples[cell] + fraction * samples[cell + 1];
  }
  const factor = new Matrix4();
  for (const { node, parent, tables } of rig.links) {
    poses[node].copy(poses[parent]);
    for (const table of tables) poses[node].multiply(lookUp(table, rig.sliders, values, factor));
  }
}
