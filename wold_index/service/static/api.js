// The server's routes. A query is {id}, or {file, box}.

import { asText, parse } from "./json.js";
import { askForToken, authorization } from "./token.js";

export const info = (signal) => json(get("info", {}, signal));
export const items = (values, signal) => json(get("items", values, signal));
export const thumbnail = (id, size, signal) => picture(get("items/thumbnail", { id, size }, signal));
export const source = (source, size, signal) => picture(get("items/source", { source, size }, signal));
export const preview = (file, size, signal) => picture(post("search/preview", { file, size }, signal));

export async function search(query, options, signal) {
  const path = query.file ? "search" : "search/id";
  return (await json(post(path, { ...query, ...options }, signal))).hits;
}

export function why(query, { id, angle, scale }, signal) {
  return json(post("search/why", { ...query, hit: id, angle, scale }, signal));
}

export async function map(query, options, signal) {
  const response = await post("search/map", { ...query, ...options }, signal);
  return {
    blob: await response.blob(),
    distances: listIn(response, "X-Distances").map(Number),
    colours: listIn(response, "X-Colours"),
  };
}

const given = (values) =>
  Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, asText(value)]);

const get = (path, values, signal) => send(`${path}?${new URLSearchParams(given(values))}`, { signal });

// A form would rewrite the line ends in an id, so a file is the whole body.
function post(path, { file, ...values }, signal) {
  const type = file ? "application/octet-stream" : "application/json";
  const request = { method: "POST", body: file ?? JSON.stringify(values), signal };
  const url = file ? `${path}?${new URLSearchParams(given(values))}` : path;
  return send(url, request, { "Content-Type": type });
}

async function send(url, request, headers = {}) {
  const response = await fetch(url, { ...request, headers: { ...headers, ...authorization() } }).catch(
    (error) => Promise.reject(request.signal?.aborted ? error : new Error("The server cannot be reached.")),
  );
  if (response.ok) return response;
  if (response.status === 401 && (await askForToken())) return send(url, request, headers);
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.detail ?? `The server answered ${response.status}.`, { cause: failure.error });
}

const json = async (pending) => parse(await (await pending).text());
const listIn = (response, header) => response.headers.get(header).split(",");

async function picture(pending) {
  const response = await pending;
  return { blob: await response.blob(), size: listIn(response, "X-Original-Size").map(Number) };
}
