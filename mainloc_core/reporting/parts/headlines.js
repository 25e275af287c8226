// Articles as items of a list. The page holds only some: see shortlist.py.
const FIRST_HEADLINES = 8,
  FIRST_DOUBTFUL = 5,
  MORE_HEADLINES = 20;

const evidenceOf = (article) => article.evidence?.split("、").filter(Boolean) ?? [];
const fact = (key, value) => value && element("span", {}, `${say(key)} `, chinese(String(value)));
const facts = (...parts) =>
  element(
    "p",
    { class: "facts" },
    ...parts.filter(Boolean).flatMap((part) => [element("span", {}, part), " "]),
  );

function withEvidenceMarked(text, article) {
  const names = evidenceOf(article).sort((a, b) => b.length - a.length);
  const pattern = names.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const parts = pattern ? text.split(new RegExp(`(${pattern})`)) : [text];
  return parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
}

// The output has no bodies. So with no title it is a kept column, the excerpt, or the names found.
function textOf(article, isMarked) {
  const text = article.title ?? article.kept?.[1] ?? article.excerpt;
  const mentions = article.evidence
    ? say("mentions", { names: article.evidence })
    : say("mentionsNoPlace");
  const shown = text
    ? element("bdi", { lang: "zh-CN" }, ...(isMarked ? withEvidenceMarked(text, article) : [text]))
    : mentions;
  const link = { href: article.url, target: "_blank", rel: "noopener noreferrer" };
  return element(
    "p",
    { class: "headline" },
    !article.title &&
      element("span", { class: "tag" }, article.kept ? chinese(article.kept[0]) : say("untitled")),
    article.url ? element("a", link, shown) : shown,
  );
}

function excerptOf(article) {
  const { excerpt, title, kept } = article;
  if (!excerpt || excerpt === title || !(title || kept)) return null;
  return element("p", { class: "excerpt", lang: "zh-CN" }, ...withEvidenceMarked(excerpt, article));
}

function sourceOf(article) {
  const row = say("fileAndRow", { file: article.source_file, row: String(article.source_row) });
  return facts(fact("id", article.id), article.source_file && chinese(row));
}

function headlineItem(article) {
  return element(
    "li",
    {},
    textOf(article, false),
    excerptOf(article),
    facts(
      chinese(article.place.path),
      article.published?.replace(" 00:00", ""),
      article.outlet && chinese(article.outlet),
      article.corrected && say("corrected"),
    ),
    !article.title && sourceOf(article),
  );
}

function doubtfulItem(article, isFirstOfSample) {
  const answer = (path, confidence) => [
    chinese(path),
    " ",
    element("b", {}, confidence?.toFixed(2)),
  ];
  return element(
    "li",
    {},
    isFirstOfSample && element("p", { class: "warning" }, say("sampleFromHere")),
    textOf(article, true),
    excerptOf(article),
    element(
      "p",
      { class: "answers" },
      element("span", {}, ...answer(article.place.path, article.confidence)),
      " ",
      article.runner_up &&
        element(
          "span",
          {},
          `${say("or")} `,
          ...answer(article.runner_up, article.runner_up_confidence),
        ),
    ),
    facts(
      fact("evidence", article.evidence ?? say("noEvidence")),
      article.published?.slice(0, 10),
      article.outlet && chinese(article.outlet),
    ),
    sourceOf(article),
  );
}

function oneOfEachStory(articles) {
  const stories = new Set();
  return articles.filter(({ story }) => !stories.has(story) && stories.add(story));
}

function headlineList(key, articles, itemOf, first, whenEmpty) {
  const waiting = [...articles];
  if (!waiting.length) return [note(say(whenEmpty))];
  const list = element("ul", { class: "headlines" }, ...waiting.splice(0, first).map(itemOf));
  const more = button(
    `more ${key}`,
    () => {
      const added = waiting.splice(0, MORE_HEADLINES).map(itemOf);
      list.append(...added);
      added[0].tabIndex = -1;
      added[0].focus({ preventScroll: true });
      more.hidden = !waiting.length;
    },
    { class: "more" },
    say("showMore"),
  );
  return [list, waiting.length > 0 && more];
}

const newestFirst = [...headlines].sort((a, b) => {
  const [one, other] = [a.published ?? "", b.published ?? ""];
  return one === other ? 0 : one < other ? 1 : -1;
});

function drawHeadlines(articles) {
  const held = newestFirst.filter(
    (article) => holds(view.place, article.place) && isInRange(article.day, view),
  );
  const whenEmpty = articles && !held.length ? "noHeadlinesHeld" : "none";
  const isSome = held.length > 0 && held.length < articles;
  const newest = oneOfEachStory(held);
  const lacksText = newest
    .slice(0, FIRST_HEADLINES)
    .some((article) => !article.title && !article.kept && !article.excerpt);
  fill(
    "sample",
    ...headlineList("sample", newest, headlineItem, FIRST_HEADLINES, whenEmpty),
    isSome && note(say("someHeadlines")),
    lacksText && note(say("untitledNote")),
  );

  const doubtful = oneOfEachStory(
    held.filter((article) => !article.corrected).sort((a, b) => a.confidence - b.confidence),
  );
  const leastLeftOut = Math.min(...inside(view.place).map((place) => place.leastLeftOut ?? 1));
  const firstOfSample = isSome && doubtful.find((article) => article.confidence > leastLeftOut);
  const itemOf = (article) => doubtfulItem(article, article === firstOfSample);
  fill(
    "least-sure",
    ...headlineList("least-sure", doubtful, itemOf, FIRST_DOUBTFUL, whenEmpty),
    isSome && note(say("someHeadlines")),
  );
}
