// What page_figures gathered, and sums over it. A place comes after its parent in `places`.
const figures = JSON.parse(byId("figures").textContent);
const ABROAD = "国外",
  NOWHERE = "无地域";

const places = [];
for (const [number, given] of figures.places.entries()) {
  const parent = places[given.parent],
    lineage = parent ? [...parent.lineage] : [];
  const place = { ...given, ...readDays(given.days ?? ""), number, parent, lineage, children: [] };
  lineage.push(place);
  place.path = lineage
    .slice(1)
    .map((each) => each.name)
    .join("/");
  parent?.children.push(place);
  places.push(place);
}
const [everywhere] = places,
  home = places[figures.home];
const placeAt = new Map(places.map((place) => [place.path, place]));
const nameOf = (place) => place.name || say("allPlaces");
const englishOf = (place) => language === "en" && place.english;
const labelOf = (place) => [place.name, englishOf(place)].filter(Boolean).join(" ");
const holds = (outer, inner) => inner.lineage.includes(outer);
const inside = (outer) => places.filter((place) => holds(outer, place));

const ends = places
  .flatMap(({ days }) => [days[0], days[1], days[days.length - 1]])
  .filter(Boolean);
const hasDates = ends.length > 0;
const firstDay = ends.reduce((first, day) => Math.min(first, day), Infinity),
  lastDay = largest(ends);
const latestDay = figures.recentDays[0]?.day ?? lastDay;
// A place that has gone quiet is drawn up to the folder's latest day, with its zeros.
const finalDay = Math.max(lastDay, latestDay);

function articlesOf({ files, ...columns }) {
  return (columns.place ?? []).map((_, row) => {
    const article = {};
    for (const name in columns) article[name] = columns[name][row];
    article.place = places[article.place];
    article.source_file = files[article.source_file];
    article.day = dayOf(article.published?.slice(0, 10)) ?? UNDATED;
    return article;
  });
}
const headlines = articlesOf(figures.headlines),
  examples = articlesOf(figures.examples); // of the unusual places

// With no range at all, articles that have no date count too.
function isInRange(day, { from, to }) {
  return day === UNDATED ? !from && !to : (!from || day >= from) && (!to || day <= to);
}

// The articles of each place by its number, with those of the places inside it.
function articlesByPlace(range) {
  const totals = places.map(({ days, counts }) => {
    let total = 0;
    for (let at = 0; at < days.length; at++) if (isInRange(days[at], range)) total += counts[at];
    return total;
  });
  for (const place of places.slice(1).reverse())
    totals[place.parent.number] += totals[place.number];
  return totals;
}

function articlesByDay(outer, first, last) {
  const totals = new Float64Array(last - first + 1);
  for (const { days, counts } of inside(outer)) {
    for (let at = 0; at < days.length; at++) {
      if (days[at] >= first && days[at] <= last) totals[days[at] - first] += counts[at];
    }
  }
  return totals;
}

const undatedIn = (outer) =>
  sum(inside(outer).map(({ days, counts }) => (days[0] === UNDATED ? counts[0] : 0)));
