// The map: dots on the seats of cities or counties, or the user's outlines in shades.
const LEVELS = { province: 1, city: 2, county: 3 };
const OUTLINE_UNITS = 1000, // to a degree
  FAR_SOUTH = 15, // degrees; one seat lies so far off that it is drawn only when it has articles
  MARGIN = 24,
  LABEL_SIZE = 12,
  WIDTH_FOR_A_LABEL = 50;

// A county that has no city counts as one, and so does a city that has no counties.
function unitsIn(outer, level) {
  if (outer.level >= LEVELS[level] || !outer.children.length) return [outer];
  return outer.children.filter((place) => place.level).flatMap((place) => unitsIn(place, level));
}

// A municipality's outline does not make a file of provinces one of cities.
const hasOutlines = (outer, level) =>
  inside(outer).some(
    (place) =>
      place.outline &&
      place.level === LEVELS[level] &&
      (level === "province" || place.parent.level),
  );

// Longitude is narrowed as it is at the middle latitude, which is true enough for one country.
function projection(points, width) {
  const [west, east, south, north] = [0, 1].flatMap((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values) - 0.02, Math.max(...values) + 0.02];
  });
  const narrowing = Math.cos(((south + north) / 2) * (Math.PI / 180)),
    tallest = Math.max(0.9 * width, 340);
  const scale = Math.min(
    (width - 2 * MARGIN) / ((east - west) * narrowing),
    (tallest - 2 * MARGIN) / (north - south),
  );
  const height = Math.max(0.6 * width, scale * (north - south) + 2 * MARGIN),
    across = scale * narrowing;
  const left = width / 2 - (across * (west + east)) / 2,
    top = height / 2 + (scale * (south + north)) / 2;
  return {
    height,
    pixels: ([longitude, latitude]) => [left + across * longitude, top - scale * latitude],
    transform: `translate(${left} ${top}) scale(${across / OUTLINE_UNITS} ${-scale / OUTLINE_UNITS})`,
  };
}

// The names of the first spots, each on its dot or under a small one, but for those that would overlap.
function spotLabels(spots, width) {
  const taken = [],
    most = width / WIDTH_FOR_A_LABEL;
  for (const { place, x, y, radius, count } of spots.slice(0, 3 * most)) {
    const half = (LABEL_SIZE * place.short.length) / 2 + 2;
    const label = {
      text: place.short,
      half,
      y: y + (radius < LABEL_SIZE ? radius + LABEL_SIZE : 4),
    };
    label.x = Math.min(width - half, Math.max(half, x));
    const overlaps = (other) =>
      Math.abs(other.x - label.x) < other.half + half &&
      Math.abs(other.y - label.y) < 1.3 * LABEL_SIZE;
    if (count && taken.length < most && !taken.some(overlaps)) taken.push(label);
  }
  return taken.map(({ text, x, y }) => shape("text", { x, y, "font-size": LABEL_SIZE }, text));
}

function sizeKeys(most, radiusOf) {
  const counts = new Set([most / 20, most / 4].map((count) => +Math.ceil(count).toPrecision(1)));
  return [...counts.add(most)].filter(Boolean).map((count) => {
    const size = `${2 * radiusOf(count)}px`;
    const dot = element("i", { class: "dot", style: { width: size, height: size } });
    return element("span", {}, dot, whole(count));
  });
}

