// The head of the page, the choice of place and dates, and the start.
const FIRST_PLACES = 10,
  FIRST_COUNTRIES = 8;
const PRESETS = { latestDay: 1, lastWeek: 7, lastFourWeeks: 28, lastYear: 365 };

function drawHead() {
  const totals = articlesByPlace({}),
    articlesIn = (name) => totals[placeAt.get(name)?.number] ?? 0;
  const { within, match, topics, boundaries, ...chosen } = figures.selection;
  const [since, until, added] = [chosen.since, chosen.until, chosen.added_since].map(timeInWords);
  const kept = figures.searched.filter((column) => column !== "title").join(", ");
  const latest = latestDay && articlesByPlace({ from: latestDay, to: latestDay })[0];
  const figure = (label, count, className) =>
    element("div", { class: className }, element("dt", {}, label), element("dd", {}, whole(count)));
  fill("name", figures.name);
  if (within)
    document
      .querySelector("h1")
      .replaceChildren(say("headingWithin", { place: within.split("/").pop() }));
  fill(
    "about",
    ...facts(
      hasDates && rangeInWords({ from: firstDay, to: lastDay }),
      (since || until) && say("chosenDates", { range: datesInWords(since, until) }),
      figures.undatedLeftOut && say("undatedLeftOut", { count: figures.undatedLeftOut }),
      added && say("addedSince", { added }),
      fact("topic", topics.join(` ${say("or")} `)),
      match && say(kept ? "matchingKept" : "matching", { match, kept }),
      chosen.min_confidence && say("minConfidence", { least: String(chosen.min_confidence) }),
      boundaries &&
        (boundaries === "published"
          ? say("ownBoundaries")
          : say("boundaries", { year: String(boundaries) })),
      say("made", { time: timeInWords(figures.made) }),
    ).childNodes,
  );
  fill(
    "totals",
    figure(say("totalArticles"), totals[0]),
    ...(within
      ? []
      : [
          figure(say("domestic"), totals[0] - articlesIn(ABROAD) - articlesIn(NOWHERE)),
          figure(say("abroad"), articlesIn(ABROAD)),
          figure(say("nowhere"), articlesIn(NOWHERE)),
        ]),
    hasDates && figure(say("onDay", { day: written(latestDay) }), latest),
    figure(say("rejected"), rejectedCount),
    figure(
      say("failedFiles"),
      figures.failedFiles.length,
      figures.failedFiles.length ? "bad" : undefined,
    ),
  );
}

// If nothing in sight would show the choice, as on a phone, the top of the list is brought in.
function openPlace(place) {
  choose({ place });
  const heading = byId("places-heading"),
    isInSight = (node) => {
      const { top } = node.getBoundingClientRect();
      return top >= byId("position").getBoundingClientRect().bottom && top < innerHeight - 200;
    };
  const isBesideMap = byId("map-card").offsetTop === byId("seats-card").offsetTop;
  const staysPut = byId("map").contains(document.activeElement)
    ? isBesideMap
    : byId("places").contains(document.activeElement) && !hasPlacesInside(place);
  if (staysPut || isInSight(heading)) return;
  byId("places-card").scrollIntoView();
  heading.focus({ preventScroll: true });
}

const hasPlacesInside = (outer) => inside(outer).some((each) => each !== outer && each.days.length);

function rowsUnder(outer, totals, list) {
  const rows = outer.children
    .filter((place) => totals[place.number] || place === view.place)
    .map((place) => ({
      key: `${list} ${place.number}`,
      label: chinese(place.name),
      aside: englishOf(place),
      count: totals[place.number],
      isChosen: place === view.place,
      open: () => openPlace(place === view.place ? outer : place),
    }));
  const count = totals[outer.number] - sum(rows.map((row) => row.count));
  return count
    ? [...rows, { label: say(outer.name === ABROAD ? "noSingleCountry" : "noFinerPlace"), count }]
    : rows;
}

