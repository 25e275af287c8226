// Column charts. They are drawn in proportions and not pixels, so they fit any screen or paper.
const MOST_TICKS = 6,
  LONGEST_TABLE = 1000;

function columnPath(counts, top, gap) {
  const width = 1 - 2 * gap;
  return counts
    .map((count, at) => {
      const height = Math.max(1, (100 * count) / top).toFixed(2);
      return count ? `M${at + gap} 100h${width}v-${height}h-${width}z` : "";
    })
    .join("");
}

function plot(count, ...shapes) {
  return shape(
    "svg",
    { viewBox: `0 0 ${count} 100`, preserveAspectRatio: "none", "aria-hidden": true },
    ...shapes,
  );
}

// Round numbers from zero to at least `most`.
function levelsUpTo(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, most / 4)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => 4 * each >= most);
  return Array.from(
    { length: Math.max(1, Math.ceil(most / step)) + 1 },
    (_, level) => level * step,
  );
}

// The columns are the items of a `reader`. A tick is a position in columns, and a text.
function columnChart(key, title, columns, ticks) {
  const counts = columns.map((column) => column.count),
    most = largest(counts);
  const levels = levelsUpTo(most),
    top = levels[levels.length - 1];
  const gap = columns.length > 200 ? 0 : columns.length > 3 ? 0.1 : 0.3;
  const mark = shape("path", { class: "mark" }),
    cursor = shape("rect", { class: "cursor", width: 1, height: 100 });
  const area = element(
    "div",
    { class: "plot" },
    ...levels.map((level) =>
      element(
        "div",
        { class: "level", style: { bottom: `${(100 * level) / top}%` } },
        element("span", {}, (top < 10000 ? whole : compact)(level)),
      ),
    ),
    plot(
      columns.length,
      cursor,
      shape("path", { class: gap ? "columns" : "columns dense", d: columnPath(counts, top, gap) }),
      mark,
    ),
    ...ticks.map(([at, text]) =>
      element("span", { class: "tick", style: { left: `${(100 * at) / columns.length}%` } }, text),
    ),
  );
  return reader(area, {
    key,
    title,
    items: columns,
    first: counts.indexOf(most),
    openLabel: say("zoom"),
    itemAt({ clientX }) {
      const { left, width } = area.getBoundingClientRect();
      return Math.floor(((clientX - left) / width) * columns.length);
    },
    mark(at) {
      cursor.setAttribute("x", at);
      mark.setAttribute("d", columnPath([counts[at]], top, gap));
      mark.setAttribute("transform", `translate(${at})`);
    },
  });
}

function valuesTable(heading, columns) {
  const details = element("details", {}, element("summary", {}, say("asTable")));
  const row = (cell, ...texts) =>
    element("tr", {}, ...texts.map((text) => element(cell, {}, text)));
  details.addEventListener(
    "toggle",
    () => {
      const table = element("table", { class: "values" }, row("th", heading, say("totalArticles")));
      for (const { label, count } of columns) {
        if (count || columns.length <= LONGEST_TABLE) table.append(row("td", label, whole(count)));
      }
      details.append(table);
    },
    { once: true },
  );
  return details;
}

// The days that the chart covers: the range, as far as the report has articles.
const shownDays = () => [
  Math.max(firstDay, view.from ?? firstDay),
  Math.min(finalDay, view.to ?? finalDay),
];

function shownUnit() {
  const [first, last] = shownDays();
  return view.unit ?? (last - first < 100 ? "day" : last - first < 3700 ? "month" : "year");
}

function volumeChart() {
  if (!hasDates) return [note(say(undatedIn(view.place) ? "noDates" : "none"))];
  const [first, last] = shownDays(),
    name = shownUnit(),
    unit = UNITS[name];
  const daily = first <= last ? articlesByDay(view.place, first, last) : [];
  const undated = undatedIn(view.place),
    undatedNote = undated > 0 && say("undated", { count: undated });
  if (!sum(daily)) return [note(say("noneInRange"), undatedNote)];
  const columns = [];
  for (let period = unit.periodOf(first); unit.start(period) <= last; period++) {
    const start = unit.start(period),
      end = unit.start(period + 1) - 1;
    const from = Math.max(start, view.from ?? start),
      to = Math.min(end, view.to ?? end);
    const short = written(start).slice(0, unit.letters),
      isCut = from > start || to < end;
    columns.push({
      period,
      short,
      label: isCut || name === "week" ? rangeInWords({ from, to }) : short,
      count: sum(daily.subarray(Math.max(0, start - first), end - first + 1)),
      open: () => choose({ from, to, unit: null }),
    });
  }
  const least = Math.ceil(columns.length / MOST_TICKS),
    step = unit.steps.find((each) => each >= least) ?? least;
  const ticks = columns.flatMap(({ period, short }, at) =>
    period % step === 0 && at + 0.5 < 0.93 * columns.length ? [[at + 0.5, short]] : [],
  );
  const peak = columns.reduce((best, column) => (column.count > best.count ? column : best));
  const busiest = say("busiest", {
    unit: say(`${name}InSentence`),
    period: peak.label,
    count: peak.count,
  });
  return [
    columnChart("time", say("volume"), columns, ticks),
    note(busiest, undatedNote),
    valuesTable(say(name), columns),
  ];
}

function confidenceChart() {
  const counted = inside(view.place).filter((place) => place.confidence);
  if (!counted.length) return [note(say("none"))];
  const counts = counted[0].confidence.map((_, bin) =>
    sum(counted.map((place) => place.confidence[bin])),
  );
  const edge = (bin) => (bin / counts.length).toFixed(1);
  const columns = counts.map((count, bin) => ({ label: `${edge(bin)}–${edge(bin + 1)}`, count }));
  const shares = {
    share: Math.floor((100 * counts[9]) / sum(counts)),
    count: sum(counts.slice(0, 7)),
  };
  return [
    columnChart(
      "confidence",
      say("confidence"),
      columns,
      [0, 2, 4, 6, 8, 10].map((bin) => [bin, edge(bin)]),
    ),
    note(say("confidenceNote", shares), (view.from || view.to) && say("allDatesNote")),
  ];
}
