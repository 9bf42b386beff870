// The state list: search results, or the states of a finding or a cell, with their status in every layer.

import { findApi, getFactorName, getOutputHash, getStatusClass, hasPicture, report } from "report/data.js";
import { createCommandBlock, createDropDown, createElement } from "report/dom.js";
import { formatThousands, parseIndex, pluralizeCount } from "report/numbers.js";
import { formatRoute, navigateTo, replaceRoute } from "report/route.js";
import { describeFilters, extractFilters, getSelectedLayers, selectStates } from "report/selection.js";

const ROWS_PER_PAGE = 200;

const COMPARISON_OPTIONS = [
  ["changed", "changed"],
  ["now-failing", "now failing"],
  ["now-right", "now right"],
  ["same", "same"],
  ["unmatched", "in one run only"],
  ["only-before", "only before"],
  ["only-after", "only after"],
];
const STATUS_NAMES = "run exact permitted unjudged unsupported crashed refused declined flaky emulated".split(" ");
const SHOW_OPTIONS = [
  ["", "all states"],
  ...(report.layers.length > report.passes.length ? COMPARISON_OPTIONS : []),
  ["failures", "all failures"],
  ["failing", "new failures"],
  ["known", "known failures"],
  ...(report.passes.length > 1 ? [["bits-differ", "bits differ between runners"]] : []),
  ...STATUS_NAMES.map((name) => [name, name]),
  ["pictured", "with pictures"],
];

/** @type {(route: Route) => Content} */
export function createListView(route) {
  const states = selectStates(route);
  const filterLabels = describeFilters(route).map((text) => createElement("span", {}, text));
  const heading = createElement("h1", {}, pluralizeCount(states.length, "state"));
  const table =
    states.length > 0 ? createTable(states, route) : createElement("p.empty", {}, "No listed state matches.");
  return [
    createElement("div.headline", {}, heading, createControls(route)),
    filterLabels.length > 0 &&
      createElement("p.scope", {}, filterLabels, createElement("a", { href: "#list" }, "Clear")),
    !report.isComplete && createOmissionBanner(route),
    createElement("section.card", {}, table),
  ];
}

/** @param {Route} route */
function createControls(route) {
  const layerOptions = [["", "any"], ...report.layers.map((layer, index) => [index, layer.label])];
  // A finding index is valid for one pass only.
  const selectLayer = (/** @type {string} */ runner) =>
    navigateTo({ ...route, runner: runner || undefined, finding: undefined, rows: undefined });
  const selectShow = (/** @type {string} */ show) => navigateTo({ ...route, show: show || undefined, rows: undefined });
  return createElement(
    "div.controls",
    {},
    report.layers.length > 1 && createDropDown("Runner", layerOptions, route.runner ?? "", selectLayer),
    createDropDown("Show", SHOW_OPTIONS, route.show ?? "", selectShow),
  );
}

/** @param {Route} route */
function createOmissionBanner(route) {
  const command = formatCellRerunCommand(route);
  return createElement(
    "div.banner",
    {},
    `This run is too large to list: the page holds ${formatThousands(report.states.length)} of its states, failures first.`,
    " results.json has them all.",
    command && [" To see all of these, rerun them:", createCommandBlock(command)],
  );
}

/**
 * Formats the command that reruns a matrix cell. It includes only names from the index, never raw text from the URL.
 * @param {Route} route
 */
function formatCellRerunCommand({ api, format = "", equation, op = "", src = "", dest = "", runner }) {
  const glob = findApi(api)?.glob;
  if (!glob || !report.factors.includes(src) || !report.factors.includes(dest)) return undefined;
  const prefix = `${glob}/*/${report.formats.includes(format) ? format : "*"}/`;
  const pattern = `${getFactorName(api, src)},${getFactorName(api, dest)},${report.ops.includes(op) ? op : "*"}`;
  const alphaSuffixes = [`*:${pattern}:*`, ...(api === "d3d12" ? [] : [`${pattern}:*:shared-alpha*`])];
  const suffixes = equation === "alpha" ? alphaSuffixes : [`${pattern}:*`];
  const { rerunCommand } = report.passes[getSelectedLayers({ runner })[0].passIndex];
  return [rerunCommand, ...suffixes.map((suffix) => `--filter "${prefix}${suffix}"`)].join(" ");
}