// The drawing and its key. Among outlines, a unit that has none is a dot of its shade.
function unitMap(outer, units, totals, isShaded) {
  const width = byId("seats").clientWidth || 600,
    countOf = (place) => totals[place.number];
  const outlineOf = (place) => isShaded && place.outline;
  const shown = units
    .filter((place) => countOf(place) || outlineOf(place) || place === view.place)
    .sort((a, b) => countOf(b) - countOf(a));
  const seats = inside(outer).flatMap(({ seat }) => (seat?.[1] > FAR_SOUTH ? [seat] : []));
  const borders = [outer, ...outer.children].filter(
    (place) => place.outline && !(isShaded && units.includes(place)),
  );
  const corners = [...borders, ...shown.filter(outlineOf)].flatMap((place) => place.corners);
  const points = [...seats, ...corners, ...shown.map((place) => place.seat)];
  const { height, pixels, transform } = projection(points, width);

  const most = largest(shown.map(countOf)),
    shades = shadesUpTo(most);
  const widest = Math.min(width / 20, width / (3 * Math.sqrt(units.length)) + 3);
  const radiusOf = (count) => (isShaded ? 4 : Math.max(2, widest * Math.sqrt(count / (most || 1))));
  const spots = shown.map((place) => {
    const [x, y] = pixels(place.seat),
      count = countOf(place),
      radius = outlineOf(place) ? Infinity : radiusOf(count);
    const colour = { class: isShaded || !count ? shades.classOf(count) : "dot" };
    const node = outlineOf(place)
      ? shape("path", { d: place.outline, transform, ...colour })
      : shape("circle", { cx: x, cy: y, r: radius, ...colour });
    const open = () => choose({ place: place === view.place ? outer : place });
    return { place, label: labelOf(place), count, open, node, x, y, radius };
  });

  // With no outlines, every seat is a faint point, and together they give the shape of the land.
  const land = seats.map((seat) => `M${pixels(seat)}h0`).join(""),
    grain = Math.min(8, 1 + width / (6 * Math.sqrt(seats.length)));
  const cursor = shape("g", { class: "spotted" });
  const drawing = shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, lang: "zh-CN", "aria-hidden": true },
    !outlineOf(outer) && shape("path", { class: "land", d: land, "stroke-width": grain }),
    ...spots.filter(({ place }) => outlineOf(place)).map(({ node }) => node),
    ...borders.map((place) => shape("path", { class: "border", d: place.outline, transform })),
    ...spots.filter(({ place }) => !outlineOf(place)).map(({ node }) => node),
    cursor,
    ...spotLabels(spots, width),
  );
  const area = element("div", { class: "ground" }, drawing);
  if (!spots.length) return [area];

  function itemAt({ target, clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
      drawing.getScreenCTM().inverse(),
    );
    const distances = spots.map((spot) =>
      spot.node === target ? -1 : Math.hypot(spot.x - x, spot.y - y),
    );
    return distances.indexOf(Math.min(...distances));
  }
  return [
    reader(area, {
      key: "seats",
      title: byId("seats-heading").textContent,
      items: spots,
      first: shown.indexOf(view.place),
      itemAt,
      mark: (at) => cursor.replaceChildren(spots[at].node.cloneNode()),
      openLabel: say("openPlace"),
    }),
    element(
      "p",
      { class: "legend", "aria-hidden": true },
      ...(isShaded ? shades.keys : sizeKeys(most, radiusOf)),
    ),
  ];
}

function drawMap(totals) {
  const { place } = view;
  const outer = !place.level
    ? home
    : place.children.length || place === home
      ? place
      : place.parent;
  const levels = ["city", "county", "province"].filter((level) =>
    level === "province"
      ? !outer.level && hasOutlines(outer, level)
      : unitsIn(outer, level).some((unit) => unit !== outer && unit.level === LEVELS[level]),
  );
  byId("seats-card").hidden = !levels.length;
  if (!levels.length) return;
  const level =
    levels.find((each) => each === view.map) ??
    levels.find((each) => LEVELS[each] === place.level && place !== outer) ??
    levels.find((each) => hasOutlines(outer, each)) ??
    levels[0];
  const units = unitsIn(outer, level).filter((unit) => unit.seat),
    isShaded = hasOutlines(outer, level);
  const sumOver = (some) => sum(some.map((each) => totals[each.number]));
  const undrawn = sumOver(unitsIn(outer, "province")) - sumOver(units);
  fill("seats-heading", say(`${level}Map`), " ", element("small", {}, outer.name));
  fill(
    "levels",
    ...Object.keys(LEVELS)
      .filter((each) => levels.includes(each) && levels.length > 1)
      .map((each) =>
        choice(`level ${each}`, say(each), each === level, () => choose({ map: each })),
      ),
  );
  fill(
    "seats",
    ...unitMap(outer, units, totals, isShaded),
    note(
      say(isShaded ? "outlinesNote" : "dotsNote"),
      undrawn > 0 && say(`${level}Undrawn`, { count: undrawn }),
    ),
  );
}

function drawUnjoined() {
  const lists = Object.entries(figures.unjoined ?? {}).filter(([, codes]) => codes.length);
  fill(
    "unjoined",
    ...lists.map(([key, codes]) =>
      element(
        "details",
        {},
        element("summary", {}, say(key, { count: codes.length })),
        note(codes.join(", ")),
      ),
    ),
  );
}
