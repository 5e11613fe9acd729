// A plain search of each case's id and source texts, with an excerpt around each match.

const EXCERPT_CONTEXT = 50; // characters on each side of a match
const EXCERPTS_WHEN_CLOSED = 3; // An open case shows them all.

// The phrase is literal text, except that case is ignored and any run of white space is a space.
function searchPattern(phrase) {
  const words = phrase.split(/\s+/).filter(Boolean);
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return words.length ? new RegExp(escaped.join("\\s+"), "gi") : null;
}

function searchableTexts(caseNode) {
  const passages = all(".passage:not([hidden]) > .prose", caseNode).map((prose) => ({
    heading: prose.previousElementSibling.textContent,
    source: sources.get(prose),
  }));
  return [{ heading: "Id", source: one("b", caseNode).textContent }, ...passages];
}

function* matchesIn(caseNode, pattern) {
  for (const { heading, source } of searchableTexts(caseNode)) {
    for (const { 0: text, index } of source.matchAll(pattern)) {
      yield { heading, source, start: index, end: index + text.length };
    }
  }
}

function excerptNode({ heading, source, start, end }) {
  const from = Math.max(0, start - EXCERPT_CONTEXT);
  const to = Math.min(source.length, end + EXCERPT_CONTEXT);
  return element("span", { className: "excerpt" }, [
    element("i", {}, [heading]),
    ` ${from > 0 ? "…" : ""}${source.slice(from, start)}`,
    element("mark", {}, [source.slice(start, end)]),
    `${source.slice(end, to)}${to < source.length ? "…" : ""}`,
  ]);
}

// Show the case's matches in its summary, and return whether it has any. With no pattern, it has.
function showMatches(caseNode, pattern) {
  one(".excerpts", caseNode)?.remove();
  if (!pattern) return true;
  const limit = caseNode.open ? Infinity : EXCERPTS_WHEN_CLOSED;
  const excerpts = [];
  for (const match of matchesIn(caseNode, pattern)) {
    if (excerpts.length === limit) {
      excerpts.push(element("i", {}, ["Open the proof to see the other matches."]));
      break;
    }
    excerpts.push(excerptNode(match));
  }
  if (!excerpts.length) return false;
  one("summary", caseNode).append(element("span", { className: "excerpts" }, excerpts));
  return true;
}