/** @type {(states: State[], route: Route) => Content} */
function createTable(states, route) {
  const body = createElement("tbody");
  const moreButton = createElement("button.more-rows", { type: "button" });
  const extendRows = (/** @type {number} */ rowCount) => {
    for (const state of states.slice(body.rows.length, rowCount)) body.append(createRow(state, route));
    moreButton.textContent = `Show more (${formatThousands(states.length - body.rows.length)} left)`;
    moreButton.hidden = body.rows.length === states.length;
  };
  moreButton.onclick = () => {
    extendRows(body.rows.length + ROWS_PER_PAGE);
    replaceRoute({ ...route, rows: `${body.rows.length}` });
  };
  extendRows(Math.max(ROWS_PER_PAGE, parseIndex(route.rows, Infinity) ?? 0));
  const labels = ["State", ...report.layers.map((layer) => layer.label)];
  const headers = labels.map((label) => createElement("th", { scope: "col" }, label));
  const head = createElement("thead", {}, createElement("tr", {}, headers));
  return [createElement("div.scroll", {}, createElement("table.states", {}, head, body)), moreButton];
}

/** @type {(state: State, route: Route) => HTMLElement} */
function createRow(state, route) {
  const href = formatRoute({ state: state.name, runner: route.runner, ...extractFilters(route) });
  const header = createElement("th", { scope: "row" }, createElement("a", { href }, createStateName(state.name)));
  const cells = report.layers.map((layer) =>
    createElement("td", { "data-label": getShortLabel(layer) }, createLayerBadge(state, layer)),
  );
  return createElement("tr", {}, header, cells);
}

/** Returns the label that precedes a layer's badge on a narrow screen, where the table has no header. @param {Layer} layer */
function getShortLabel({ label }) {
  if (report.layers.length === 1) return undefined;
  const isSingleComparison = report.layers.length === 3 && report.passes.length === 2;
  return isSingleComparison ? label.split(":")[0] : label;
}

/** Renders a state's name with its last component emphasized, and with line-break opportunities. @param {string} name */
export function createStateName(name) {
  const splitIndex = name.lastIndexOf("/") + 1;
  const [prefix, suffix] = [name.slice(0, splitIndex), name.slice(splitIndex)].map((text) =>
    text.split(/(?<=[/:,])/).map((segment) => [segment, createElement("wbr")]),
  );
  return [createElement("span.muted", {}, prefix), suffix];
}

/** @type {(state: State, passIndex: number) => Content} */
export function createStatusBadge(state, passIndex) {
  const row = state.rows[passIndex];
  if (!row) return createElement("span.muted", {}, "not run");
  const labels = [row.status, row.statusClass === "known" && "known", row.isFlaky && "flaky"];
  return [
    createElement(`span.badge.${row.statusClass}`, {}, labels.filter(Boolean).join(", ")),
    row.wrong > 0 && createElement("small.wrong-count", { title: "wrong channels" }, formatThousands(row.wrong)),
    hasPicture(state, passIndex) && createElement("span.pictured", { title: "has pictures" }, "▦"),
  ];
}

/** @type {(state: State, layer: Layer) => Content} */
function createLayerBadge(state, layer) {
  if (layer.beforePassIndex === null) return createStatusBadge(state, layer.passIndex);
  const statusClass = getStatusClass(state, layer);
  const [before, after] = [state.rows[layer.beforePassIndex], state.rows[layer.passIndex]];
  if (statusClass === "unmatched")
    return createElement("span.badge.unmatched", {}, before ? "only before" : "only after");
  if (statusClass !== "changed") return createElement("span.muted", {}, statusClass ?? "not run");
  const haveBitsChanged = getOutputHash(before) && getOutputHash(after) && before?.hash !== after?.hash;
  return createElement("span.badge.changed", {}, haveBitsChanged ? "bits" : "status");
}
