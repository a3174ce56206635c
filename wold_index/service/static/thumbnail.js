// An item's picture. It is fetched, not linked, since an <img> cannot send the token.

import * as api from "./api.js";
import { make, showBlob } from "./dom.js";

const SIDE = 320;
const waiting = new Map();
const observer = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && waiting.get(entry.target)?.()),
  { rootMargin: "400px" },
);

/** A square that fills in when it comes near the screen, unless `signal` has aborted by then. */
export function thumbnail(id, signal) {
  const square = make("span.thumb.waiting");
  const forget = () => {
    observer.unobserve(square);
    waiting.delete(square);
  };
  waiting.set(square, () => {
    forget();
    fill(square, id, signal);
  });
  signal.addEventListener("abort", forget);
  observer.observe(square);
  return square;
}

export const noPicture = (reason = "") => make("span.absent", { title: reason }, "no picture");

async function fill(square, id, signal) {
  try {
    const image = make("img", { alt: "", draggable: false });
    await showBlob(image, (await api.thumbnail(id, SIDE, signal)).blob);
    square.append(image);
  } catch (error) {
    if (signal.aborted) return;
    square.append(noPicture(error.message));
  }
  square.classList.remove("waiting");
}
