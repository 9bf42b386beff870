// The state view: each pass's result, the pictures, the finding, and the rerun commands.

/** @import { Picture } from "report/picture.js" */
import {
  findComparisonLayer,
  findState,
  getComparedPasses,
  getOutputHash,
  getStatusClass,
  report,
} from "report/data.js";
import { createCommandBlock, createElement, findElement, getElement } from "report/dom.js";
import { createStateName, createStatusBadge } from "report/list.js";
import { NAN_DISTANCE, formatThousands, parseIndex, pluralizeCount } from "report/numbers.js";
import { PictureComparison, loadPictures } from "report/picture.js";
import { formatRoute, getCurrentRoute, navigateTo } from "report/route.js";
import { describeFilters, extractFilters, findBestLayer, selectStates } from "report/selection.js";
import { Viewer } from "report/viewer.js";

/** @typedef {NonNullable<Awaited<ReturnType<typeof loadPictures>>>} StatePictures */

/** A whole picture with more traces (pixels × targets × draws) may exceed the size of a page, depending on its data. */
const MAX_TRACES_THAT_ALWAYS_FIT = 32768;
/** `MAX_INEXACT_SAMPLE_COUNT` in src/html/restored_state.rs. */
const MAX_MAPPED_INEXACT_PIXELS = 1 << 20;

/** @type {Verdict[]} */
const VERDICTS = ["exact", "permitted", "wrong", "unjudged"];

/** @type {(route: Route) => Promise<View>} */
export async function createStateView(route) {
  const state = findState(route.state);
  if (!state) return { content: createNotFoundMessage(route.state) };
  const passIndex = choosePassIndex(state, route);
  const row = /** @type {StateRow} */ (state.rows[passIndex]);
  const statePictures = await loadPictures(state);
  const comparison = statePictures && findPictureComparison(statePictures, passIndex);
  const viewer = statePictures && createViewer(statePictures, passIndex, comparison, route);
  const findingCard = cloneFindingCard(passIndex, row);
  const content = [
    createElement(
      "div.state-head",
      {},
      createElement("h1.state-name", {}, createStateName(state.name)),
      createPager(state, route),
    ),
    createPassTabs(state, passIndex, route),
    createSummary(row, report.passes[passIndex]),
    createPictureNotes(state, passIndex, statePictures, comparison),
    viewer?.element,
    createRerunCard(state, passIndex),
    findingCard && createElement("section.card", {}, createElement("h2", {}, "Its finding"), findingCard),
  ];
  const [j, k] = ["next", "prev"].map((rel) => () => findElement(`.pager [rel="${rel}"]`)?.click());
  return { content, shortcuts: { j, k, ...viewer?.shortcuts }, onAttached: () => viewer?.repaintIfResized() };
}

/** @param {string | undefined} name */
function createNotFoundMessage(name) {
  const message = report.isComplete
    ? "This run has no state with that name."
    : "The page does not list that state. If the run had it, it is in results.json.";
  return [
    createElement("h1.state-name", {}, name),
    createElement("p.banner", {}, `${message} `, createElement("a", { href: "#list" }, "See the listed states")),
  ];
}

/** Returns the pass of the route's `tab`, or else of its best layer, if that has `state`. @type {(state: State, route: Route) => number} */
function choosePassIndex(state, route) {
  const passIndex = parseIndex(route.tab, report.passes.length) ?? findBestLayer(state, route).passIndex;
  return state.rows[passIndex] ? passIndex : state.rows.findIndex(Boolean);
}

/** @type {(statePictures: StatePictures, passIndex: number) => PictureComparison | undefined} */
function findPictureComparison({ changes, pictures }, passIndex) {
  const change = changes.find(({ passIndices }) => passIndices.includes(passIndex));
  const [before, after] = change?.passIndices.map((index) => pictures[index]) ?? [];
  return change && before && after ? new PictureComparison(change, before, after) : undefined;
}

/** @type {(statePictures: StatePictures, passIndex: number, comparison: PictureComparison | undefined, route: Route) => Viewer | undefined} */
function createViewer({ pictures }, passIndex, comparison, route) {
  const picture = pictures[passIndex];
  if (!picture) return undefined;
  const shownPictures = [picture, comparison?.before, comparison?.after];
  const otherPictures = pictures.flatMap((other, index) =>
    other && !shownPictures.includes(other) ? [{ label: report.passes[index].label, picture: other }] : [],
  );
  return new Viewer(picture, otherPictures, comparison, route);
}

/**
 * Explains which pixels the page omits, and whether a rerun gets them.
 * @type {(state: State, passIndex: number, statePictures?: StatePictures, comparison?: PictureComparison) => Content}
 */
