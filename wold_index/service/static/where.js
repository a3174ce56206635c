// The filter: conditions picked from the index's columns, or written as JSON.

import { byId, make } from "./dom.js";
import { asText, isObject, parse } from "./json.js";
import { change, state } from "./state.js";

const SIGNS = { eq: "=", ne: "≠", lt: "<", le: "≤", gt: ">", ge: "≥", in: "in" };
const EXAMPLES = { boolean: "true", date: "2024-05-31", time: "2024-05-31T12:00", number: "0.5", integer: "0" };
const [column, operator, value, text, problem] = ["column", "operator", "value", "json", "problem"].map(
  (part) => byId(`where-${part}`),
);

column.addEventListener("change", showExample);

byId("where-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const added = [column.value, operator.value, typed(value.value)];
  value.value = "";
  apply([...conditionsOf(currentWhere()), added]);
});

byId("where-json-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const where = text.value.trim() || undefined;
  if (where && !objectIn(where)) problem.textContent = 'This is not a JSON object, such as {"colour": "red"}.';
  else change({ where, offset: undefined });
});

export const currentWhere = () => objectIn(state().where);
export const clearWhere = () => apply([]);

export function showWhere(columns) {
  const chosen = column.value;
  column.replaceChildren(
    ...Object.entries(columns).map(([name, kind]) => {
      const option = new Option(name, name, false, name === chosen);
      option.dataset.kind = kind.replace("list of ", "");
      return option;
    }),
  );
  showExample();
  const conditions = conditionsOf(currentWhere());
  byId("where-list").replaceChildren(...conditions.map((condition) => chip(condition, conditions)));
  text.value = state().where ?? "";
  problem.textContent = "";
}

const kind = () => column.selectedOptions[0].dataset.kind;

function showExample() {
  value.placeholder = EXAMPLES[kind()] ?? "value";
}

/** Text stays text in a text column, even if it looks like a number. */
function typed(written) {
  if (!["integer", "number", "boolean"].includes(kind())) return written;
  try {
    return parse(written.toLowerCase());
  } catch {
    return written.trim() && Number.isFinite(Number(written)) ? Number(written) : written;
  }
}

function objectIn(written) {
  try {
    const where = parse(written);
    return isObject(where) ? where : undefined;
  } catch {
    return undefined;
  }
}

function conditionsOf(where = {}) {
  return Object.entries(where).flatMap(([name, tests]) =>
    Object.entries(isObject(tests) ? tests : { eq: tests }).map((test) => [name, ...test]),
  );
}

function apply(conditions) {
  const where = Object.create(null); // a column may be called __proto__
  for (const [name, test, operand] of conditions) (where[name] ??= {})[test] = operand;
  change({ where: conditions.length ? JSON.stringify(where) : undefined, offset: undefined });
}

function chip(condition, all) {
  const [name, test, operand] = condition;
  const label = `${name} ${SIGNS[test] ?? test} ${asText(operand)}`;
  const remove = () => {
    byId("results").focus({ preventScroll: true });
    apply(all.filter((other) => other !== condition));
  };
  const button = make("button", { type: "button", ariaLabel: `Remove ${label}`, onclick: remove }, "✕");
  return make("li", {}, make("span", { title: label }, label), button);
}
