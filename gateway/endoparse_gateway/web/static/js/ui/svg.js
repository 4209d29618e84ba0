// Draws an SVG that the server sent as a tree of elements, since the page may parse no markup.

export function createSvg([tag, attributes, text, children]) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(text, ...children.map(createSvg));
  return element;
}
