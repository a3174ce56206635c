// Building the page. Strings only ever become text nodes, so ids and metadata cannot be markup.

export const byId = (id) => document.getElementById(id);

/** make("p.faint", {title: "…"}, "text", child) */
export function make(description, properties = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

/** Lay `element` over the `box` of a picture of that size. */
export function place(element, [x, y, width, height], [across, down]) {
  Object.assign(element.style, {
    left: `${(100 * x) / across}%`,
    top: `${(100 * y) / down}%`,
    width: `${(100 * width) / across}%`,
    height: `${(100 * height) / down}%`,
  });
}

/** Give a frame its picture's shape. The style sheet then fits it to the room there is. */
export function shape(frame, [width, height]) {
  frame.style.setProperty("--aspect", width / height);
}

export async function showBlob(image, blob) {
  const url = (image.src = URL.createObjectURL(blob));
  await image.decode().catch(() => {}); // it fails when a newer picture takes the place
  URL.revokeObjectURL(url);
}

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const rounded = (number) => number.toFixed(number < 10 ? 3 : 1);

/** Returns a function that aborts the work it began last, and gives a signal for the next. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
