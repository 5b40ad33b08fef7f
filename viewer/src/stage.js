// The 3-D picture: camera, lights and batches.
import {
  AmbientLight,
  DirectionalLight,
  Matrix4,
  PerspectiveCamera,
  Raycaster,
  Scene,
  Vector2,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { Batch } from "./batch.js";
import { readPose } from "./decode.js";
import { locate, poseRig } from "./rig.js";
import { posedLines, recordedLines } from "./strands.js";

export class Stage {
  constructor(element, scene) {
    this.element = element;
    this.scene = scene;
    this.poses = scene.names.map(() => new Matrix4());
    this.batches = scene.batches.map((data) => new Batch(data, scene.shadow));
    this.following = scene.camera.follow;
    this.frame = 0;
    this.renderer = null;
    this.pending = 0;

    this.camera = new PerspectiveCamera(scene.camera.field_of_view);
    this.camera.up.fromArray(scene.camera.up);
    // The lamp rides on the camera, so that no side of the scene is dark.
    const lamp = new DirectionalLight(0xffffff, Math.PI * scene.light.direct);
    lamp.position.fromArray(scene.light.direction);
    this.camera.add(lamp, lamp.target);
    this.world = new Scene().add(this.camera, new AmbientLight(0xffffff, Math.PI * scene.light.ambient));
    for (const batch of this.batches) this.world.add(batch);

    this.orbit = new OrbitControls(this.camera, element);
    this.orbit.zoomToCursor = true;
    this.orbit.addEventListener("change", () => this.redraw());
    this.orbit.addEventListener("start", () => (this.handled = true));
    this.layers = {};
    this.showLayers(scene.layers);
  }

  /** Takes a WebGL context. Browsers allow only a few, so a view holds one only while it is on screen. */
  wake() {
    if (this.renderer) return;
    this.renderer = new WebGLRenderer({ antialias: true, alpha: true });
    this.element.prepend(this.renderer.domElement);
    this.resize();
  }

  sleep() {
    if (!this.renderer) return;
    for (const batch of this.batches) batch.dispose();
    this.renderer.dispose();
    this.renderer.forceContextLoss();
    this.renderer.domElement.remove();
    this.renderer = null;
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.renderer || !width || !height) return;
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(width, height, false);
    this.camera.aspect = width / height;
    if (!this.handled) this.resetCamera();
    this.draw();
  }

  /** Takes in the bodies if they are followed, and else the whole motion, from the unit vector `back`. */
  aim(back) {
    const { following, staying, field_of_view } = this.scene.camera;
    const { targets, half_size } = this.following ? following : staying;
    const [across, along] = half_size;
    const distance = Math.max(along, across / this.camera.aspect) / Math.tan((field_of_view * Math.PI) / 360);
    this.orbit.target.fromArray(targets, 3 * this.frame);
    this.camera.position.copy(back).multiplyScalar(distance).add(this.orbit.target);
    this.orbit.update();
    this.redraw();
  }

  resetCamera() {
    this.aim(new Vector3().fromArray(this.scene.camera.back));
    this.handled = false;
  }

  /** A camera that stops following stays where it is, and one that starts goes to the bodies. */
  setFollowing(following) {
    this.following = following;
    if (following) this.aim(this.camera.position.clone().sub(this.orbit.target).normalize());
  }

  showLayers(changes) {
    const layers = Object.assign(this.layers, changes);
    for (const batch of this.batches) batch.visible = layers[batch.data.layer] && (!batch.data.overlaid || layers.overlay);
    this.redraw();
  }

  /** Shows a recorded frame. */
  setFrame(frame) {
    const { targets } = this.scene.camera.following;
    if (this.following) {
      const shift = new Vector3().fromArray(targets, 3 * frame).sub(new Vector3().fromArray(targets, 3 * this.frame));
      this.camera.position.add(shift);
      this.orbit.target.add(shift);
    }
    this.frame = frame;
    this.poses.forEach((pose, node) => readPose(this.scene.poses, frame * this.poses.length + node, pose));
    this.place(
      (morph) => morph.phases[frame],
      (strands) => recordedLines(strands, frame),
    );
  }

  /** Shows the pose that the sliders' `values` give, and sets the values of coupled sliders. */
  setSliders(values) {
    const { rig } = this.scene;
    poseRig(rig, values, this.poses);
    const phaseOf = ({ slider, keys }) => {
      const [key, fraction] = locate(rig.sliders[slider], values[slider], keys);
      return key + fraction;
    };
    // Where the sliders start, the strands are known exactly.
    const isAtStart = rig.sliders.every(({ value }, k) => Math.abs(values[k] - value) < 1e-4);
    this.place(phaseOf, (strands) =>
      isAtStart ? recordedLines(strands, 0) : posedLines(strands, rig.sliders, values, this.poses),
    );
  }

  place(phaseOf, linesOf) {
    for (const batch of this.batches) {
      const { strands, morph } = batch.data;
      if (strands) batch.thread(linesOf(strands), this.frame);
      else batch.place(this.poses, this.frame);
      if (morph) batch.morph(phaseOf(morph));
    }
    this.redraw();
  }

  /** The name of the body or muscle under a pointer event, or "". */
  nameAt({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const ray = new Raycaster();
    ray.setFromCamera(new Vector2((2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height), this.camera);
    const solids = this.batches.filter((batch) => batch.visible && !batch.data.starts).map((batch) => batch.solid);
    const [hit] = ray.intersectObjects(solids, false);
    return hit ? hit.object.parent.nameOf(hit.instanceId, this.scene.names) : "";
  }

  /** Asks for one drawing at the next screen refresh; a still scene costs nothing. */
  redraw() {
    this.pending ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.pending);
    this.pending = 0;
    if (!this.renderer) return;
    const distance = this.camera.position.distanceTo(this.orbit.target);
    this.camera.near = distance / 20;
    this.camera.far = 20 * (distance + Math.hypot(...this.scene.camera.staying.half_size));
    this.camera.updateProjectionMatrix();
    this.renderer.render(this.world, this.camera);
  }

  dispose() {
    this.sleep();
    this.orbit.dispose();
  }
}
