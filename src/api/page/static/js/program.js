// Making a program easy to read: line breaks for a query that has none, and light emphasis.

import { h } from "./dom.js";

const keywords = (words) => `\\b(?<keyword>${words.replaceAll(" ", "|")})\\b`;

const PATTERNS = {
  SQL: new RegExp(
    `(?<comment>--.*)|(?<string>'[^']*')|"[^"]*"|` +
      keywords(
        "select recursive from where group by order having limit as join left right full inner cross on using with union all " +
          "distinct and or not in is null case when then else end asc desc over partition qualify filter between like",
      ),
    "gi",
  ),
  Python: new RegExp(
    `(?<comment>#.*)|(?<string>'[^'\\n]*'|"[^"\\n]*")|` +
      keywords(
        "import from as def return for while in if elif else and or not is lambda with try except None True False",
      ),
    "g",
  ),
};

const SQL_PIECE =
  /--.*|'[^']*'|"[^"]*"|\((?:select|with)\b|[()]| (?=(?:select|from|where|group by|having|qualify|order by|union)\b)/gi;

/** Only spaces change, and only between the clauses of a query. Anything that this cannot follow is left alone. */
export function withLineBreaks(program, language) {
  if (language !== "SQL" || program.length < 60 || /[\n$\\`]|\/\*/.test(program)) return program;
  const inQuery = [true];
  return program.replace(SQL_PIECE, (piece) => {
    const endsQuery = piece === ")" && inQuery.pop();
    if (piece.startsWith("(")) inQuery.push(piece !== "(");
    const indent = `\n${"  ".repeat(Math.max(0, inQuery.length - 1))}`;
    if (endsQuery) return `${indent})`;
    if (piece === " ") return inQuery.at(-1) ? indent : piece;
    return /^\(\w/.test(piece) ? `(${indent}${piece.slice(1)}` : piece;
  });
}

export function highlight(program, language) {
  const pieces = [];
  let end = 0;
  for (const found of language ? program.matchAll(PATTERNS[language]) : []) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    pieces.push(program.slice(end, found.index), kind ? h(`span.${kind}`, found[0]) : found[0]);
    end = found.index + found[0].length;
  }
  return [...pieces, program.slice(end)];
}
