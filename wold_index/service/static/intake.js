// The ways in which an image arrives: chosen, dropped anywhere, or pasted.

import { byId } from "./dom.js";

export function onImage(take) {
  const input = byId("file");
  const takeFirst = (files) => files.length && take(files[0]);
  const highlight = (on) => document.body.classList.toggle("dropping", on);

  byId("choose").onclick = byId("query-empty").onclick = () => input.click();
  input.addEventListener("change", () => {
    takeFirst(input.files);
    input.value = "";
  });
  addEventListener("paste", (event) => takeFirst(event.clipboardData.files));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    if (event.dataTransfer.files.length) event.preventDefault();
    takeFirst(event.dataTransfer.files);
  });
}
