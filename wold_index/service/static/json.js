// JSON that keeps whole numbers beyond 2^53, such as 64-bit keys, to the last digit.

export function parse(text) {
  return JSON.parse(text, (_, value, context) =>
    Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context?.source)
      ? JSON.rawJSON(context.source)
      : value,
  );
}

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const isObject = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);