function createPictureNotes(state, passIndex, statePictures, comparison) {
  const row = /** @type {StateRow} */ (state.rows[passIndex]);
  const picture = statePictures?.pictures[passIndex];
  const comparedPasses = findChangedPasses(state, passIndex);
  const command = comparedPasses ? "The commands below get both sides" : "The command below gets";
  const hashes = comparedPasses?.map((index) => getOutputHash(state.rows[index])) ?? [];
  const haveBitsChanged = hashes.every(Boolean) && new Set(hashes).size > 1;
  if (haveBitsChanged && !comparison) {
    return createElement(
      "p.banner",
      { id: "no-picture" },
      `The page has no pixel on which the two outputs differ. ${command}.`,
    );
  }
  if (!picture) {
    const message = `The page does not hold this state's pixels. ${command}${comparedPasses ? "" : " them"}.`;
    return row.pixelCount > 0 && createElement("p.banner", { id: "no-picture" }, message);
  }
  const isExcerpt = !picture.isWhole || !picture.hasCoordinates;
  const advice = formatRerunAdvice(row, picture, statePictures.fitsOwnPage, Boolean(comparedPasses));
  const notes = [
    !picture.hasOutput && "The runner returned no output, so there are only the inputs and the expected result.",
    isExcerpt && describeExcerpt(picture, row) + advice,
    picture.isResolved &&
      picture.hasOutput &&
      "The API returns only the resolve. A wrong resolve is shown in every sample, and a permitted one as the expected samples.",
    picture.isPacked && "It failed only when it shared a draw with other states, so this is that whole draw.",
  ];
  return notes.map((text) => text && createElement("p.note.unjudged", {}, text));
}

/**
 * Describes what a rerun adds to an excerpt. Returns an empty string if it adds nothing.
 * @type {(row: StateRow, picture: Picture, fitsOwnPage: boolean, isChanged: boolean) => string}
 */
function formatRerunAdvice(row, picture, fitsOwnPage, isChanged) {
  // A rerun does not reproduce a flaky or packed failure, and a page with one state is already the result of a rerun.
  if (!picture.hasOutput || row.isFlaky || picture.isPacked || report.states.length === 1) return "";
  if (!fitsOwnPage) {
    const gainsMap =
      !picture.targets[0].finalResult.map && row.wrong + row.permitted + row.unjudged <= MAX_MAPPED_INEXACT_PIXELS;
    return gainsMap ? " Rerun it as shown below for a map of all pixels." : "";
  }
  const traceCount = Math.max(row.pixelCount, picture.pixelCount) * picture.drawCount;
  const condition = traceCount > MAX_TRACES_THAT_ALWAYS_FIT ? ", if that fits in a page of 10 MB" : "";
  return ` ${isChanged ? "The commands below get both sides whole" : "The command below gets the whole picture"}${condition}.`;
}

/** @type {(picture: Picture, row: StateRow) => string} */
function describeExcerpt(picture, row) {
  const tracedCount = formatThousands(picture.tracedPixels.length);
  if (!picture.hasCoordinates) {
    const total =
      row.pixelCount > 0 && !picture.isPacked ? ` ${formatThousands(row.pixelCount / picture.targets.length)}` : "";
    return `An excerpt: ${tracedCount} of this state's${total} pixels. The results do not hold their coordinates.`;
  }
  const total = pluralizeCount(picture.pixelCount, picture.sampleCount > 1 ? "sample" : "pixel");
  const hasMap = picture.targets[0].finalResult.map !== null;
  return `An excerpt: values for ${tracedCount} of ${total}${hasMap ? ", outlined on a map of them all" : ""}.`;
}

/** Returns the compared passes that include `passIndex`, if `state` changed between them. @type {(state: State, passIndex: number) => number[] | undefined} */
function findChangedPasses(state, passIndex) {
  const layer = findComparisonLayer(passIndex);
  return layer && getStatusClass(state, layer) === "changed" ? getComparedPasses(layer) : undefined;
}

/** @type {(state: State, passIndex: number) => HTMLElement} */
function createRerunCard(state, passIndex) {
  const formatCommand = (/** @type {number} */ index) =>
    `${report.passes[index].rerunCommand} --filter ${state.quotedFilter}`;
  const commands = findChangedPasses(state, passIndex)?.map(formatCommand);
  if (!commands) {
    return createElement(
      "section.card",
      {},
      createElement("h2", {}, "Rerun this state"),
      createCommandBlock(formatCommand(passIndex)),
    );
  }
  // Only `blendcheck run` takes `--out`. A test binary and `export` write to the directory in their own command.
  const canRedirect = commands.every((command) => command.startsWith("blendcheck run "));
  const lines = canRedirect
    ? [
        `${commands[0]} --out blendcheck-before`,
        `${commands[1]} --out blendcheck-after`,
        "blendcheck compare blendcheck-before blendcheck-after",
      ]
    : commands;
  const hint = canRedirect
    ? "run each side with its own driver and build"
    : "run each side with its own driver and build, move its results aside, and compare them";
  const heading = createElement("h2", {}, "Rerun both sides ", createElement("small", {}, hint));
  return createElement("section.card", { id: "rerun-both" }, heading, createCommandBlock(lines.join("\n")));
}

