// The reader's choices live in the address, so that links, reloading and Back all keep them.

// Whether the text is the last of these places, after any of the others, by any of their names.
function spells(text, [place, ...below]) {
  const isSpelled = [place.name, place.short, place.english, place.code].some((name) => {
    const spelling = plainName(name ?? "");
    if (!spelling || !text.startsWith(spelling)) return false;
    return below.length ? spells(text.slice(spelling.length), below) : text === spelling;
  });
  return isSpelled || (below.length > 0 && spells(text, below));
}

const plainName = (name) => name.toLowerCase().replace(/[\s/'’,，、-]/g, "");

// Every place that the text can mean; or only the one that holds the others, or is a province.
function placesNamed(text) {
  const plain = plainName(text);
  if (!plain) return [home];
  if (placeAt.has(text) && holds(home, placeAt.get(text))) return [placeAt.get(text)];
  const found = places
    .slice(1)
    .filter((place) => holds(home, place) || holds(place, home))
    .filter((place) => spells(plain, place.lineage.slice(1)));
  const widest =
    found.find((outer) => found.every((place) => holds(outer, place))) ??
    found.find((place) => place.level && place.lineage.length === 2);
  return widest ? [holds(widest, home) ? home : widest] : found;
}

// A place that is not one of the report's is kept as `unknown`, so that the page can say so.
// Whatever else is unknown, as after a later night's report, is passed over.
function viewInAddress() {
  const given = new URLSearchParams(location.hash.slice(1)),
    named = placesNamed(given.get("place") ?? "");
  return {
    place: named.length === 1 ? named[0] : home,
    unknown: named.length === 1 ? null : given.get("place"),
    from: dayOf(given.get("from")),
    to: dayOf(given.get("to")),
    unit: Object.keys(UNITS).find((unit) => unit === given.get("unit")) ?? null,
    map: given.get("map"),
    recentDay:
      figures.recentDays.find(({ day }) => day === dayOf(given.get("day"))) ??
      figures.recentDays[0],
  };
}

function addressOf({ place, unknown, from, to, unit, map, recentDay }) {
  const parts = {
    place: unknown ?? (place !== home && place.path),
    from: from && written(from),
    to: to && written(to),
    unit,
    map,
    day: recentDay !== figures.recentDays[0] && written(recentDay.day),
  };
  return String(new URLSearchParams(Object.entries(parts).filter(([, value]) => value))).replace(
    /%2F/g,
    "/",
  );
}

let view = viewInAddress(),
  hasClickChosen = false;

// The first click of a double one redraws the page, so the second would land on something else.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && hasClickChosen) event.stopPropagation();
    else hasClickChosen = false;
  },
  { capture: true },
);

// `isAmendment` keeps each key that is typed into a date from becoming a step for Back.
function choose(changes, isAmendment = false) {
  const before = addressOf(view);
  view = { ...view, unknown: null, ...changes };
  if (addressOf(view) === before) return;
  hasClickChosen = true;
  try {
    history[isAmendment ? "replaceState" : "pushState"](null, "", `#${addressOf(view)}`);
  } finally {
    redraw(); // even in a frame that has no address, as in a notebook
  }
}

function redraw() {
  const focused = document.activeElement,
    card = focused?.closest("section, #position, #range");
  const topOfCard = () => card?.getBoundingClientRect().top ?? 0,
    before = topOfCard();
  drawView();
  scrollBy(0, topOfCard() - before); // the card in use stays put while those above it change
  if (!focused || focused.isConnected) return;
  const same = [...document.querySelectorAll("[data-key]")].find(
    (node) => node.dataset.key === focused.dataset.key,
  );
  const next = same?.offsetParent ? same : card?.querySelector("[tabindex], [aria-pressed=true]");
  (next ?? byId("places-heading")).focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  view = viewInAddress();
  redraw();
});
