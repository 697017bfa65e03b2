// Numbers as a reader wants them: rounded, and with their units.

import { h } from "./dom.js";
import { asText } from "./json.js";

const MONEY = /^\w{0,2}\p{Sc}$/u;

/** A request that speaks of precision gets its figures as they were computed. */
export const wantsExact = (request) => /\b(decimals?|places|digits|precision|exact(ly)?|round(ed)?)\b/i.test(request);

/** Two decimals, or three significant digits below 1. Money with any decimals has at least two. */
export function rounded(value, unit = "") {
  const text = asText(value);
  if (typeof value !== "number" || Number.isInteger(value)) return text;
  if (Math.abs(value) < 1e-6) return String(Number(value.toPrecision(3)));
  const places = Math.abs(value) < 1 ? 2 - Math.floor(Math.log10(Math.abs(value))) : 2;
  const digits = { maximumFractionDigits: places, minimumFractionDigits: MONEY.test(unit) ? 2 : 0, useGrouping: false };
  return value.toLocaleString("en", digits);
}

export function figureView(value, { unit = "", exact }) {
  const text = exact ? asText(value) : rounded(value, unit);
  const [, sign, digits] = /^(-?)(.*)$/.exec(text);
  const after = unit === "%" ? unit : unit && h("span.unit", ` ${unit}`);
  return h(
    "div.amount",
    h(
      "p.figure",
      sign,
      MONEY.test(unit) ? [unit, digits.replace(/(?<!\.\d*)\B(?=(\d{3})+\b)/g, ",")] : [grouped(digits), after],
    ),
    typeof value === "number" && Number(text) !== value && h("p.exact.quiet", "exactly ", h("span", asText(value))),
  );
}

/** Thousands are set apart by space alone, so a copied figure is a number and a postcode gains no comma. */
function grouped(text) {
  const found = /^(\d{5,})(\.\d+)?$/.exec(text);
  return found ? [found[1].split(/(?<=\d)(?=(?:\d{3})+$)/).map((digits) => h("span.digits", digits)), found[2]] : text;
}
