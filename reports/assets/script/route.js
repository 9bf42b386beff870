// The URL fragment selects the view, and the history entry stores its scroll position.

const SCROLL_SAVE_DELAY_MS = 150;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let scrollSaveTimer;

/** @type {(hash: string) => Route} */
export const parseRoute = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

export const getCurrentRoute = () => parseRoute(location.hash);

/** @param {Route} route */
export function formatRoute(route) {
  const entries = Object.entries(route).filter(([, value]) => value !== undefined);
  const parameters = entries.map(([key, value]) => (value ? `${key}=${encodeURIComponent(value)}` : key));
  // `/`, `,` and `:` are valid in a fragment, and are left unescaped to keep state names readable.
  return `#${parameters.join("&").replace(/%2F|%2C|%3A/g, decodeURIComponent)}`;
}

/** @param {Route} route */
export function navigateTo(route) {
  location.hash = formatRoute(route);
}

/** Replaces the URL without adding a history entry or rendering. @param {Route} route */
export function replaceRoute(route) {
  history.replaceState(history.state, "", formatRoute(route));
}

/** Returns the scroll position of a history entry that was visited before. @type {() => number | undefined} */
export const getSavedScrollTop = () => history.state?.scrollTop;

function saveScrollTop() {
  clearTimeout(scrollSaveTimer);
  if (scrollY !== getSavedScrollTop()) history.replaceState({ scrollTop: scrollY }, "");
}

/** Views are rendered after a navigation, too late for the browser's own scroll restoration. */
export function trackScrollPosition() {
  history.scrollRestoration = "manual";
  // Browsers limit the rate of `replaceState`, so scroll events are debounced.
  addEventListener("scroll", () => {
    clearTimeout(scrollSaveTimer);
    scrollSaveTimer = setTimeout(saveScrollTop, SCROLL_SAVE_DELAY_MS);
  });
  for (const type of ["click", "keydown"]) addEventListener(type, saveScrollTop, { capture: true });
  addEventListener("hashchange", () => clearTimeout(scrollSaveTimer));
}
