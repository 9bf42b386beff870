// Renders the view that the URL selects, and handles the global controls: search, shortcuts and copy buttons.

import { findElement, getElement, getEventTarget, setChildren, setChildrenKeepingFocus } from "report/dom.js";
import { createListView } from "report/list.js";
import { renderMatrices } from "report/matrix.js";
import { getCurrentRoute, getSavedScrollTop, navigateTo, replaceRoute, trackScrollPosition } from "report/route.js";
import { describeFilters } from "report/selection.js";
import { createStateView } from "report/state.js";
import { restoreTheme, toggleTheme } from "report/theme.js";
import { observeThumbnails } from "report/thumbnails.js";

const COPY_FEEDBACK_MS = 1500;

const [overview, detail] = [getElement("#overview"), getElement("#detail")];
const searchInput = /** @type {HTMLInputElement} */ (getElement("#search"));
const overviewTitle = document.title;
/** @type {Shortcuts | undefined} */
let viewShortcuts;
/** The scroll position and focus of the overview when it was last hidden. @type {{top: number, focus: HTMLElement | null}} */
let overviewPosition;

async function renderRoute() {
  const [hash, route, savedScrollTop] = [location.hash, getCurrentRoute(), getSavedScrollTop()];
  const view = "state" in route ? await createStateView(route) : { content: "list" in route && createListView(route) };
  // The URL can change while a picture is decompressed.
  if (hash !== location.hash) return;
  viewShortcuts = view.shortcuts;
  document.title = route.state ? `${route.state} · blendcheck` : overviewTitle;
  if (document.activeElement !== searchInput) searchInput.value = route.q ?? "";
  if (view.content) showDetail(view.content);
  else showOverview(route);
  view.onAttached?.();
  if (savedScrollTop !== undefined) scrollTo(0, savedScrollTop);
  document.body.dataset.renderedHash = hash;
}

/** @param {Content} content */
function showDetail(content) {
  if (!overview.hidden) overviewPosition = { top: scrollY, focus: findElement(":focus", overview) };
  [overview.hidden, detail.hidden] = [true, false];
  setChildrenKeepingFocus(detail, content);
  if (document.activeElement !== searchInput && !detail.contains(document.activeElement)) {
    (findElement(".image-grid", detail) ?? detail).focus({ preventScroll: true });
  }
  scrollTo(0, 0);
}

/** @param {Route} route */
function showOverview(route) {
  const [sectionId = ""] = Object.keys(route);
  const isReturning = overview.hidden && (sectionId === "" || "runner" in route);
  [overview.hidden, detail.hidden] = [false, true];
  setChildren(detail);
  renderMatrices(route);
  if (isReturning) {
    overviewPosition.focus?.focus({ preventScroll: true });
    scrollTo(0, overviewPosition.top);
  } else if (sectionId !== "") {
    document.getElementById(sectionId)?.scrollIntoView();
  }
}

/** Searches all states. Only the Runner and Show menus of a list without other filters stay in effect. */
function searchStates() {
  const route = getCurrentRoute();
  const q = searchInput.value || undefined;
  if (!("list" in route) || describeFilters(route).length > 0) return navigateTo({ list: "", q });
  replaceRoute({ ...route, q, rows: undefined });
  renderRoute();
}

function focusSearch() {
  searchInput.focus();
  searchInput.select();
}

function openFirstMatch() {
  searchInput.blur();
  findElement(".states a", detail)?.click();
}

function returnToOverview() {
  searchInput.blur();
  if (overview.hidden) navigateTo({});
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  /** @type {Shortcuts} */
  const shortcuts = { Escape: returnToOverview };
  if (event.target === searchInput) shortcuts.Enter = openFirstMatch;
  else if (!getEventTarget(event).matches("select")) Object.assign(shortcuts, { "/": focusSearch }, viewShortcuts);
  if (!Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
}

/** Copies the element that a button's `data-copy` selects within its `data-copy-scope`. @param {MouseEvent} event */
async function handleCopyClick(event) {
  const button = getEventTarget(event);
  const scope = button.closest("[data-copy-scope]");
  if (!scope || !button.dataset.copy) return;
  const source = getElement(button.dataset.copy, scope);
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // The clipboard API is unavailable to pages served over plain HTTP.
    source.closest("details")?.setAttribute("open", "");
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected: press copy";
  }
  setTimeout(() => (button.textContent = label), COPY_FEEDBACK_MS);
}

restoreTheme();
trackScrollPosition();
addEventListener("hashchange", renderRoute);
addEventListener("keydown", handleKeyDown);
addEventListener("click", handleCopyClick);
searchInput.addEventListener("input", searchStates);
getElement("#theme").addEventListener("click", toggleTheme);
await renderRoute();
observeThumbnails();