/**
 * Creates links to the adjacent states in the selection of `route`.
 * @type {(state: State, route: Route) => Content}
 */
function createPager(state, route) {
  const filters = { runner: route.runner, ...extractFilters(route) };
  const states = selectStates(filters);
  const index = states.indexOf(state);
  /** @type {(rel: string, text: string, label: string, other?: State) => HTMLElement} */
  const createLink = (rel, text, label, other) => {
    const href = other && formatRoute({ state: other.name, ...filters, tab: route.tab });
    return createElement("a.button", href ? { rel, href, "aria-label": label } : { "aria-disabled": "true" }, text);
  };
  const listAttributes = { href: formatRoute({ list: "", ...filters }), title: describeFilters(route).join(", ") };
  const links = [
    createElement("a", listAttributes, `${formatThousands(index + 1)} of ${pluralizeCount(states.length, "state")}`),
    createLink("prev", "←", "Previous state", states[index - 1]),
    createLink("next", "→", "Next state", states[index + 1]),
  ];
  return index >= 0 && createElement("nav.pager", { "aria-label": "States" }, links);
}

/** @type {(state: State, selectedIndex: number, route: Route) => HTMLElement} */
function createPassTabs(state, selectedIndex, route) {
  const tabs = report.passes.map(({ label }, passIndex) => {
    const [hash, selectedHash] = [passIndex, selectedIndex].map((index) => getOutputHash(state.rows[index]));
    const isComparable = passIndex !== selectedIndex && hash && selectedHash;
    const href = state.rows[passIndex] && formatRoute({ ...route, tab: `${passIndex}` });
    // The selected pixel is added to the URL after this link is created.
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (!href || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      navigateTo({ ...getCurrentRoute(), tab: `${passIndex}` });
    };
    return createElement(
      "a",
      { href, onclick, "aria-current": passIndex === selectedIndex && "true" },
      createElement("span.name", {}, label),
      createStatusBadge(state, passIndex),
      isComparable && createElement("small", {}, hash === selectedHash ? "same bits" : "other bits"),
    );
  });
  return createElement("nav.tabs", { "aria-label": "Runners" }, tabs);
}

/** @type {(row: StateRow, pass: PassInfo) => Content} */
function createSummary(row, pass) {
  /** @type {(label: string, value: string) => HTMLElement} */
  const createField = (label, value) => createElement("span", {}, `${label} `, createElement("b", {}, value));
  const counts = VERDICTS.map((verdict) =>
    createElement("span", {}, createElement("b", {}, formatThousands(row[verdict])), ` ${verdict}`),
  );
  const maxError = row.maxError === NAN_DISTANCE ? "NaN against a number" : `${formatThousands(row.maxError)} outside`;
  const emulationNote = "Emulated: the backend lacks a format or factor of this state, so it ran an equivalent one.";
  return [
    createElement(
      "p.scope",
      { id: "state-counts" },
      row.pixelCount > 0 && [
        createElement("span", {}, `Channels of ${pluralizeCount(row.pixelCount, "pixel")}:`),
        counts,
      ],
      row.wrong > 0 && createField("worst", maxError),
      createElement("span", {}, pass.device),
      pass.reference ? createField("reference", pass.reference) : createField("profile", pass.profile),
      getOutputHash(row) && createField("hash", row.hash),
    ),
    row.isFlaky &&
      createElement(
        "p.note.failing",
        {},
        "Flaky: the result differed when the state was run again. This is the first result.",
      ),
    row.isEmulated && createElement("p.note.unjudged", {}, emulationNote),
    row.knownIndex !== undefined &&
      createElement("p.note.known", {}, createElement("b", {}, "Known failure: "), pass.knownReasons[row.knownIndex]),
    row.detailIndex !== undefined && createElement("pre.detail", {}, report.details[row.detailIndex]),
  ];
}

/** Clones the overview's card for the finding of `row`. @type {(passIndex: number, row: StateRow) => HTMLElement | undefined} */
function cloneFindingCard(passIndex, row) {
  const original = findElement(`#finding-${passIndex}-${row.findingIndex}`);
  if (!original) return undefined;
  const card = document.importNode(original, true);
  card.removeAttribute("id");
  getElement(".thumbnails", card).remove();
  return card;
}
