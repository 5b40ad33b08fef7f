// Play, scrub and speed for a recorded motion.
import { element } from "./element.js";

const SPEEDS = [0.02, 0.1, 0.25, 0.5, 1, 2, 5, 10];

/** The last frame recorded at or before `time`. */
function frameAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

export class Player {
  constructor(stage, { times, speed }) {
    this.stage = stage;
    this.times = times;
    this.playing = false;
    this.request = 0;
    this.decimals = Math.min(Math.max(Math.ceil(-Math.log10(times[1] - times[0]) - 1e-6), 2), 9);

    this.button = element("button", { className: "play", onclick: () => this.setPlaying(!this.playing) });
    this.scrubber = element("input", { type: "range", ariaLabel: "Time", max: times.length - 1, value: 0 });
    this.scrubber.oninput = () => {
      this.setPlaying(false);
      this.seek(times[this.scrubber.valueAsNumber]);
    };
    this.clock = element("span", { className: "clock" });
    const speeds = [...new Set([...SPEEDS, speed])].sort((a, b) => a - b);
    const options = speeds.map((value) => element("option", { value, selected: value === speed }, `${value}×`));
    this.speed = element("select", { ariaLabel: "Speed", title: "Speed" }, ...options);
    this.element = element("div", { className: "player" }, this.button, this.scrubber, this.clock, this.speed);
    this.seek(times[0]);
    this.setPlaying(false);
  }

  seek(time) {
    this.time = time;
    const frame = frameAt(this.times, time);
    if (frame === this.frame) return;
    this.frame = frame;
    this.scrubber.value = frame;
    this.clock.textContent = `${this.times[frame].toFixed(this.decimals)} s`;
    this.stage.setFrame(frame);
  }

  setPlaying(playing) {
    this.playing = playing;
    this.button.ariaLabel = this.button.title = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.request);
    let before;
    const tick = (now) => {
      const time = this.time + ((now - (before ?? now)) / 1000) * Number(this.speed.value);
      before = now;
      const last = this.times.at(-1);
      // The last frame is shown before the motion starts again.
      this.seek(this.time >= last ? this.times[0] : Math.min(time, last));
      if (this.stage.pending) this.stage.draw();
      this.request = requestAnimationFrame(tick);
    };
    if (playing) this.request = requestAnimationFrame(tick);
  }
}
