#let report = json("report.json")
#let (accent, quiet, rule) = (rgb("#17507a"), rgb("#5b636e"), 0.4pt + rgb("#d0d4d9"))
#let margin = (x: 2.1cm, y: 1.9cm)

#set document(title: report.title)
#set page(paper: "a4", margin: margin, footer: context if counter(page).final() != (1,) {
  set text(8.5pt, quiet)
  h(1fr) + counter(page).display("1 / 1", both: true)
})
#set text(10.5pt, rgb("#1b2129"), font: ("Libertinus Serif", "Noto Serif", "Noto Serif CJK SC"), number-type: "lining")
#set par(leading: 0.58em, spacing: 0.85em)
#show heading: set block(above: 1.25em, below: 0.65em)
#show heading.where(level: 1): set text(13pt, accent)
#show heading.where(level: 2): set text(11pt)
#show raw: set text(7.5pt)

#let small(body) = text(8.5pt, quiet, body)
#let cited(body, number) = if number == none or report.one_page { body } else {
  link(label("program-" + str(number)), text(accent, body))
}
#let line-of(part) = for span in part.spans {
  let body = cited(span.text, span.program)
  if span.italic { body = emph(body) }
  if span.bold { strong(body) } else { body }
}
#let item(marker, body, level: 1) = block(spacing: 0.65em, pad(left: level * 1em - 0.7em, grid(
  columns: (if marker.len() == 2 { 1.3em } else { 1em }, 1fr), marker, body,
)))
#let source-of(exhibit) = if exhibit.program != none and not report.one_page {
  cited("Program " + str(exhibit.program), exhibit.program)
}

#let table-of(exhibit) = block(above: 1.4em, breakable: exhibit.table.rows.len() > 12, {
  let data = exhibit.table
  if exhibit.title != "" { heading(level: 2, exhibit.title) }
  set text(if data.headers.len() > 8 { 7.5pt } else { 9.5pt }, number-width: "tabular")
  table(
    columns: data.headers.len(),
    align: (x, y) => (if data.right.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x: if data.headers.len() > 6 { 0.5em } else { 1.1em }, y: 0.42em),
    stroke: (x, y) => (bottom: rule),
    fill: (x, y) => if y == 0 { rgb("#eaf0f5") },
    table.header(..data.headers.map(strong)),
    ..data.rows.flatten(),
  )
  block(above: 0.6em, small[#data.note #source-of(exhibit)])
})

#let turn-of(turn, across, chart-width) = {
  if turn.question != "" { heading(turn.question) }
  for part in turn.prose {
    if part.kind == "heading" {
      heading(level: if part.level > 2 or turn.question != "" { 2 } else { 1 }, line-of(part))
    } else if part.kind == "item" {
      item(part.marker, line-of(part), level: part.level)
    } else if part.kind == "exhibit" { table-of(part) } else { par(line-of(part)) }
  }
  for answer in turn.answers {
    let value = if answer.value { cited(answer.text, answer.program) } else { text(quiet, answer.text) }
    block(width: 100%, stroke: (bottom: rule), inset: (bottom: 0.6em), spacing: 0.6em, {
      if answer.text.len() > 60 { par(strong(answer.label)) + par(value) } else {
        grid(columns: (3fr, 2fr), gutter: 1.5em, answer.label, strong(value))
      }
      for quotation in answer.quotations { pad(left: 1em, small(quotation)) }
    })
  }
  let charts = turn.exhibits.filter(exhibit => exhibit.png != none).map(exhibit => block(breakable: false, {
    image(exhibit.png, alt: exhibit.title, width: chart-width)
    block(above: 0.2em, width: 100%, align(left, small(source-of(exhibit))))
  }))
  if charts.len() > 0 { block(above: 1.4em, grid(columns: (1fr,) * across, gutter: 0.7em, align: center, ..charts)) }
  for exhibit in turn.exhibits.filter(exhibit => exhibit.png == none) { table-of(exhibit) }
}

#let body(across, chart-width) = {
  block(width: 100%, stroke: (bottom: 1.2pt + accent), inset: (bottom: 0.8em), below: 1.2em)[
    #text(19pt, weight: "bold", report.title)

    #text(9.5pt, quiet, report.subtitle)
  ]
  for turn in report.turns { turn-of(turn, across, chart-width) }
  set text(9pt)
  for (title, lines) in report.notes {
    heading(level: 2, title)
    for line in lines { item("•", line) }
  }
  if sys.inputs.missing != "" {
    small[Some characters (#sys.inputs.missing) may be printed wrongly, for want of a font. Install the Noto fonts.]
  }
}

// The largest charts with which it all fits on one page. Two abreast are hard to read, so only that wish allows them.
#context {
  let layouts = ((1, 88%), (1, 76%), (1, 66%)) + if report.one_page { ((2, 100%),) } else { () }
  let fits(layout) = measure(body(..layout), width: page.width - 2 * margin.x).height < page.height - 2 * margin.y
  body(..layouts.filter(fits).at(0, default: if report.one_page { layouts.last() } else { layouts.first() }))
}

#set text(9pt)
#if report.one_page {
  let listed = report.programs.map(program => program.name + ": " + program.about + "\n" + program.text + "\n\n")
  pdf.attach("programs.txt", bytes(listed.sum(default: "")), description: "How it was computed")
} else if report.programs.len() > 0 {
  pagebreak()
  heading[How it was computed]
  for (number, program) in report.programs.enumerate(start: 1) [
    #block(sticky: true, above: 1.1em)[*#number.* #program.about #small(raw(program.name))]
    #label("program-" + str(number))
    #block(width: 100%, fill: rgb("#f4f5f6"), inset: 0.7em, raw(program.text, lang: program.language, block: true))
  ]
}