// A place with nothing inside it is shown among its neighbours.
function drawPlaces(totals) {
  const { place } = view,
    outer = hasPlacesInside(place) || place === home ? place : place.parent;
  const abroad = placeAt.get(ABROAD);
  fill("places-heading", nameOf(outer));
  fill(
    "up",
    outer !== home &&
      button("up", () => openPlace(outer.parent), { class: "more" }, `‹ ${nameOf(outer.parent)}`),
  );
  fill("places", bars(`places ${outer.number}`, rowsUnder(outer, totals, "place"), FIRST_PLACES));
  fill(
    "countries",
    bars("countries", abroad ? rowsUnder(abroad, totals, "country") : [], FIRST_COUNTRIES),
  );
}

function drawUnknownPlace() {
  byId("unknown").hidden = !view.unknown;
  if (!view.unknown) return;
  const offers = placesNamed(view.unknown).map((place) =>
    button(`offer ${place.number}`, () => choose({ place }), {}, chinese(place.path)),
  );
  fill("unknown", say(offers.length ? "whichPlace" : "noSuchPlace", view), ...offers);
}

function drawPosition(articles) {
  const trail = view.place.lineage.slice(home.lineage.length - 1);
  fill(
    "trail",
    ...trail.map((place) =>
      place === view.place
        ? element("strong", { tabindex: -1, "aria-current": "location" }, nameOf(place))
        : button(`trail ${place.number}`, () => choose({ place }), {}, nameOf(place)),
    ),
  );
  fill("count", element("b", {}, say("articles", { count: articles })), " ", rangeInWords(view));
  drawUnknownPlace();
  for (const label of document.querySelectorAll(".chosen")) label.textContent = view.place.name;
  document.title = [view.place.name, say("title")].filter(Boolean).join(" · ");
}

function drawRange() {
  const ranges = Object.entries(PRESETS)
    .filter(([, days]) => latestDay - days >= firstDay)
    .map(([key, days]) => [key, { from: latestDay - days + 1, to: latestDay }]);
  fill(
    "presets",
    ...[["allDates", { from: null, to: null }], ...ranges].map(([key, range]) =>
      choice(key, say(key), view.from === range.from && view.to === range.to, () =>
        choose({ ...range, unit: null }),
      ),
    ),
  );
  fill(
    "units",
    ...Object.keys(UNITS).map((unit) =>
      choice(`unit ${unit}`, say(unit), unit === shownUnit(), () => choose({ unit })),
    ),
  );
  for (const [end, whenOpen] of [
    ["from", firstDay],
    ["to", finalDay],
  ]) {
    const input = byId(end),
      day = view[end] ?? whenOpen;
    if (input !== beingTyped) input.value = written(day);
  }
}

function drawView() {
  const totals = articlesByPlace(view),
    articles = totals[view.place.number];
  drawUnusual();
  drawPosition(articles);
  if (hasDates) drawRange();
  if (home === everywhere) drawTiles(totals);
  drawMap(totals);
  drawPlaces(totals);
  fill("time", ...volumeChart());
  fill("confidence", ...confidenceChart());
  drawHeadlines(articles);
}

// A date that is half typed must not be written over.
let beingTyped = null,
  lastTyped = null;
for (const input of [byId("from"), byId("to")]) {
  input.addEventListener("change", () => {
    if (input.value && !dayOf(input.value)) return;
    beingTyped = input;
    choose({ [input.id]: dayOf(input.value) }, lastTyped === input);
    [beingTyped, lastTyped] = [null, input];
  });
  input.addEventListener("blur", () => {
    lastTyped = null;
  });
}

byId("range").hidden = !hasDates;
document.body.classList.toggle("within", home !== everywhere);
drawHead();
drawProblems();
drawUnjoined();
drawView();
// A link to a place opens at that place. On a reload the browser keeps the reader's own position.
const isLinked = view.place !== home || view.unknown;
if (isLinked && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  scrollBy(0, document.querySelector("main").getBoundingClientRect().top);
}
