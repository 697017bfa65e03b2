// The files as the server reads them, before any question: their tables, and a form to correct a misread.

import { disclosure, field, h, select } from "./dom.js";
import { action } from "./notices.js";
import { noteView } from "./sources.js";
import { tableView } from "./table.js";
import { clip, count, listed } from "./words.js";

const MOST_TABLES = 40;
const MOST_OPEN = 2;

const KINDS = { number: "Numbers", date: "Dates", boolean: "Yes or no", text: "Text", nested: "Lists or records" };

/** `reading` has the options by file, and `correct(paths, options)` changes them. `paths` are all the files. */
export function inspectionView({ tables, documents, pictures, problems }, { paths, reading, correct }) {
  // A member of an archive is read with the archive's options.
  const fileOf = (source) =>
    paths.find((path) => source === path) ?? paths.find((path) => source.startsWith(`${path}/`));
  const form = (sources) => {
    const files = [...new Set(sources.map(fileOf).filter(Boolean))];
    return files.length > 0 && readingForm(files, reading[files[0]] ?? {}, correct);
  };
  const other = (source, what) => h("p.seen", h("strong", source), h("span.quiet", what));
  const members = new Set(tables.flatMap((table) => table.members));
  const table = (each, place) => {
    const parts = each.members.length ? tables.filter(({ name }) => each.members.includes(name)) : [each];
    const name = each.members.length ? `${count(parts.length, "file")} together` : each.source;
    const isShared = each.members.length || tables.some((one) => one !== each && one.source === each.source);
    const size = `${isShared ? `${each.name}: ` : ""}${count(each.rows, "row")}, ${count(each.columns.length, "column")}`;
    const details = disclosure(".seen", [h("strong", name), h("span.quiet", size)], () => [
      tableDetails(each),
      form(parts.map(({ source }) => source)),
    ]);
    details.open = !members.has(each.name) && (place < MOST_OPEN || Object.hasOwn(reading, fileOf(parts[0].source)));
    return details;
  };
  const ordered = tables.toSorted((a, b) => members.has(a.name) - members.has(b.name));
  return [
    problems.map(({ source, cause }) => [
      h("p.warning", h("strong", "Not read "), `${source}: ${cause}`),
      form([source]),
    ]),
    ordered.slice(0, MOST_TABLES).map(table),
    tables.length > MOST_TABLES && h("p.quiet", `And ${count(tables.length - MOST_TABLES, "other table")}.`),
    documents.map(({ source, characters }) => other(source, `a document of ${count(characters, "character")}`)),
    pictures.map((source) => other(source, "a picture")),
  ];
}

function tableDetails({ name, rows, columns, first_rows, notes, facts }) {
  const names = columns.map((column) => column.name);
  return [
    h(
      "dl.parts",
      columns.slice(0, 60).map((column) => [h("dt", column.name), h("dd", inWords(column))]),
    ),
    first_rows.length > 0 && tableView({ columns: names, rows: first_rows.slice(0, 5), total_rows: rows }, name),
    h(
      "ul.cleaning",
      notes.map(noteView),
      facts.map((text) => noteView({ level: "fact", text })),
    ),
  ];
}

function inWords({ kind, unit, min, max, distinct, values, nulls }) {
  const examples = values.map(([value]) => clip(value, 30));
  const [few, range] = [
    distinct <= 4 && examples.length === distinct,
    min === max ? `all ${min}` : `from ${min} to ${max}`,
  ];
  const extent =
    kind === "text" && examples.length
      ? few
        ? `: ${listed(examples, 4)}`
        : `, ${count(distinct, "different value")}, such as ${listed(examples.slice(0, 2))}`
      : ["number", "date"].includes(kind) && min !== null && `, ${range}`;
  return [
    KINDS[kind],
    unit && ` in ${unit}`,
    extent,
    nulls > 0 && h("span.gaps", ` ${nulls.toLocaleString("en")} empty`),
  ];
}

function readingForm(paths, options, correct) {
  const input = (name, attributes) => h("input", { value: options[name], placeholder: "Automatic", ...attributes });
  const choice = (name, choices) => select({ "": "Automatic", ...choices }, options[name]);
  const controls = {
    header_row: field("Header row", input("header_row", { type: "number", min: 0, title: "0 if there is none" })),
    range: field("Range", input("range", { placeholder: "Such as B3:F40" })),
    dates: field("Date order", choice("dates", { "day-first": "Day first", "month-first": "Month first" })),
    decimal: field("Decimal mark", choice("decimal", { ".": "Point: 1.5", ",": "Comma: 1,5" })),
    ...(/\.(xls\w?|ods)$/i.test(paths[0]) && {
      sheet: field("Only this sheet", input("sheet", { placeholder: "All" })),
    }),
  };
  const apply = action("", "Read again", () => {
    const given = Object.entries(controls).filter(([, { control }]) => control.value.trim());
    const value = ({ type, value: text }) => (type === "number" ? Number(text) : text.trim());
    return correct(paths, Object.fromEntries(given.map(([name, { control }]) => [name, value(control)])));
  });
  const onkeydown = ({ key, target }) => key === "Enter" && target.matches("input") && apply.click();
  const isCorrected = Object.keys(options).length > 0;
  return h(
    "details.reading-options",
    { open: isCorrected },
    h("summary", isCorrected ? "Read with your corrections" : "Misread? Correct it"),
    h(
      "div.fields",
      { onkeydown, role: "group", "aria-label": `How to read ${listed(paths)}` },
      Object.values(controls),
      apply,
    ),
  );
}
