// A keyboard-navigable grid of state counts. Each cell has the colour of its highest-priority status class.

import { ALERT_CLASSES, report } from "report/data.js";
import { createArrowKeyListener, createElement, findElement } from "report/dom.js";
import { formatThousands, sumNumbers } from "report/numbers.js";

/** The classes of states that were not tested. */
const UNTESTED_CLASSES = ["unjudged", "unsupported"];

/** @type {Record<string, string | undefined>} */
const LEGEND_LABELS = {
  failing: "new failures",
  known: "known failures",
  unmatched: "in one run only",
  "not-run": "not run",
  "partly-untested": "partly unjudged or unsupported",
};

/** Counts the states whose class is in `ALERT_CLASSES`. @param {ClassCounts} counts */
export const countAlerts = (counts) =>
  sumNumbers(ALERT_CLASSES.map((name) => counts[report.statusClasses.indexOf(name)]));

/**
 * Sums the counts of `cells` under each key that `getKeys` returns.
 * @type {(cells: Cell[], getKeys: (cell: Cell) => Iterable<string>) => Map<string, ClassCounts>}
 */
export function sumCountsByKey(cells, getKeys) {
  /** @type {Map<string, ClassCounts>} */
  const totals = new Map();
  for (const cell of cells) {
    for (const key of getKeys(cell)) {
      totals.set(key, totals.get(key)?.map((count, index) => count + cell.counts[index]) ?? cell.counts);
    }
  }
  return totals;
}

/**
 * @param {object} grid
 * @param {string} grid.label
 * @param {[string, string]} grid.axisLabels The labels of the row axis and the column axis.
 * @param {string[]} grid.rows
 * @param {string[]} grid.columns
 * @param {(key: string) => string} grid.getHeaderText
 * @param {Map<string, ClassCounts>} grid.counts Keyed by row and column, joined with a space.
 * @param {(row: string, column: string, alertClass?: string) => void} grid.onOpen Gets the class whose count the cell shows.
 */
export function createHeatMap({ label, axisLabels, rows, columns, getHeaderText, counts, onOpen }) {
  const hint = "Point at a cell for its counts. Click to open its states.";
  const readout = createElement("p.readout", { "aria-hidden": "true" }, hint);
  const rowHeaders = rows.map((row) => createElement("th", { scope: "row" }, getHeaderText(row)));
  const columnHeaders = columns.map((column) =>
    createElement("th", { scope: "col" }, createElement("span", {}, getHeaderText(column))),
  );
  const buttons = rows.map((row, y) =>
    columns.map((column, x) => {
      const cellCounts = counts.get(`${row} ${column}`);
      const button = createCellButton(cellCounts, `${getHeaderText(row)} × ${getHeaderText(column)}`);
      Object.assign(button.dataset, { row, column });
      if (cellCounts) button.onclick = () => onOpen(row, column, button.dataset.alertClass);
      button.onpointerover = button.onfocus = () => {
        readout.textContent = button.ariaLabel;
        rowHeaders.forEach((header, index) => header.classList.toggle("active", index === y));
        columnHeaders.forEach((header, index) => header.classList.toggle("active", index === x));
      };
      button.onkeydown = createArrowKeyListener((dx, dy) => moveFocus(buttons, x + dx, y + dy));
      return button;
    }),
  );
  const axisTexts = [`${axisLabels[1]} →`, `${axisLabels[0]} ↓`].map((text) => createElement("span", {}, text));
  const head = createElement(
    "thead",
    {},
    createElement("tr", {}, createElement("td.axes", {}, axisTexts), columnHeaders),
  );
  const cells = buttons.map((rowButtons) => rowButtons.map((button) => createElement("td", {}, button)));
  const tableRows = rowHeaders.map((header, y) => createElement("tr", {}, header, cells[y]));
  const body = createElement("tbody", {}, tableRows);
  const table = createElement("table.heat-map", { role: "grid", "aria-label": label }, head, body);
  (findElement("button[data-alert]", table) ?? buttons[0][0]).tabIndex = 0;
  return [createElement("div.scroll", {}, table), readout, createLegend(table)];
}

/** Focuses the button at `x`, `y`, and makes it the grid's only tab stop. @type {(buttons: HTMLElement[][], x: number, y: number) => void} */
function moveFocus(buttons, x, y) {
  const target = buttons[y]?.[x];
  if (!target) return;
  for (const button of buttons.flat()) button.tabIndex = button === target ? 0 : -1;
  target.focus();
}

/** @type {(counts: ClassCounts | undefined, cellName: string) => HTMLButtonElement} */
function createCellButton(counts = [], cellName) {
  const entries = counts.map((count, index) => ({ name: report.statusClasses[index], count }));
  const nonzeroEntries = entries.filter(({ count }) => count > 0);
  const { name, count } = nonzeroEntries[0] ?? { name: "not-run", count: 0 };
  const summary =
    nonzeroEntries.map((entry) => `${formatThousands(entry.count)} ${entry.name}`).join(", ") || "not run";
  const attributes = { type: "button", tabindex: -1, "aria-label": `${cellName}: ${summary}` };
  const button = createElement(`button.cell.${name}`, attributes);
  if (ALERT_CLASSES.includes(name)) {
    const fraction = count / sumNumbers(counts);
    Object.assign(button.dataset, { alert: fraction >= 0.5 ? "most" : "some", alertClass: name });
    button.style.setProperty("--fraction", fraction.toFixed(2));
    button.textContent = count < 1000 ? `${count}` : `${Math.floor(count / 1000)}k`;
  }
  const hasUntested = nonzeroEntries.some((entry) => UNTESTED_CLASSES.includes(entry.name));
  button.classList.toggle("partly-untested", hasUntested && !UNTESTED_CLASSES.includes(name));
  return button;
}

/** @param {HTMLElement} table */
function createLegend(table) {
  const usedClasses = [...report.statusClasses, "not-run", "partly-untested"].filter((name) =>
    findElement(`.${name}`, table),
  );
  const items = usedClasses.map((name) =>
    createElement("li", {}, createElement(`i.cell.${name}`), LEGEND_LABELS[name] ?? name),
  );
  const hasAlerts = usedClasses.some((name) => ALERT_CLASSES.includes(name));
  return createElement(
    "ul.legend",
    {},
    items,
    hasAlerts && createElement("li", {}, "stronger colour: a larger share of the cell"),
  );
}
