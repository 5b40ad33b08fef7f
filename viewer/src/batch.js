// One mesh drawn many times in a single call, which keeps a thousand bodies smooth.
import {
  BufferAttribute,
  BufferGeometry,
  Color,
  DoubleSide,
  FrontSide,
  Group,
  InstancedBufferAttribute,
  InstancedMesh,
  Matrix4,
  MeshBasicMaterial,
  MeshPhongMaterial,
  Quaternion,
  SRGBColorSpace,
  Vector3,
} from "three";
import { mostStretches } from "./strands.js";

const Z = new Vector3(0, 0, 1);
const local = new Matrix4();
const near = new Vector3();
const far = new Vector3();
const span = new Vector3();
const scale = new Vector3();
const turn = new Quaternion();

function linearColors(colors) {
  const linear = new Float32Array(colors.length);
  const color = new Color();
  for (let i = 0; i < colors.length; i += 3) {
    color.setRGB(colors[i], colors[i + 1], colors[i + 2], SRGBColorSpace).toArray(linear, i);
  }
  return linear;
}

/** Fills `attribute` with the mix of two neighbouring keys of `keys`. */
function mix(attribute, keys, phase) {
  const size = attribute.array.length;
  const key = Math.min(Math.floor(phase), keys.length / size - 2);
  const fraction = phase - key;
  for (let i = 0; i < size; i++) {
    attribute.array[i] = (1 - fraction) * keys[key * size + i] + fraction * keys[(key + 1) * size + i];
  }
  attribute.needsUpdate = true;
}

/** Sets `local` to the matrix that lays a mesh of radius 1 along z from `start` to `end`. */
function stretch(start, end, radius) {
  span.subVectors(end, start);
  scale.set(radius, radius, Math.max(span.length(), 1e-3 * radius));
  return local.compose(start, turn.setFromUnitVectors(Z, span.normalize()), scale);
}

/** The most instances that a batch shows at once. */
function capacityOf({ starts, nodes, strands }) {
  if (strands) return mostStretches(strands);
  return starts ? starts.reduce((most, end, i) => Math.max(most, end - (starts[i - 1] ?? 0)), 1) : nodes.length;
}

export class Batch extends Group {
  constructor(data, shadow) {
    super();
    this.data = data;
    this.colors = linearColors(data.colors);
    const { vertices, normals, faces, closed } = data.mesh;
    const geometry = new BufferGeometry();
    geometry.setIndex(new BufferAttribute(faces, 1));
    geometry.setAttribute("position", new BufferAttribute(vertices.slice(), 3));
    if (normals) geometry.setAttribute("normal", new BufferAttribute(normals.slice(), 3));

    const look = {
      side: closed ? FrontSide : DoubleSide,
      opacity: data.opacity,
      // Transparent things are drawn last, which is also what stays on top needs.
      transparent: data.opacity < 1 || data.on_top,
      depthTest: !data.on_top,
      depthWrite: data.opacity === 1,
      polygonOffset: data.overlaid,
      polygonOffsetFactor: -1,
      polygonOffsetUnits: -4,
    };
    const material = data.lit
      ? new MeshPhongMaterial({ ...look, flatShading: !normals, specular: 0x222222, shininess: 40 })
      : new MeshBasicMaterial(look);

    const capacity = capacityOf(data);
    this.solid = new InstancedMesh(geometry, material, capacity);
    this.solid.instanceColor = new InstancedBufferAttribute(new Float32Array(3 * capacity), 3);
    this.solid.renderOrder = 2 * data.on_top + data.overlaid;
    this.add(this.solid);

    if (shadow && data.casts_shadow) {
      const color = new Color().setRGB(...shadow.color, SRGBColorSpace);
      const flat = new InstancedMesh(geometry, new MeshBasicMaterial({ color, side: DoubleSide }), capacity);
      flat.instanceMatrix = this.solid.instanceMatrix;
      flat.matrixAutoUpdate = false;
      flat.matrix.set(...shadow.projection);
      this.add(flat);
    }
    for (const mesh of this.children) mesh.frustumCulled = false;
  }

  /** Moves the instances to the nodes' `poses`; `frame` picks those of a batch that changes with time. */
  place(poses, frame) {
    const { nodes, matrices, starts, far_nodes, far_points } = this.data;
    const [first, end] = starts ? [starts[frame], starts[frame + 1]] : [0, nodes.length];
    for (let i = first; i < end; i++) {
      local.fromArray(matrices, 16 * i).transpose();
      const radius = local.elements[0];
      local.premultiply(poses[nodes[i]]);
      if (far_nodes) {
        far.fromArray(far_points, 3 * i).applyMatrix4(poses[far_nodes[i]]);
        stretch(near.setFromMatrixPosition(local), far, radius);
      }
      this.solid.setMatrixAt(i - first, local);
    }
    this.solid.instanceColor.array.set(this.colors.subarray(3 * first, 3 * end));
    this.show(end - first);
  }

  /** Lays the instances along `lines`, a list of points for each strand, coloured as at `frame`. */
  thread(lines, frame) {
    const { matrices, colors, strands } = this.data;
    const color = new Color();
    this.owners = [];
    lines.forEach((line, strand) => {
      const level = strands.levels?.[frame * lines.length + strand] ?? 0;
      const mixed = strands.full_color.map((full, k) => (1 - level) * colors[3 * strand + k] + level * full);
      color.setRGB(...mixed, SRGBColorSpace);
      for (let i = 1; i < line.length; i++) {
        this.solid.setMatrixAt(this.owners.length, stretch(line[i - 1], line[i], matrices[16 * strand]));
        this.solid.setColorAt(this.owners.length, color);
        this.owners.push(strand);
      }
    });
    this.show(this.owners.length);
  }

  /** The name of the strand or the body that an instance belongs to. */
  nameOf(instance, nodeNames) {
    const { strands, nodes } = this.data;
    return strands ? strands.names[this.owners[instance]] : nodeNames[nodes[instance]];
  }

  show(count) {
    this.solid.instanceColor.needsUpdate = true;
    this.solid.instanceMatrix.needsUpdate = true;
    this.solid.boundingSphere = null;
    for (const mesh of this.children) mesh.count = count;
  }

  /** Deforms the mesh; `phase` counts its keys. */
  morph(phase) {
    const { position, normal } = this.solid.geometry.attributes;
    mix(position, this.data.morph.vertices, phase);
    mix(normal, this.data.morph.normals, phase);
  }

  dispose() {
    this.solid.geometry.dispose();
    for (const mesh of this.children) {
      mesh.material.dispose();
      mesh.dispose();
    }
  }
}
