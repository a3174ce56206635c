// Mark a box on a picture, by dragging or with the arrow keys. Boxes are in the picture's pixels.

import { place } from "./dom.js";

const LEAST_SIDE = 32; // the smallest region that the index describes
const LEAST_DRAG = 4; // screen pixels: less is a click
const PAUSE_MS = 300; // after the last key, before searching
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class BoxPicker {
  #frame;
  #outline;
  #onPick;
  #size;
  #box;
  #timer;

  constructor(frame, outline, onPick) {
    [this.#frame, this.#outline, this.#onPick] = [frame, outline, onPick];
    frame.addEventListener("pointerdown", (event) => this.#size && !event.button && this.#drag(event));
    frame.addEventListener("keydown", (event) => this.#size && this.#press(event));
  }

  /** `size` is the picture's, or undefined if it takes no box. */
  show(size, box) {
    clearTimeout(this.#timer);
    this.#size = size;
    this.#frame.classList.toggle("markable", Boolean(size));
    this.#frame.tabIndex = size ? 0 : -1;
    this.#frame.role = size ? "application" : null;
    this.#frame.ariaLabel = size ? "The query. Arrow keys move a box, Shift resizes it, Escape removes it." : null;
    this.#draw(box);
  }

  #draw(box) {
    this.#box = box;
    this.#outline.hidden = !box;
    if (box) place(this.#outline, box, this.#size);
  }

  #drag(down) {
    const [frame, before, start] = [this.#frame, this.#box, this.#pointOf(down)];
    const inside = before && [0, 1].every((i) => start[i] >= before[i] && start[i] <= before[i] + before[i + 2]);
    const moves = inside && before[2] * before[3] < 0.8 * this.#size[0] * this.#size[1];
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (event) => {
      if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < LEAST_DRAG) return;
      const [x, y] = this.#pointOf(event);
      const [dx, dy] = [x - start[0], y - start[1]];
      const moved = () => [before[0] + dx, before[1] + dy, before[2], before[3]];
      const drawn = [Math.min(x, start[0]), Math.min(y, start[1]), Math.abs(dx), Math.abs(dy)];
      this.#draw(this.#fitted(moves ? moved() : drawn));
    };
    frame.onlostpointercapture = () => {
      frame.onpointermove = frame.onlostpointercapture = null;
      if (this.#box !== before) this.#onPick(this.#box);
    };
  }

  #press(event) {
    if (event.key === "Escape" && this.#box) return this.#onPick(undefined);
    if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [width, height] = this.#size;
    const box = this.#box ? [...this.#box] : [width / 4, height / 4, width / 2, height / 2];
    if (this.#box) ARROWS[event.key].forEach((step, i) => (box[i + 2 * event.shiftKey] += (step * this.#size[i]) / 32));
    this.#draw(this.#fitted(box));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#onPick(this.#box), PAUSE_MS);
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share, i) => clamp(share, 0, 1) * this.#size[i]);
  }

  #fitted(box) {
    const sides = [0, 1].map((i) => clamp(Math.round(box[i + 2]), LEAST_SIDE, this.#size[i]));
    return [...sides.map((side, i) => clamp(Math.round(box[i]), 0, this.#size[i] - side)), ...sides];
  }
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
