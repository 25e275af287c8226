"use strict";
// Everything from the articles reaches the page as a text node, never as markup.
const figures = JSON.parse(document.getElementById("figures").textContent);
const ABROAD = "国外", NOWHERE = "无地域";
const TILES = `
  .    .    .    .      .    .    .    黑龙江
  .    .    .    内蒙古 .    北京 辽宁 吉林
  新疆 甘肃 宁夏 山西   河北 天津 .    .
  .    青海 陕西 河南   山东 江苏 .    .
  西藏 四川 重庆 湖北   安徽 浙江 上海 .
  .    云南 贵州 湖南   江西 福建 .    .
  .    .    广西 广东   香港 .    台湾 .
  国外 无地域 .  海南   澳门 .    .    .`.trim().split(/\s+/);
const MOST_COLUMNS = 92, DAY = 86400000;

const byId = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en");
const brief = new Intl.NumberFormat("en", { notation: "compact" }).format;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const articlesIn = (name) => figures.partitions[name]?.articles ?? 0;
const note = (text) => element("p", { className: "note" }, text);

function element(tag, { style, ...properties }, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children);
  return node;
}

function tally(pairs) {
  const totals = new Map();
  for (const [key, count] of pairs) totals.set(key, (totals.get(key) ?? 0) + count);
  return totals;
}

// Each row is a label, a count and perhaps the path that it opens.
function bars(rows) {
  const largest = Math.max(...rows.map((row) => row[1]));
  const lines = rows.sort((a, b) => b[1] - a[1]).map(([label, count, path]) =>
    element(path ? "button" : "div", { className: "bar", title: label, onclick: path && (() => show(path)) },
      element("span", {}, label),
      element("i", { style: { width: `${(100 * count) / largest}%` } }),
      element("b", {}, whole(count))));
  return lines.length ? lines : [note("None.")];
}

function columns(rows, ticks) {
  const largest = Math.max(1, ...rows.map((row) => row[1]));
  return [
    element("div", { className: "columns" }, ...rows.map(([label, count]) => element("i", {
      title: `${label}: ${whole(count)}`,
      style: { height: count ? `max(2px, ${(100 * count) / largest}%)` : 0 },
    }))),
    element("div", { className: "axis" }, ...ticks.map((tick) => element("span", {}, tick))),
  ];
}

function placesUnder(path) {
  if (!path.length) return Object.keys(figures.partitions).map((name) => [name, articlesIn(name), [name]]);
  const [partition, ...above] = path;
  const inside = (figures.partitions[partition]?.places ?? [])
    .filter(([names]) => above.every((name, level) => names[level] === name));
  const opens = new Set(inside.filter(([names]) => names[above.length + 1]).map(([names]) => names[above.length]));
  return [...tally(inside.map(([names, count]) => [names[above.length], count]))]
    .map(([name, count]) => [name ?? (partition === ABROAD ? "(no single country)" : "(no finer place)"), count, opens.has(name) ? [...path, name] : null]);
}

function volume(partitions) {
  const days = partitions.flatMap((partition) => Object.entries(partition.days));
  if (!days.length) return [note("These articles have no dates.")];
  const dates = days.map(([day]) => day).sort();
  const [first, last] = [dates[0], dates.at(-1)].map(Date.parse);
  const span = (last - first) / DAY;
  const [unit, width] = span < MOST_COLUMNS ? ["day", 10] : span < 40 * MOST_COLUMNS ? ["month", 7] : ["year", 4];
  const periods = [];
  for (let time = first; time <= last; time += DAY) periods.push([new Date(time).toISOString(), 0]);
  const rows = [...tally(periods.concat(days).map(([day, count]) => [day.slice(0, width), count]))];
  const [peak, most] = rows.reduce((best, row) => (row[1] > best[1] ? row : best));
  const undated = sum(partitions.map((partition) => partition.articles)) - sum(rows.map((row) => row[1]));
  return [
    ...columns(rows, [rows[0][0], rows.at(-1)[0]]),
    note(`By ${unit}; the most is ${whole(most)} (${peak}).` + (undated ? ` Without a date: ${whole(undated)}.` : "")),
  ];
}

function confidence(partitions) {
  const counts = Array.from({ length: 10 }, (_, bin) => sum(partitions.map((partition) => partition.confidence[bin])));
  if (!sum(counts)) return [note("None.")];
  return [
    ...columns(counts.map((count, bin) => [`${bin / 10} to ${(bin + 1) / 10}`, count]), ["0", "0.5", "1"]),
    note(`${Math.round((100 * counts[9]) / sum(counts))}% are at 0.9 or more. Under 0.7: ${whole(sum(counts.slice(0, 7)))}.`),
  ];
}

function headlines(partitions, kind) {
  const lowest = partitions.flatMap((partition) => partition[kind]).sort((a, b) => a.key - b.key).slice(0, 6);
  return lowest.map((row) => element("li", { title: `id ${row.id}` },
    row.title || `(no title; id ${row.id})`,
    element("small", {}, `${row.place} · ${row.confidence.toFixed(2)}` +
      (kind === "leastSure" && row.runnerUp ? ` · or ${row.runnerUp}` : ""))));
}

function tiles(chosen) {
  const largest = Math.max(1, ...Object.values(figures.provinces).map(articlesIn));
  return TILES.map((short) => {
    if (short === ".") return element("span", {});
    const name = figures.provinces[short] ?? short, count = articlesIn(name);
    const depth = short in figures.provinces ? Math.sqrt(count / largest) : 0;
    const background = depth ? `hsl(190 ${40 + 28 * depth}% ${94 - 68 * depth}%)` : "#efefea";
    return element("button", {
      title: `${name}: ${whole(count)}`,
      ariaPressed: String(name === chosen),
      style: { background, color: depth > 0.72 ? "#fff" : "" },
      onclick: () => show(name === chosen ? [] : [name]),
    }, short, element("small", {}, brief(count)));
  });
}

function show(path) {
  const chosen = path[0];
  const partitions = Object.entries(figures.partitions).filter(([name]) => !chosen || name === chosen).map(([, each]) => each);
  const trail = ["All places", ...path].map((name, level) =>
    level < path.length ? element("button", { onclick: () => show(path.slice(0, level)) }, name) : name);
  byId("trail").replaceChildren(...trail);
  byId("map").replaceChildren(...tiles(chosen));
  byId("places").replaceChildren(...bars(placesUnder(path)));
  byId("time").replaceChildren(...volume(partitions));
  byId("confidence").replaceChildren(...confidence(partitions));
  byId("sample").replaceChildren(...headlines(partitions, "sample"));
  byId("least-sure").replaceChildren(...headlines(partitions, "leastSure"));
  for (const label of document.querySelectorAll(".chosen")) label.textContent = chosen ?? "";
}

const articles = sum(Object.keys(figures.partitions).map(articlesIn));
const totals = {
  Articles: articles,
  Domestic: articles - articlesIn(ABROAD) - articlesIn(NOWHERE),
  Abroad: articlesIn(ABROAD),
  "No single place": articlesIn(NOWHERE),
  Rejected: sum(figures.rejects.map((row) => row[1])),
};
byId("name").textContent = figures.name;
byId("totals").append(...Object.entries(totals).map(([label, count]) =>
  element("div", {}, element("dt", {}, label), element("dd", {}, whole(count)))));
byId("countries").append(...bars(placesUnder([ABROAD])).slice(0, 10));
byId("rejects").append(...bars(figures.rejects));
show([]);
