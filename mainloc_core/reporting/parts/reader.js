// A drawing of which one item at a time is read out, by pointer, keys or buttons.
// An item has a `label`, a `count` and perhaps `open`. `itemAt` gives the position of the item
// under a pointer, and `mark` shows the item at a position in the drawing.
function reader(area, { key, title, items, first, itemAt, mark, openLabel }) {
  const reading = element("p", { class: "reading" }),
    last = items.length - 1;
  let current = 0;

  function read(at) {
    current = Math.min(last, Math.max(0, at));
    const { label, count } = items[current],
      articles = say("articles", { count });
    reading.replaceChildren(element("span", {}, label), " ", element("b", {}, articles));
    area.setAttribute("aria-valuenow", current);
    area.setAttribute("aria-valuetext", `${label}, ${articles}`);
    mark(current);
  }
  const open = () => items[current].open?.();
  const leap = Math.ceil(items.length / 10);
  const moves = {
    ArrowLeft: -1,
    ArrowDown: -1,
    ArrowRight: 1,
    ArrowUp: 1,
    PageDown: -leap,
    PageUp: leap,
    Home: -last,
    End: last,
  };
  area.addEventListener("keydown", (event) => {
    const isOurs = event.key in moves || event.key === "Enter";
    if (!isOurs || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.key === "Enter") open();
    else read(current + moves[event.key]);
  });
  area.addEventListener("pointerdown", (event) => read(itemAt(event)));
  area.addEventListener("pointermove", (event) => read(itemAt(event)));
  area.addEventListener("click", (event) => event.pointerType === "mouse" && open());
  const range = { "aria-valuemin": 0, "aria-valuemax": last };
  filled(area, { role: "slider", tabindex: 0, "data-key": key, "aria-label": title, ...range }, []);
  read(first);

  const controls = element(
    "div",
    { class: "choices" },
    button(`${key} previous`, () => read(current - 1), { "aria-label": say("previous") }, "‹"),
    button(`${key} next`, () => read(current + 1), { "aria-label": say("next") }, "›"),
    items[0].open && button(`${key} open`, open, {}, openLabel),
  );
  return element(
    "div",
    { class: "chart" },
    element("div", { class: "top" }, reading, controls),
    area,
  );
}
