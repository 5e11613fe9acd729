// DOM helpers. Untrusted text enters a page only as text nodes, or through KaTeX with trust off.

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function element(tag, properties = {}, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

const link = (href, words) => element("a", { href }, [words]);
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
