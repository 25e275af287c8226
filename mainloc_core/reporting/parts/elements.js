// Words, numbers and small parts of the page. All text reaches it as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const words = JSON.parse(byId("words").textContent);
const language = document.documentElement.lang;
const whole = new Intl.NumberFormat(language, { maximumFractionDigits: 1 }).format;
const compact = new Intl.NumberFormat(language, {
  notation: "compact",
  maximumSignificantDigits: 3,
}).format;
const brief = (number) => (number < 10000 ? whole(number) : compact(number));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);

// A phrase of words.toml, with its {blanks} filled in.
function say(key, blanks = {}) {
  const phrase = (blanks.count === 1 && words[`${key}One`]) || words[key];
  return phrase.replace(/{(\w+)}/g, (_, name) =>
    typeof blanks[name] === "number" ? whole(blanks[name]) : blanks[name],
  );
}

function filled(node, { onclick, style, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  if (onclick) node.addEventListener("click", onclick);
  Object.assign(node.style, style);
  node.append(...children.filter(Boolean));
  return node;
}

const element = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
const note = (...texts) => element("p", { class: "note" }, texts.filter(Boolean).join(" "));
const chinese = (text) => element("bdi", { lang: "zh-CN" }, text);

// By its key a control is found again after the page is redrawn, so that it keeps the focus.
function button(key, onclick, attributes, ...children) {
  return element(
    "button",
    { type: "button", "data-key": key, onclick, ...attributes },
    ...children,
  );
}

const choice = (key, label, isChosen, onclick) =>
  button(key, onclick, { "aria-pressed": isChosen }, label);

// The keys of the lists that the reader has asked to see whole.
const unfolded = new Set();

// On screen a long list stops at `shown` items until it is unfolded. In print it is whole.
function foldedList(key, items, shown, className, offer = "showAll") {
  const list = element("ul", { class: className }, ...items);
  if (items.length <= shown + 1) return list;
  const toggle = button(
    `fold ${key}`,
    () => {
      if (!unfolded.delete(key)) unfolded.add(key);
      refresh();
      if (!unfolded.has(key)) toggle.scrollIntoView({ block: "nearest" });
    },
    { class: "more" },
  );
  function refresh() {
    const isWhole = unfolded.has(key);
    items.slice(shown).forEach((item) => item.classList.toggle("folded", !isWhole));
    toggle.textContent = isWhole ? say("showFewer") : say(offer, { count: items.length });
    toggle.setAttribute("aria-expanded", isWhole);
  }
  refresh();
  return element("div", {}, list, toggle);
}

// Each row has a `label` and a `count`. One with `open` is a button, and needs a `key`.
function bars(key, rows, shown) {
  if (!rows.length) return note(say("none"));
  rows.sort((a, b) => b.count - a.count);
  const most = Math.max(1, rows[0].count);
  const items = rows.map((row) => {
    const parts = [
      element("span", {}, row.label, row.aside && element("small", {}, ` ${row.aside}`)),
      element("i", { style: { width: `${(100 * row.count) / most}%` } }),
      element("b", {}, whole(row.count)),
    ];
    const attributes = { class: "bar", "aria-current": row.isChosen };
    return element(
      "li",
      {},
      row.open
        ? button(row.key, row.open, attributes, ...parts)
        : element("div", attributes, ...parts),
    );
  });
  if (rows.findIndex((row) => row.isChosen) >= shown) unfolded.add(key);
  return foldedList(key, items, shown, "bars");
}
