// Light emphasis for a program: its keywords, texts and comments.

import { h } from "./dom.js";

const keywords = (words) => `\\b(?<keyword>${words.replaceAll(" ", "|")})\\b`;

const PATTERNS = {
  SQL: new RegExp(
    `(?<comment>--.*)|(?<string>'[^']*')|"[^"]*"|` +
      keywords(
        "select from where group by order having limit as join left right full inner cross on using with union all " +
          "distinct and or not in is null case when then else end asc desc over partition qualify filter between like",
      ),
    "gi",
  ),
  Python: new RegExp(
    `(?<comment>#.*)|(?<string>'[^'\\n]*'|"[^"\\n]*")|` +
      keywords("import from as def return for while in if elif else and or not is lambda with try except None True False"),
    "g",
  ),
};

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
