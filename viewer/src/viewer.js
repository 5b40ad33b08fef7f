// Lays out one view and ties its parts together.
import { element } from "./element.js";
import { Player } from "./player.js";
import { sliderPanel } from "./sliders.js";
import { Stage } from "./stage.js";
import style from "./style.css";

function checkbox(text, checked, onchange) {
  const input = element("input", { type: "checkbox", checked, onchange: () => onchange(input.checked) });
  return element("label", {}, input, text);
}

function toolbar(stage, scene) {
  const boxes = Object.entries(scene.layers).map(([layer, visible]) =>
    checkbox(layer, visible, (checked) => stage.showLayers({ [layer]: checked })),
  );
  if (scene.times) boxes.push(checkbox("follow", stage.following, (checked) => stage.setFollowing(checked)));
  const title = "Drag to orbit, right-drag to pan, scroll to zoom, click a body for its name";
  const reset = element("button", { title, onclick: () => stage.resetCamera() }, "Reset view");
  return element("div", { className: "toolbar" }, ...boxes, reset);
}

/**
 * Shows `scene` inside `parent`, and returns the function that takes it away again. `place` is "window" for a page of
 * its own, "frame" for one that lies over its still picture in a notebook, or "widget".
 */
export function mount(parent, scene, place) {
  const warning = element("div", { className: "warning" });
  const picked = element("div", { className: "picked" });
  const caption = element("div", { className: "caption" }, element("b", {}, scene.title), picked, warning);
  const notes = element("div", { className: "notes" }, ...scene.notes.map((note) => element("div", {}, note)));
  const picture = element("div", { className: "picture", tabIndex: 0 }, caption, notes);
  const middle = element("div", { className: "middle" }, picture);
  const frame = element("div", { className: "viewer" }, middle);

  // A shadow root keeps the notebook's styles and ours apart.
  const host = element("div");
  host.style.height = place === "widget" ? `${scene.height}px` : "100%";
  // Until there is something to see, the still picture shows through.
  const uncover = (uncovered) => (host.style.opacity = uncovered && place === "frame" ? 0 : 1);
  uncover(true);
  host.dataset.lmSuppressShortcuts = "true";
  host.attachShadow({ mode: "open" }).append(element("style", {}, style), frame);
  parent.append(host);

  const stage = new Stage(picture, scene);
  const player = scene.times && new Player(stage, scene);
  if (player) frame.append(player.element);
  else if (scene.rig?.sliders.length) middle.append(sliderPanel(stage, scene, (text) => (warning.textContent = text)));
  else stage.setFrame(0);
  frame.append(toolbar(stage, scene));

  let pressed;
  picture.onpointerdown = (event) => {
    pressed = event;
    picture.focus({ preventScroll: true });
  };
  picture.onclick = (event) => {
    const dragged = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 3;
    if (!dragged) picked.textContent = stage.nameAt(event);
  };
  (place === "widget" ? frame : document).onkeydown = (event) => {
    // Space has a meaning of its own on these.
    const isTaken = event.composedPath()[0].matches("button, select, [type=checkbox]");
    if (event.key !== " " || !player || isTaken) return;
    event.preventDefault();
    player.setPlaying(!player.playing);
  };
  // Right-dragging pans, so the notebook's own menu must stay shut.
  picture.oncontextmenu = (event) => event.stopPropagation();
  if (place !== "window") {
    // The wheel scrolls the notebook until the picture is clicked.
    stage.orbit.enableZoom = false;
    picture.onfocus = () => (stage.orbit.enableZoom = true);
    picture.onblur = () => (stage.orbit.enableZoom = false);
  }

  const sizes = new ResizeObserver(() => stage.resize());
  const sight = new IntersectionObserver((entries) => {
    if (!entries.at(-1).isIntersecting) {
      player?.setPlaying(false);
      stage.sleep();
      uncover(true);
      return;
    }
    try {
      stage.wake();
      uncover(false);
    } catch (error) {
      warning.textContent = `This browser cannot draw in 3-D (${error.message}) Save the view as .png or .gif instead.`;
    }
  });
  sizes.observe(picture);
  sight.observe(picture);

  return () => {
    sizes.disconnect();
    sight.disconnect();
    player?.setPlaying(false);
    stage.dispose();
    host.remove();
  };
}
