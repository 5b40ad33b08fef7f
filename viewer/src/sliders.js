// A slider for each coordinate.
import { element } from "./element.js";
import { drag } from "./loops.js";

/** A loop counts as closed within this share of the picture's size, which is what the tables are good to. */
const CLOSED = 1e-3;

function format(value, { unit, low, high }) {
  if (unit === "rad") return `${((value * 180) / Math.PI).toFixed(1)}°`;
  if (unit === "m" && high - low < 0.2) return `${(1000 * value).toFixed(1)} mm`;
  return `${value.toFixed(3)} ${unit}`;
}

/** `warn` takes a line of text to show, or "". */
export function sliderPanel(stage, { rig, camera }, warn) {
  const { sliders, followers, yielding } = rig;
  const values = sliders.map((slider) => slider.value);
  const leaders = new Map(followers.map(({ slider, leader }) => [slider, sliders[leader].name]));

  const rows = sliders.map(({ name, low, high, locked }, index) => {
    const disabled = locked || leaders.has(index);
    const input = element("input", { type: "range", ariaLabel: name, min: low, max: high, step: "any", disabled });
    input.oninput = () => {
      const gap = drag(rig, values, stage.poses, index, input.valueAsNumber);
      const isOpen = gap > CLOSED * 2 * Math.max(...camera.staying.half_size);
      warn(isOpen ? `A loop cannot close here: it is open by ${(1000 * gap).toFixed(1)} mm.` : "");
      update([index, ...leaders.keys(), ...yielding]);
    };
    const reading = element("span", { className: "reading" });
    const mark = leaders.has(index) ? "coupled" : locked ? "locked" : "";
    const title = leaders.has(index) ? `${name} follows ${leaders.get(index)}` : name;
    const texts = [element("span", { className: "name" }, name), element("span", { className: "mark" }, mark), reading];
    return { input, reading, label: element("label", { title }, ...texts, input) };
  });

  function update(changed) {
    stage.setSliders(values);
    for (const index of changed) {
      rows[index].input.value = values[index];
      rows[index].reading.textContent = format(values[index], sliders[index]);
    }
  }

  function reset() {
    sliders.forEach((slider, index) => (values[index] = slider.value));
    warn("");
    update(values.keys());
  }

  reset();
  const panel = element("div", { className: "sliders" }, element("button", { onclick: reset }, "Reset pose"));
  rows.forEach((row, index) => sliders[index].hidden || panel.append(row.label));
  return panel;
}
