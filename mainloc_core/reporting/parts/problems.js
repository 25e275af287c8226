// What could not be read. It has no place or date, so it is the whole folder's, whatever was chosen.
const rejectedCount = sum(figures.rejects.map(([, count]) => count));
const reasonInWords = (reason) => words[`reason ${reason}`] ?? reason;

function failureInWords(message) {
  if (language === "en") return facts(message);
  const key = Object.keys(words).find(
    (each) => each.startsWith("failure ") && new RegExp(each.replace("failure ", "")).test(message),
  );
  const original = element(
    "details",
    {},
    element("summary", {}, say("originalMessage")),
    facts(message),
  );
  return element("div", {}, facts(words[key]), original);
}

function drawProblems() {
  const { failedFiles, rejects, rejectsByFile } = figures;
  const item = (file, details) =>
    element("li", {}, element("p", { class: "file" }, chinese(file)), details);
  if (failedFiles.length) {
    const show = () => byId("problems-heading").focus();
    byId("alert").hidden = false;
    fill(
      "alert",
      say("failedAlert", { count: failedFiles.length }),
      button("problems", show, {}, say("seeWhy")),
    );
    const items = failedFiles.map(([file, reason]) => item(file, failureInWords(reason)));
    fill(
      "failed",
      element("h3", {}, say("failedFiles")),
      foldedList("failed", items, 5, "headlines"),
    );
  }
  if (rejects.length) {
    const items = rejectsByFile.map(([file, reason, count, row]) =>
      item(file, facts(reasonInWords(reason), say("rejectedFrom", { count, row: String(row) }))),
    );
    fill(
      "rejects",
      element("h3", {}, say("rejected")),
      bars(
        "reasons",
        rejects.map(([reason, count]) => ({ label: reasonInWords(reason), count })),
        8,
      ),
      foldedList("rejects", items, 3, "headlines"),
      note(say("rejectsNote")),
    );
  } else if (!failedFiles.length) {
    fill("rejects", note(say("noProblems")));
  }
}
