// DOM helpers. Strings become only text nodes, so no name or message can be interpreted as markup.

/**
 * @template {string} Tag
 * @param {Tag} tag A tag name, optionally followed by `.class` suffixes.
 * @param {Record<string, unknown>} attributes An `on...` key adds a listener. False, null and undefined are skipped.
 * @param {...Content} children
 */
export function createElement(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), /** @type {EventListener} */ (value));
    else if (isPresent(value)) element.setAttribute(key, value === true ? "" : `${value}`);
  }
  setChildren(element, children);
  return /** @type {ElementOf<Tag>} */ (element);
}

/** @type {(element: Element, ...children: Content[]) => void} */
export function setChildren(element, ...children) {
  const nodes = /** @type {unknown[]} */ (children).flat(Infinity).filter(isPresent);
  element.replaceChildren(.../** @type {(Node | string)[]} */ (nodes));
}

/**
 * Like `setChildren`, and moves the focus to the new control whose `name` equals that of the focused one.
 * @type {(container: Element, ...children: Content[]) => void}
 */
export function setChildrenKeepingFocus(container, ...children) {
  const name = findElement(":focus", container)?.getAttribute("name");
  setChildren(container, children);
  if (name) findElement(`[name="${name}"]`, container)?.focus();
}

/** @param {unknown} value */
function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

/** @type {(selector: string, root?: ParentNode) => HTMLElement | null} */
export const findElement = (selector, root = document) => root.querySelector(selector);

/**
 * Like `findElement`, for a `selector` that always matches.
 * @type {(selector: string, root?: ParentNode) => HTMLElement}
 */
export const getElement = (selector, root) => /** @type {HTMLElement} */ (findElement(selector, root));

/** @param {Event} event */
export const getEventTarget = (event) => /** @type {HTMLElement} */ (event.target);

/**
 * @param {string} label
 * @param {(string | number)[][]} options The value and text of each option.
 * @param {string | number | undefined} selectedValue
 * @param {(value: string) => void} onChange
 */
export function createDropDown(label, options, selectedValue, onChange) {
  const items = options.map(([value, text]) =>
    createElement("option", { value, selected: `${value}` === `${selectedValue}` }, `${text}`),
  );
  const select = createElement("select", { name: label }, items);
  select.onchange = () => onChange(select.value);
  return createElement("label.field", {}, createElement("span", {}, label), select);
}

/** @type {(name: string, text: string, onclick: () => void, attributes?: object) => HTMLElement} */
export const createButton = (name, text, onclick, attributes) =>
  createElement("button", { type: "button", name, onclick, ...attributes }, text);

/** Creates a block that shows `command`, with a copy button. @param {string} command */
export function createCommandBlock(command) {
  const button = createElement("button", { type: "button", "data-copy": "pre" }, "Copy");
  return createElement("div.command", { "data-copy-scope": true }, createElement("pre.rerun", {}, command), button);
}

/** @type {Record<string, number[] | undefined>} */
const ARROW_KEY_OFFSETS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Creates a key listener that calls `onMove` for each arrow key. @param {(dx: number, dy: number) => void} onMove */
export const createArrowKeyListener = (onMove) => (/** @type {KeyboardEvent} */ event) => {
  const offset = ARROW_KEY_OFFSETS[event.key];
  if (!offset || event.altKey) return;
  event.preventDefault();
  onMove(offset[0], offset[1]);
};
