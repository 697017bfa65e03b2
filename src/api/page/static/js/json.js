// JSON in which an integer too long for a JavaScript number keeps every digit.

export function parseJson(text) {
  return JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value,
  );
}

export const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));

export const isNested = (value) => typeof value === "object" && value !== null && !isNumber(value);

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
