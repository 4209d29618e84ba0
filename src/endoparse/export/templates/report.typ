// The PDF's layout. `export/pdf.py` supplies the content.
#let report = json(bytes(sys.inputs.content))
#let particulars = report.heading.particulars

#let (ink, grey, rule, paper) = ("#17212b", "#586572", "#d8dee4", "#f3f5f7").map(rgb)
#let (green, red, amber) = ("#23784c", "#bf3a26", "#b9770a").map(rgb)
#let styles = (
  model: (title: "Found by the model", look: (fill: rgb("#1f6f8b"))),
  person: (title: "Stated by a person", look: (fill: rgb("#6b46b0"))),
  suggested: (title: "Suggested", look: (fill: rgb("#fbe7bd"), stroke: 0.5pt + amber)),
  gap: (title: "Missing from the recording", look: (fill: rgb("#e7a79c"))),
  no_view: (title: "No live view", look: (fill: rgb("#c3cad0"))),
  photo: (title: "Photo", look: (fill: rgb("#2b3137"))),
)

#let quiet(body) = text(size: 7.5pt, fill: grey, body)
#let notice(colour, body) = block(
  width: 100%, inset: 7pt, fill: colour.lighten(90%), stroke: (left: 3pt + colour), body,
)
#let value(row) = if row.reason == none { strong(row.value) } else {
  quiet[#row.value: #row.reason]
}
#let figures(all) = grid(columns: (1fr,) * 4, gutter: 8pt, ..all.map(each => block(
  breakable: false,
  stack(
    spacing: 4pt,
    if each.svg == none {
      block(width: 100%, height: 37mm, fill: paper, align(center + horizon, quiet[No picture]))
    } else { image(bytes(each.svg), format: "svg", width: 100%, alt: each.title) },
    text(size: 7.5pt)[#strong(each.title) #each.when],
  ),
)))

#set document(title: report.title)
#set text(font: ("Noto Sans", "Noto Sans CJK JP"), size: 9pt, fill: ink)
#set block(spacing: 9pt)
#set par(spacing: 9pt)
#set table(stroke: (bottom: 0.5pt + rule, rest: none), inset: (left: 0pt, right: 8pt, y: 3.5pt))
#show heading: set text(size: 10.5pt)
// A page that strays from the others must still say whose it is.
#set page(paper: "a4", margin: (x: 15mm, top: 15mm, bottom: 22mm), footer: quiet(grid(
  columns: (1fr, auto),
  gutter: 1em,
  (
    ..("Patient", "Patient id").map(name => particulars.at(name, default: none)),
    "Revision " + particulars.Revision,
    report.heading.status,
  ).filter(each => each != none).join(" · "),
  context counter(page).display("1 / 1", both: true),
)))

#grid(
  columns: (1fr, auto),
  gutter: 1em,
  stack(spacing: 7pt, text(size: 16pt, weight: "bold", report.title), quiet(report.subtitle)),
  box(inset: (x: 7pt, y: 5pt), radius: 1em, stroke: 0.6pt + grey, text(8pt, report.heading.status)),
)
#if report.heading.withdrawal != none { notice(red, strong(report.heading.withdrawal)) }
#if report.heading.remark != none { notice(amber, strong(report.heading.remark)) }
#grid(columns: (1fr,) * 4, gutter: 8pt, ..particulars.pairs().map(((name, words)) => {
  // An id with no space in it would otherwise run over its neighbour.
  show regex("\S{22,}"): word => word.text.clusters().map(box).join()
  stack(spacing: 4pt, quiet(name), words)
}))
#line(length: 100%, stroke: 0.5pt + rule)
#text(size: 7.5pt)[*Model: #report.model.name.* #report.model.validation]
#if report.warnings != () { notice(red, strong(report.warnings.join(linebreak()))) }

#grid(
  columns: (1fr,) * report.headlines.len(),
  gutter: 5pt,
  inset: 6pt,
  stroke: 0.5pt + rule,
  ..report.headlines.map(row => stack(
    spacing: 6pt,
    text(size: 8pt, weight: "bold", row.title),
    block(height: 15pt, align(horizon, if row.reason == none {
      text(size: 17pt, weight: "bold", row.value)
    } else { text(fill: grey, weight: "bold", row.value) })),
    quiet(if row.reason == none { row.definition } else { row.reason }),
  )),
)
#for line in report.stated { block(text(size: 8pt, line)) }
#if report.advice != none { notice(amber, text(size: 8pt, report.advice)) }

#let (tracks, ticks, events) = report.timeline
#if tracks != () {
  block(breakable: tracks.len() > 40, above: 14pt)[
    = Timeline
    #set text(size: 7.5pt)
    #grid(
      columns: (auto, 1fr),
      column-gutter: 6pt,
      row-gutter: 2pt,
      align: (right + horizon, left),
      ..tracks.map(track => (
        track.title,
        block(width: 100%, height: 8pt, fill: paper, for (start, end, style) in track.bars {
          let width = calc.max(end - start, 0.001) * 100%
          place(dx: start * 100%, rect(width: width, height: 100%, ..styles.at(style).look))
        }),
      )).flatten(),
      none,
      block(width: 100%, height: 11pt, for (share, time) in ticks {
        place(dx: share * 100%, line(angle: 90deg, length: 3pt, stroke: 0.5pt + grey))
        place(dx: share * 100% - 2em, dy: 5pt, box(width: 4em, align(center, quiet(time))))
      }),
    )
    #let drawn = tracks.map(track => track.bars.map(bar => bar.last())).flatten().dedup()
    #quiet((
      ..events.map(((name, time)) => [#name *#time*]),
      ..drawn.map(name => styles.at(name)).map(style => box[
        #box(width: 12pt, height: 6pt, ..style.look) #style.title
      ]),
    ).join(h(1.2em)))
  ]
}

#if report.sites != () [
  = Sites
  #let names = table.header(..("Site", "Seen", "Time there").map(quiet))
  #table(columns: (2fr, 1fr, 3fr), names, ..report.sites.map(row => (
    row.title,
    if row.seen == true { text(fill: green)[Seen] } else if row.seen == false {
      text(fill: red)[*Missed*]
    } else { quiet[Unknown] },
    if row.seen != false { value(row) },
  )).flatten())
  #quiet[Sites overlap, so their times do not add up to the procedure time. Sites that this model
    cannot assess are not listed.]
]

#if report.measures != () [
  = All measures
  #table(
    columns: (auto, 1fr, auto),
    ..report.measures.map(row => (row.title, value(row), quiet(row.definition))).flatten(),
  )
  #quiet[Guideline targets are rates and means over many procedures. None is a pass mark for one.]
]

#if report.seen != () [
  = Seen on the video
  #figures(report.seen)
]

#if report.candidates != () [
  = To confirm
  #block(sticky: true, quiet[The model only suggests these, likeliest first, and no measure uses
    them. The right moment may not be among them.])
  #figures(report.candidates)
]

#line(length: 100%, stroke: 0.5pt + rule)
#quiet[#report.model.terms_of_use This report makes no diagnosis, and a landmark seen on video is
  not photodocumentation. #report.software.]
