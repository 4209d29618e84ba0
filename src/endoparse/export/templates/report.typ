// The PDF's layout. `export/view` decides what it says.
#let (view, pictures) = json(bytes(sys.inputs.content))
#let particulars = view.heading.particulars

#let (ink, grey, rule, paper) = ("#17212b", "#586572", "#d8dee4", "#f3f5f7").map(rgb)
#let (green, red, amber) = ("#23784c", "#bf3a26", "#b9770a").map(rgb)
#let styles = (
  model: (fill: rgb("#1f6f8b")),
  person: (fill: rgb("#6b46b0")),
  suggested: (fill: rgb("#fbe7bd"), stroke: 0.5pt + amber),
  gap: (fill: rgb("#e7a79c")),
  no-view: (fill: rgb("#c3cad0")),
  photo: (fill: rgb("#2b3137")),
)

#let quiet(body) = text(size: 7.5pt, fill: grey, body)
#let notice(colour, body) = block(
  width: 100%, inset: 7pt, fill: colour.lighten(90%), stroke: (left: 3pt + colour), body,
)
// An id with no space in it would otherwise run over its neighbour.
#let breaking-long-words(body) = {
  show regex("\S{22,}"): word => word.text.clusters().map(box).join()
  body
}
#let figures(all, svgs) = grid(columns: (1fr,) * 4, gutter: 8pt, ..all.zip(svgs).map(
  ((figure, svg)) => block(breakable: false, stack(
    spacing: 4pt,
    if svg == none {
      let note = align(center + horizon, quiet(view.notes.no_picture))
      block(width: 100%, height: 37mm, fill: paper, note)
    } else { image(bytes(svg), format: "svg", width: 100%, alt: figure.title) },
    text(size: 7.5pt)[#strong(figure.title) #figure.when],
    ..figure.notes.map(quiet),
  )),
))

#set document(title: view.title)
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
    view.heading.status,
  ).filter(each => each != none).join(" · "),
  context counter(page).display("1 / 1", both: true),
)))

#grid(
  columns: (1fr, auto),
  gutter: 1em,
  stack(spacing: 7pt, text(size: 16pt, weight: "bold", view.title), quiet(view.subtitle)),
  box(inset: (x: 7pt, y: 5pt), radius: 1em, stroke: 0.6pt + grey, text(8pt, view.heading.status)),
)
#if view.heading.withdrawal_notice != none { notice(red, strong(view.heading.withdrawal_notice)) }
#if view.heading.remark != none { notice(amber, strong(view.heading.remark)) }
#grid(columns: (1fr,) * 4, gutter: 8pt, ..particulars.pairs().map(((name, words)) => {
  show: breaking-long-words
  stack(spacing: 4pt, quiet(name), words)
}))
#line(length: 100%, stroke: 0.5pt + rule)
#text(size: 7.5pt)[#strong(view.model_title) #view.model_validation]

#if view.warnings != () {
  notice(red, strong(view.warnings.map(line => line.text).join(linebreak())))
}

#grid(
  columns: view.headlines.map(measure => if measure.beneath == () { 1fr } else { 2fr }),
  gutter: 5pt,
  inset: 6pt,
  stroke: 0.5pt + rule,
  ..view.headlines.map(measure => stack(
    spacing: 6pt,
    text(size: 8pt, weight: "bold", measure.title),
    block(height: 15pt, align(horizon, if measure.is_measured {
      text(size: 17pt, weight: "bold", measure.value)
    } else { text(fill: grey, weight: "bold", measure.value) })),
    quiet(measure.note),
    ..measure.beneath.map(other => text(size: 7.5pt)[#other.title #h(1fr) #other.value]),
  )),
)
#for line in view.statements { block(text(size: 8pt, line)) }
#if view.cecum_advice != none { notice(amber, text(size: 8pt, view.cecum_advice)) }

#if view.findings != none [
  #let (title, particulars, lesion_columns, lesions, notes) = view.findings
  #show: breaking-long-words
  = #title
  #for (name, words) in particulars { block[#strong(name + ":") #words] }
  #if lesions != () {
    table(
      columns: (auto, auto, 1fr, auto, 1fr),
      table.header(..lesion_columns.map(quiet)),
      ..lesions.map(each => (each.title, each.when, each.site, each.size, each.removal)).flatten(),
    )
  }
  #if notes != () { block[#strong("Notes:") #notes.join(linebreak())] }
  #figures(view.findings.figures, pictures.findings)
]

