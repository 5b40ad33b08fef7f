// The points that muscles and ligaments run through, at a recorded frame or under the sliders.
import { Vector3 } from "three";
import { forEachCorner } from "./rig.js";

/** For each strand, its points in the world at a recorded frame. */
export function recordedLines({ names, starts, points }, frame) {
  return names.map((_, strand) => {
    const line = [];
    for (let i = starts[strand]; i < starts[strand + 1]; i++) {
      line.push(new Vector3().fromArray(points, 3 * (frame * starts.at(-1) + i)));
    }
    return line.filter((point) => !Number.isNaN(point.x));
  });
}

/** Interpolates among the rows that have a point, if those outweigh the rows that do not. */
function threaded(beads, sliders, values, pose) {
  const count = beads.shape.reduce((size, rows) => size / rows, beads.points.length / 3);
  const sums = Array.from({ length: count }, () => ({ point: new Vector3(), weight: 0 }));
  const point = new Vector3();
  forEachCorner(beads, sliders, values, (row, weight) =>
    sums.forEach((sum, i) => {
      if (Number.isNaN(point.fromArray(beads.points, 3 * (row * count + i)).x)) return;
      sum.point.addScaledVector(point, weight);
      sum.weight += weight;
    }),
  );
  return sums.filter((sum) => sum.weight > 0.5).map((sum) => sum.point.divideScalar(sum.weight).applyMatrix4(pose));
}

/** For each strand, its points in the world when the sliders have `values` and the nodes `poses`. */
export function posedLines({ beads }, sliders, values, poses) {
  return beads.map((strand) => strand.flatMap((some) => threaded(some, sliders, values, poses[some.node])));
}

/** The most stretches that the strands can have at once. */
export function mostStretches({ starts, beads }) {
  const posed = (beads ?? []).flat().map(({ shape, points }) => shape.reduce((size, rows) => size / rows, points.length / 3));
  return Math.max(starts.at(-1), posed.reduce((sum, count) => sum + count, 0));
}
