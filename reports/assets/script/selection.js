// Filters and sorts the listed states by a route's parameters.

import {
  ALERT_CLASSES,
  EQUATION_KINDS,
  findApi,
  findComparisonLayer,
  findLayer,
  getAttribution,
  getFactorName,
  getOutputHash,
  getStatusClass,
  hasPicture,
  isFailure,
  report,
} from "report/data.js";

const CELL_KEYS = /** @type {const} */ (["api", "format", "equation", "op", "src", "dest"]);
const FILTER_KEYS = ["q", "show", "finding", ...CELL_KEYS, "factor"];

/**
 * The values of `show` that test one pass's row. Any value in neither table is a status class.
 * @type {Record<string, (row: StateRow, state: State, passIndex: number) => unknown>}
 */
const ROW_FILTERS = {
  run: (row) => row.pixelCount > 0 || row.status === "invalid, but accepted",
  failures: isFailure,
  crashed: (row) => row.status === "crashed",
  declined: (row) => row.status === "declined",
  refused: (row) => row.status.endsWith("refused"),
  flaky: (row) => row.isFlaky,
  emulated: (row) => row.isEmulated,
  pictured: (_, state, passIndex) => hasPicture(state, passIndex),
  "bits-differ": (_, state) => new Set(state.rows.map(getOutputHash).filter(Boolean)).size > 1,
};

/**
 * The values of `show` that test the rows of two compared passes.
 * @type {Record<string, (before: StateRow | null, after: StateRow | null, statusClass?: string) => unknown>}
 */
const COMPARISON_FILTERS = {
  changed: (_before, _after, statusClass) => statusClass === "changed",
  same: (_before, _after, statusClass) => statusClass === "same",
  "now-failing": (before, after) => before && !isFailure(before) && isFailure(after),
  "now-right": (before, after) => isFailure(before) && ["exact", "permitted"].includes(after?.statusClass ?? ""),
  "only-before": (before, after) => before && !after,
  "only-after": (before, after) => after && !before,
};

/** Returns the parameters of `route` that filter states. @type {(route: Route) => Route} */
export const extractFilters = (route) => Object.fromEntries(FILTER_KEYS.map((key) => [key, route[key] || undefined]));

/** Returns the layer that `route` selects, or all layers if it selects none. @param {Route} route */
export function getSelectedLayers(route) {
  const layer = findLayer(route);
  return layer ? [layer] : report.layers;
}

/** @type {(cell: Partial<Cell>, route: Route) => boolean} */
export function matchesCell(cell, route) {
  const { factor } = route;
  const usesFactor = () => report.opsWithFactors.includes(cell.op ?? "") && [cell.src, cell.dest].includes(factor);
  return CELL_KEYS.every((key) => !route[key] || route[key] === cell[key]) && (!factor || usesFactor());
}

/** Returns the states that `route` selects, sorted by `computeRank`. @param {Route} route */
export function selectStates(route) {
  const layers = getSelectedLayers(route);
  const searchTerms = normalizeText(route.q ?? "").match(/[^\s*]+/g) ?? [];
  const selected = [];
  for (const state of report.states) {
    const matchingLayers = layers.filter(
      (layer) =>
        matchesAttribution(state, layer, route) &&
        matchesStatus(state, layer, route) &&
        matchesSearch(state, layer, searchTerms),
    );
    if (matchingLayers.length === 0) continue;
    selected.push({ state, rank: Math.min(...matchingLayers.map((layer) => computeRank(state, layer))) });
  }
  return selected.sort((a, b) => a.rank - b.rank).map(({ state }) => state);
}

/** Removes letter case and `_`, so that either API's name for a factor matches both. @param {string} text */
const normalizeText = (text) => text.toLowerCase().replaceAll("_", "");

/**
 * Tests whether each of `terms` occurs in the state's name or in the name of a model of its finding.
 * @type {(state: State, layer: Layer, terms: string[]) => boolean}
 */
function matchesSearch(state, { passIndex }, terms) {
  if (terms.length === 0) return true;
  const models = report.passes[passIndex].findingModels[state.rows[passIndex]?.findingIndex ?? -1] ?? [];
  const text = normalizeText([state.name, ...models].join(" "));
  return terms.every((term) => text.includes(term));
}

/** @type {(state: State, layer: Layer, route: Route) => boolean} */
function matchesAttribution(state, layer, route) {
  const { format, equations } = getAttribution(state, layer);
  if (!route.equation) return matchesCell({ api: state.api, format }, route);
  const equation = equations?.[EQUATION_KINDS.indexOf(route.equation)];
  return Boolean(equation) && matchesCell({ api: state.api, format, equation: route.equation, ...equation }, route);
}

/** @type {(state: State, layer: Layer, route: Route) => boolean} */
function matchesStatus(state, layer, { show, finding }) {
  const [statusClass, row] = [getStatusClass(state, layer), state.rows[layer.passIndex]];
  if (!statusClass || (finding && row?.findingIndex !== Number(finding))) return false;
  if (!show) return true;
  if (Object.hasOwn(ROW_FILTERS, show)) return Boolean(row && ROW_FILTERS[show](row, state, layer.passIndex));
  if (!Object.hasOwn(COMPARISON_FILTERS, show)) {
    // A comparison layer also matches the class of its second pass, so that changing the layer keeps the filter.
    return statusClass === show || row?.statusClass === show;
  }
  const comparison = findComparisonLayer(layer.passIndex);
  if (!comparison || comparison.beforePassIndex === null) return false;
  const [before, after] = [state.rows[comparison.beforePassIndex], state.rows[comparison.passIndex]];
  return Boolean(COMPARISON_FILTERS[show](before, after, getStatusClass(state, comparison)));
}

/**
 * Returns a sort key: alert classes first, and within a class whole pictures, then excerpts, then no picture.
 * @type {(state: State, layer: Layer) => number}
 */
function computeRank(state, layer) {
  const alertIndex = ALERT_CLASSES.indexOf(getStatusClass(state, layer) ?? "");
  const pictureRank = hasPicture(state, layer.passIndex) ? Number(!state.pictureSource?.isWhole) : 2;
  return (alertIndex < 0 ? ALERT_CLASSES.length : alertIndex) * 3 + pictureRank;
}

/** Returns the selected layer in which `state` has the lowest rank. @type {(state: State, route: Route) => Layer} */
export function findBestLayer(state, route) {
  const layers = getSelectedLayers(route).filter((layer) => getStatusClass(state, layer));
  return layers.sort((a, b) => computeRank(state, a) - computeRank(state, b))[0] ?? report.layers[0];
}

/** Describes each filter of `route` for which the list has no control. @param {Route} route */
export function describeFilters({ finding, api, format, equation, op, src, dest, factor }) {
  return [
    finding && `finding ${Number(finding) + 1}`,
    findApi(api)?.title,
    format,
    equation && `${equation} equation`,
    op,
    src && `source ${getFactorName(api, src)}`,
    dest && `destination ${getFactorName(api, dest)}`,
    factor && `with ${getFactorName(api, factor)}`,
  ].filter(Boolean);
}
