/** A new element. Strings among `children` become text, never markup, so names from files are safe. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
