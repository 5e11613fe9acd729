// Searching the cases. A phrase is found as it is written in the source, or as it is seen.

const printed = new Map();

// What a command such as \le or \gcd puts on the page. KaTeX knows; \textbf and \frac give nothing.
function printedBy(command) {
  if (katexState !== "ready") return "";
  if (!printed.has(command)) {
    const node = element("span");
    try {
      katex.render(command, node, { strict: "ignore", output: "html" });
    } catch {
      node.replaceChildren();
    }
    printed.set(command, node.textContent);
  }
  return printed.get(command);
}

const asWritten = (text) => text.replace(/\s+/g, " ").toLowerCase();

// The characters that a reader sees, without the spaces and the marks that only format them.
function asSeen(text) {
  return text
    .replace(/\\[a-zA-Z]+/g, printedBy)
    .normalize("NFKC")
    .replace(/\\[()[\],;:!]|[\s\u200b$*_^{}`'"‘’“”#&\\]+/g, "")
    .replaceAll("−", "-")
    .replaceAll("∣", "|")
    .toLowerCase();
}

const searchable = new Map();
katexSettled.then(() => searchable.clear());

function textOfCase(node) {
  if (!searchable.has(node)) {
    const parts = all("summary, p.passage, .prose", node);
    const text = parts.map((part) => sources.get(part) ?? part.textContent).join(" ");
    searchable.set(node, { written: asWritten(text), seen: asSeen(text) });
  }
  return searchable.get(node);
}

// Return a test of whether a case holds the phrase.
function holding(phrase) {
  const written = asWritten(phrase.trim());
  const seen = asSeen(phrase);
  if (!written) return () => true;
  return (node) => {
    const text = textOfCase(node);
    return text.written.includes(written) || (seen !== "" && text.seen.includes(seen));
  };
}
