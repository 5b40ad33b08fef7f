// A slider for each coordinate.
import { element } from "./element.js";

function format(value, { unit, low, high }) {
  if (unit === "rad") return `${((value * 180) / Math.PI).toFixed(1)}°`;
  if (unit === "m" && high - low < 0.2) return `${(1000 * value).toFixed(1)} mm`;
  return `${value.toFixed(3)} ${unit}`;
}

export function sliderPanel(stage, { sliders, followers }) {
  const values = sliders.map((slider) => slider.value);
  const leaders = new Map(followers.map(({ slider, leader }) => [slider, sliders[leader].name]));

  const rows = sliders.map(({ name, low, high }, index) => {
    const disabled = leaders.has(index);
    const input = element("input", { type: "range", ariaLabel: name, min: low, max: high, step: "any", disabled });
    input.oninput = () => {
      values[index] = input.valueAsNumber;
      update([index, ...leaders.keys()]);
    };
    const reading = element("span", { className: "reading" });
    const title = disabled ? `${name} follows ${leaders.get(index)}` : name;
    const label = element("label", { title }, element("span", { className: "name" }, name), reading, input);
    return { input, reading, label };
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
    update(values.keys());
  }

  reset();
  const panel = element("div", { className: "sliders" }, element("button", { onclick: reset }, "Reset pose"));
  for (const row of rows) panel.append(row.label);
  return panel;
}