#let (rows, unseen, photos, ticks, events, legend) = view.timeline
#let rows = rows.filter(row => not row.is_for_editing_only)
#let track(bars) = block(width: 100%, height: 8pt, fill: paper, for bar in bars {
  let width = calc.max(bar.width, 0.001) * 100%
  place(dx: bar.left * 100%, rect(width: width, height: 100%, ..styles.at(bar.style)))
})
#if rows != () or legend != (:) {
  block(breakable: rows.len() > 40, above: 14pt)[
    = Timeline
    #set text(size: 7.5pt)
    #grid(
      columns: (auto, 1fr),
      column-gutter: 6pt,
      row-gutter: 2pt,
      align: (right + horizon, left),
      ..rows.map(row => (
        row.title + if row.note != none { " (" + row.note + ")" },
        track(row.bars + unseen),
      )).flatten(),
      ..if unseen + photos != () { ("No live view", track(unseen + photos)) },
      none,
      block(width: 100%, height: 11pt, for (share, time) in ticks {
        place(dx: share * 100%, line(angle: 90deg, length: 3pt, stroke: 0.5pt + grey))
        place(dx: share * 100% - 2em, dy: 5pt, box(width: 4em, align(center, quiet(time))))
      }),
    )
    #quiet((
      ..events.map(((name, time)) => [#name *#time*]),
      ..legend.pairs().map(((style, meaning)) => box[
        #box(width: 12pt, height: 6pt, ..styles.at(style)) #meaning
      ]),
    ).join(h(1.2em)))
  ]
}

#if view.sites != () [
  = Sites
  #let names = table.header(..("Site", "Seen", "Time there").map(quiet))
  #let colours = (seen: green, missed: red, unknown: grey)
  #table(
    columns: (2fr, 1fr, 3fr),
    names,
    ..view.sites.filter(site => site.status != "unassessed").map(site => (
      site.title,
      text(fill: colours.at(site.status), site.status_text),
      if site.status != "missed" { site.detail },
    )).flatten(),
  )
  #quiet(view.notes.sites)
]

#if view.measures != () [
  = All measures
  #table(
    columns: (auto, 1fr, auto),
    ..view.measures.map(measure => (
      measure.title,
      if measure.is_measured { strong(measure.value) } else { quiet(measure.value_with_reason) },
      quiet(measure.description),
    )).flatten(),
  )
  #quiet(view.notes.measures)
]

#if view.key_frames != () [
  = Seen on the video
  #figures(view.key_frames, pictures.key_frames)
]

#if view.candidates != () [
  = To confirm
  #block(sticky: true, quiet(view.notes.candidates))
  #figures(view.candidates, pictures.candidates)
]

#line(length: 100%, stroke: 0.5pt + rule)
#quiet[#view.terms #view.software.]

#if view.heading.histology != none {
  let (title, note, rows) = view.heading.histology
  show: breaking-long-words
  block(width: 100%, above: 14pt, inset: 8pt, stroke: 1pt + styles.person.fill)[
    = #title
    #block(sticky: true, quiet(note))
    #table(
      columns: (1fr, 2fr, 1fr),
      ..rows.map(row => (
        row.lesion,
        (strong(row.result), ..row.details).join(linebreak()),
        quiet(row.source),
      )).flatten(),
    )
  ]
}
