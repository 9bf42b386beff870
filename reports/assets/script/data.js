// The report's index, as serialized by src/html/index.rs, and lookups in it.

import { decompressElement, parseJson } from "report/decompress.js";
import { getElement } from "report/dom.js";

/** @type {ReportIndex} */
export const report = parseJson(await decompressElement(getElement("#index")));

export const EQUATION_KINDS = ["colour", "alpha"];

/** The status classes that are highlighted and sorted first, in order of priority. */
export const ALERT_CLASSES = ["failing", "known", "changed", "unmatched"];

report.states.forEach((state, index) => (state.index = index));
// A later chunk holds a state's whole picture, and replaces the entry for its excerpt.
for (const element of document.scripts) {
  /** @type {[stateIndex: number, isWhole: boolean, passIndices: number[]][]} */
  const manifest = JSON.parse(element.dataset.pictures ?? "[]");
  manifest.forEach(([stateIndex, isWhole, passIndices], entryIndex) => {
    report.states[stateIndex].pictureSource = { element, entryIndex, isWhole, passIndices };
  });
}

/** @param {string | undefined} name */
export const findState = (name) => report.states.find((state) => state.name === name);

/** @param {string | undefined} name */
export const findApi = (name) => report.apis.find((api) => api.name === name);

/** Returns the layer that the route's `runner` parameter selects. @type {(route: Route) => Layer | undefined} */
export const findLayer = ({ runner }) => (runner ? report.layers[Number(runner)] : undefined);

/** Returns the comparison layer that includes the pass at `passIndex`. @param {number} passIndex */
export const findComparisonLayer = (passIndex) =>
  report.layers.find((layer) => getComparedPasses(layer)?.includes(passIndex));

/** Returns the before and after pass indices of a comparison layer. @param {Layer} layer */
export const getComparedPasses = ({ beforePassIndex, passIndex }) =>
  beforePassIndex === null ? undefined : [beforePassIndex, passIndex];

/** Returns the name of `factor` in `api`. @type {(api: string | undefined, factor: string) => string} */
export const getFactorName = (api, factor) => findApi(api)?.factorNames[report.factors.indexOf(factor)] ?? factor;

/** Returns the cells of `layer`, with their indices resolved to names. @param {Layer} layer */
export function getCells(layer) {
  layer.resolvedCells ??= layer.cells.map(([[api, format, equation, op, src, dest], counts]) => ({
    api: report.apis[api].name,
    format: report.formats[format],
    equation: EQUATION_KINDS[equation],
    op: report.ops[op],
    src: report.factors[src],
    dest: report.factors[dest],
    counts,
  }));
  return layer.resolvedCells;
}

/**
 * Returns the status class of `state` in `layer`, or undefined if the layer does not have the state.
 * @type {(state: State, layer: Layer) => string | undefined}
 */
export function getStatusClass(state, layer) {
  const row = state.rows[layer.passIndex];
  if (layer.beforePassIndex === null) return row?.statusClass;
  const before = state.rows[layer.beforePassIndex];
  if (!row || !before) return row || before ? "unmatched" : undefined;
  return row.status === before.status && row.hash === before.hash ? "same" : "changed";
}

/**
 * Returns the format and equations under which `layer` counts `state`.
 * @type {(state: State, layer: Layer) => Attribution}
 */
export const getAttribution = (state, layer) => layer.attributions[state.index] ?? state;

/** Returns the output hash, or undefined if the runner returned no output. @param {StateRow | null} row */
export const getOutputHash = (row) => (row && /[^0]/.test(row.hash) ? row.hash : undefined);

/** @param {StateRow | null} row */
export const isFailure = (row) => row?.statusClass === "failing" || row?.statusClass === "known";

/** @type {(state: State, passIndex: number) => boolean} */
export const hasPicture = (state, passIndex) => state.pictureSource?.passIndices.includes(passIndex) ?? false;
