// The places that stood out on one of the latest days. They follow the place, and not the range.
const FIRST_UNUSUAL = 3,
  FIRST_LEADING = 3;

function sparkline(daily) {
  const top = largest(daily),
    lastOnly = daily.map((count, at) => (at === daily.length - 1 ? count : 0));
  return element(
    "div",
    { class: "spark" },
    plot(
      daily.length,
      shape("path", { class: "columns", d: columnPath(daily, top, 0.12) }),
      shape("path", { class: "mark", d: columnPath(lastOnly, top, 0.12) }),
    ),
  );
}

// Those in the chosen place. One that lies inside another is told on that one's card.
function unusualInView({ day }) {
  const found = figures.unusual
    .map((each) => ({ ...each, place: places[each.place], stories: each.daily.at(-1) }))
    .filter((each) => each.day === day && holds(view.place, each.place));
  const partsOf = (outer) =>
    found.filter((each) => each !== outer && holds(outer.place, each.place));
  const parts = new Set(found.flatMap(partsOf));
  return found
    .filter((each) => !parts.has(each))
    .map((each) => ({ ...each, parts: partsOf(each) }));
}

function partLink({ place, stories }) {
  const open = () => choose({ place });
  return button(`part ${place.number}`, open, {}, chinese(place.name), ` ${whole(stories)}`);
}

function unusualItem({ day, place, stories, articles, usual, daily, leading, parts }) {
  const { number } = place;
  function explore() {
    choose({ place, from: day - daily.length + 1, to: day, unit: "day" });
    byId("time-card").scrollIntoView();
    byId("time").querySelector(".plot")?.focus({ preventScroll: true });
  }
  const items = leading.map(([row, copies]) => {
    const article = examples[row];
    return element(
      "li",
      {},
      textOf(article, false),
      facts(
        article.place !== place && chinese(article.place.name),
        article.outlet && chinese(article.outlet),
        copies > 1 && say("copies", { count: copies }),
      ),
      !article.title && sourceOf(article),
    );
  });
  return element(
    "li",
    {},
    element(
      "h3",
      {},
      button(`unusual ${number}`, explore, {}, chinese(place.name)),
      " ",
      element("small", {}, chinese(place.parent.path)),
    ),
    element(
      "div",
      { class: "rise" },
      element(
        "p",
        {},
        element("b", {}, whole(stories)),
        ` ${say("newStories")}`,
        element("small", {}, say(usual < 0.05 ? "rarelyAny" : "usually", { usual })),
        articles > stories && element("small", {}, say("withReprints", { count: articles })),
      ),
      sparkline(daily),
    ),
    parts.length > 0 && facts(say("including"), ...parts.map(partLink)),
    foldedList(`leading ${day} ${number}`, items, FIRST_LEADING, "headlines", "showMore"),
  );
}

function drawUnusual() {
  const { recentDay } = view;
  byId("unusual-card").hidden = !recentDay;
  if (!recentDay) return;
  const { day, before, hasHistory, isThin, growth } = recentDay;
  const choices = [...figures.recentDays]
    .reverse()
    .filter((each) => each.hasHistory || each === figures.recentDays[0])
    .map((each) => {
      const count = unusualInView(each).length;
      return button(
        `day ${each.day}`,
        () => choose({ recentDay: each }),
        { "aria-pressed": each === recentDay },
        written(each.day).slice(5),
        count > 0 && element("span", { class: "badge" }, whole(count)),
      );
    });
  fill("unusual-heading", say("unusual", { day: written(day) }));
  fill("unusual-days", ...(choices.length > 1 ? choices : []));
  if (!hasHistory) return fill("unusual", note(say("noHistory", { days: before.length })));
  const items = unusualInView(recentDay).map(unusualItem);
  fill(
    "unusual",
    isThin && element("p", { class: "warning" }, say("thinDay")),
    items.length
      ? foldedList(`unusual ${day}`, items, FIRST_UNUSUAL, "alarms")
      : element("p", { class: "calm" }, say("noneUnusual")),
    note(say("unusualNote"), growth >= 1.5 && say("grown", { growth })),
  );
}
