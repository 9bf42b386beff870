// The factor-by-factor matrix and the format-by-factor coverage grid, which share their controls.

import { EQUATION_KINDS, findApi, findLayer, getCells, getFactorName, report } from "report/data.js";
import { createDropDown, createElement, findElement, setChildren, setChildrenKeepingFocus } from "report/dom.js";
import { countAlerts, createHeatMap, sumCountsByKey } from "report/heat-map.js";
import { formatThousands, sumNumbers } from "report/numbers.js";
import { navigateTo, replaceRoute } from "report/route.js";
import { matchesCell, selectStates } from "report/selection.js";

/** @typedef {{runner: string, api: string, equation: string, op?: string, format?: string}} MatrixOptions */

// A probe's page has neither section.
const matrixContainer = findElement("#matrix")?.appendChild(createElement("div"));
const coverageContainer = findElement("#coverage")?.appendChild(createElement("div"));
/** @type {MatrixOptions} */
let options;

const getSelectedLayer = () => report.layers[Number(options.runner)];
const getSelectedApi = () => findApi(options.api) ?? report.apis[0];

/** @param {Cell} cell */
const getFactorKeys = (cell) => [`${cell.src} ${cell.dest}`];

/** Renders both grids with the options in `route`. Without any, the previous options stay. @param {Route} route */
export function renderMatrices(route) {
  const { runner = "", api = "", equation = "", op, format } = route;
  if ("matrix" in route && findLayer(route) && findApi(api) && EQUATION_KINDS.includes(equation)) {
    applyOptions({ runner, api, equation, op, format });
  } else if (!options && report.layers.length > 0) {
    applyOptions(chooseDefaultOptions(chooseDefaultLayerIndex()));
  }
}

/** Prefers a comparison layer, then the first pass with new failures, then the first with known failures. */
function chooseDefaultLayerIndex() {
  for (const name of ["changed", "same", "failing", "known", "permitted"]) {
    const classIndex = report.statusClasses.indexOf(name);
    const layerIndex = report.layers.findIndex((layer) => layer.cells.some(([, counts]) => counts[classIndex] > 0));
    if (layerIndex >= 0) return layerIndex;
  }
  return 0;
}

/** Chooses the API and equation whose alerts are most concentrated, as in the row of a broken factor. @param {number} layerIndex */
function chooseDefaultOptions(layerIndex) {
  const candidates = [];
  for (const { name: api } of report.apis.toReversed()) {
    for (const equation of EQUATION_KINDS) {
      const cells = getCells(report.layers[layerIndex]).filter((cell) => matchesCell(cell, { api, equation }));
      const totals = [...sumCountsByKey(cells, getFactorKeys).values()];
      const densities = totals.map((counts) => countAlerts(counts) ** 2 / sumNumbers(counts));
      candidates.push({ api, equation, score: cells.length > 0 ? sumNumbers(densities) : -1 });
    }
  }
  const { api, equation } = candidates.sort((a, b) => b.score - a.score)[0];
  return { runner: `${layerIndex}`, api, equation };
}

/** @param {MatrixOptions} newOptions */
function applyOptions(newOptions) {
  if (!matrixContainer || !coverageContainer) return;
  options = newOptions;
  const cells = getCells(getSelectedLayer());
  setChildrenKeepingFocus(matrixContainer, createControls(cells), createFactorMatrix(cells));
  setChildren(coverageContainer, createCoverageGrid(cells));
}

/** @param {Partial<MatrixOptions>} changes */
function updateOptions(changes) {
  applyOptions({ ...options, ...changes });
  replaceRoute({ matrix: "", ...options });
}

/** @param {Cell[]} cells */
function createControls(cells) {
  const layerOptions = report.layers.map((layer, index) => [index, layer.label]);
  const apiNames = report.apis.map((api) => api.name).toReversed();
  return createElement(
    "div.controls",
    {},
    layerOptions.length > 1 &&
      createDropDown("Runner", layerOptions, options.runner, (runner) => updateOptions({ runner })),
    createFilterDropDown(cells, "API", "api", apiNames),
    createFilterDropDown(cells, "Equation", "equation", EQUATION_KINDS),
    createFilterDropDown(cells, "Op", "op", ["", ...report.ops]),
    createFilterDropDown(cells, "Format", "format", ["", ...report.formats]),
  );
}

/**
 * Creates the drop-down for `key`. Each option shows its alert count. The empty value selects all.
 * @type {(cells: Cell[], label: string, key: Exclude<keyof MatrixOptions, "runner">, values: string[]) => HTMLElement}
 */
function createFilterDropDown(cells, label, key, values) {
  const otherOptions = { ...options, [key]: undefined };
  const matchingCells = cells.filter((cell) => matchesCell(cell, otherOptions));
  const countsByValue = sumCountsByKey(matchingCells, (cell) => [cell[key]]);
  const availableValues = values.filter((value) => value === "" || value === options[key] || countsByValue.has(value));
  const items = availableValues.map((value) => {
    const [text, counts] = [findApi(value)?.title ?? (value || "all"), countsByValue.get(value)];
    return [value, counts && countAlerts(counts) > 0 ? `${text} (${formatThousands(countAlerts(counts))})` : text];
  });
  return createDropDown(label, items, options[key] ?? "", (value) => updateOptions({ [key]: value || undefined }));
}

/** Lists the valid factors of the selected API and equation, and any invalid factor in `cells`. @param {Cell[]} cells */
function listFactors(cells) {
  const validFactors = getSelectedApi().validFactors[EQUATION_KINDS.indexOf(options.equation)];
  const factors = new Set([...validFactors, ...cells.flatMap((cell) => [cell.src, cell.dest])]);
  return report.factors.filter((factor) => factors.has(factor));
}

/** @param {Cell[]} allCells */
function createFactorMatrix(allCells) {
  const cells = allCells.filter((cell) => matchesCell(cell, options));
  const factors = listFactors(cells);
  return createHeatMap({
    label: "States by source factor and destination factor",
    axisLabels: ["source", "destination"],
    rows: factors,
    columns: factors,
    getHeaderText: (factor) => getFactorName(options.api, factor),
    counts: sumCountsByKey(cells, getFactorKeys),
    onOpen: (src, dest, show) => openFirstState({ ...options, src, dest, show }),
  });
}

/** @param {Cell[]} allCells */
function createCoverageGrid(allCells) {
  const { runner, api, equation } = options;
  const cells = allCells.filter(
    (cell) => matchesCell(cell, { api, equation }) && report.opsWithFactors.includes(cell.op),
  );
  const caption = `${getSelectedLayer().label}, ${getSelectedApi().title}, ${equation} equation, as chosen for the matrix.`;
  const heatMap = createHeatMap({
    label: "States by format and factor",
    axisLabels: ["format", "factor"],
    rows: getSelectedApi().formats,
    columns: listFactors(cells),
    getHeaderText: (name) => getFactorName(api, name),
    counts: sumCountsByKey(cells, ({ format, src, dest }) => new Set([`${format} ${src}`, `${format} ${dest}`])),
    onOpen: (format, factor, show) => openFirstState({ runner, api, equation, format, factor, show }),
  });
  return [createElement("p.muted", {}, `${caption} MIN and MAX ignore their factors, so they cover none.`), heatMap];
}

/** @param {Route} filters */
function openFirstState(filters) {
  const [state] = selectStates(filters);
  navigateTo(state ? { state: state.name, ...filters } : { list: "", ...filters });
}
