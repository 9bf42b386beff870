// The light or dark theme, stored in `localStorage`.

const STORAGE_KEY = "blendcheck-theme";
const { style } = document.documentElement;

export function restoreTheme() {
  try {
    style.colorScheme = localStorage.getItem(STORAGE_KEY) ?? "";
  } catch {
    // Storage is unavailable in a sandboxed frame, so the system theme applies.
  }
}

export function toggleTheme() {
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  try {
    localStorage.setItem(STORAGE_KEY, style.colorScheme);
  } catch {
    // Without storage, the theme lasts until the page is reloaded.
  }
}
