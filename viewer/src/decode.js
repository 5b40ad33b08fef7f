// Reads what condyle/viewer/_encoding.py writes. The fields are described in _scene.py.
import { Matrix4, Quaternion, Vector3 } from "three";

const ARRAYS = { float32: Float32Array, uint32: Uint32Array };
export const POSE_SIZE = 7;

/** The scene, with each `{dtype, offset, length}` in the JSON header replaced by a flat view of `data`. */
export function decode(header, data) {
  return JSON.parse(header, (_, value) =>
    value?.dtype ? new ARRAYS[value.dtype](data, value.offset, value.length) : value,
  );
}

const position = new Vector3();
const rotation = new Quaternion();
const ONE = new Vector3(1, 1, 1);

/** Row `index` of an array of (x, y, z, quaternion) poses, as a matrix. */
export function readPose(poses, index, matrix = new Matrix4()) {
  position.fromArray(poses, index * POSE_SIZE);
  rotation.fromArray(poses, index * POSE_SIZE + 3).normalize();
  return matrix.compose(position, rotation, ONE);
}
