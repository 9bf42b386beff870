// The pixel inspector: a table of one pixel's expected, permitted and actual codes, and of each arithmetic step.

/** @import { Picture } from "report/picture.js" */
import { createElement } from "report/dom.js";
import { NAN_DISTANCE, formatHex, pluralizeCount } from "report/numbers.js";

/** @typedef {{picture: Picture, target: number, draw: number, pixel: number}} PixelLocation */
/** One pass's picture of the state. @typedef {{label: string, picture: Picture}} LabeledPicture */
/** @typedef {(location: PixelLocation, channel: Channel) => Content} CellFactory */

const CHANNEL_NAMES = ["R", "G", "B", "A"];
const INPUT_SYMBOLS = ["S", "S1", "C", "D"];

/**
 * @param {PixelLocation} location
 * @param {LabeledPicture[]} sides The Before and After pictures of a comparison, or none.
 * @param {LabeledPicture[]} others The pictures of the remaining passes.
 */
export function createPixelTable(location, sides, others) {
  const { picture, target, draw } = location;
  const { steps } = picture.targets[target].draws[draw];
  const columns = [0, 1, 2, 3].filter((index) => steps[0].planes[index] !== null);
  const headers = columns.map((index) => createElement("th", { scope: "col" }, CHANNEL_NAMES[index]));
  const head = createElement("thead", {}, createElement("tr", {}, createElement("td"), headers));

  const resultDraw = picture.getResultDraw(draw);
  const isFinal = resultDraw === picture.drawCount - 1;
  const createHeading = (/** @type {string} */ text) =>
    picture.drawCount > 1 &&
    createElement("tr.heading", {}, createElement("th", { colspan: columns.length + 1 }, text));
  const resultHeading = createHeading(
    `${isFinal ? "Final values, after" : "After"} draw ${resultDraw + 1} of ${picture.drawCount}`,
  );
  // Other passes have only final outputs.
  const resultRows = createResultRows(location, columns, isFinal ? sides : [], isFinal ? others : []);
  const resultBody = createElement("tbody.result", {}, resultHeading, resultRows);

  const texts = steps.map((step) => columns.map((index) => formatStepValue(location, step, index)));
  const stepRows = steps.map((step, index) => createStepRow(step, texts[index], texts[index - 1]));
  const stepBody = createElement(
    "tbody.steps",
    {},
    createHeading(`Reference arithmetic of draw ${draw + 1}`),
    stepRows,
  );
  return createElement("table.pixel", {}, head, resultDraw === draw ? [resultBody, stepBody] : [stepBody, resultBody]);
}

/** @type {(location: PixelLocation, columns: number[], sides: LabeledPicture[], others: LabeledPicture[]) => Content} */
function createResultRows(location, columns, sides, others) {
  /** @type {(name: string, label: string, createCell: CellFactory, rowLocation?: PixelLocation) => HTMLElement} */
  const createRow = (name, label, createCell, rowLocation = location) => {
    const channels = columns.map((index) => findChannel(rowLocation, index));
    const cells = channels.map((channel) => (channel ? createCell(rowLocation, channel) : createElement("td")));
    return createElement("tr", { "data-row": name }, createElement("th", { scope: "row" }, label), cells);
  };
  const tracedSides = sides.filter(({ picture }) => picture.isTraced(location.pixel));
  const sideRows = tracedSides.map(({ label, picture }) => {
    const note = hasSameInputs(location, picture) ? "" : " (other inputs)";
    return createRow(label.toLowerCase(), label + note, createActualCell, getFinalLocation(location, picture));
  });
  if (sideRows.length === 2) highlightDifferences(sideRows[0], sideRows[1]);
  const otherRows = others
    .filter(({ picture }) => hasSameInputs(location, picture))
    .map(({ label, picture }) => createRow("other", label, createActualCell, getFinalLocation(location, picture)));
  return [
    sideRows,
    createRow("expected", "Expected", createExpectedCell),
    createRow("permitted", "Permitted", createPermittedCell),
    location.picture.hasOutput && [
      sideRows.length === 0 && createRow("actual", "Actual", createActualCell),
      createRow("verdict", formatVerdictLabel(location, tracedSides), createVerdictCell),
    ],
    otherRows,
  ];
}

/** @type {(location: PixelLocation, sides: LabeledPicture[]) => string} */
function formatVerdictLabel(location, sides) {
  const side = sides.find(({ picture }) => picture === location.picture);
  return side ? `Verdict ${side.label.toLowerCase()}` : "Verdict";
}

/** @type {(beforeRow: HTMLElement, afterRow: HTMLElement) => void} */
function highlightDifferences(beforeRow, afterRow) {
  const afterCells = afterRow.querySelectorAll("td");
  beforeRow.querySelectorAll("td").forEach((beforeCell, index) => {
    const cells = [beforeCell, afterCells[index]];
    const areBothNan = cells.every((cell) => cell.textContent.endsWith("NaN"));
    if (!areBothNan && cells[0].textContent !== cells[1].textContent)
      cells.forEach((cell) => (cell.dataset.changed = ""));
  });
}

/** @type {(location: PixelLocation, picture: Picture) => PixelLocation} */
const getFinalLocation = (location, picture) => ({ ...location, picture, draw: picture.drawCount - 1 });

/** @type {(location: PixelLocation, index: number) => Channel | undefined} */
const findChannel = ({ picture, target, draw }, index) =>
  picture.getResult(target, draw).channels.find((channel) => channel.index === index);

/** @type {(location: PixelLocation, step: Step, channelIndex: number) => string} */
function formatStepValue(location, { kind, planes }, channelIndex) {
  const { picture, target, pixel } = location;
  const [plane, channel] = [planes[channelIndex], findChannel(location, channelIndex)];
  if (plane === null) return "";
  if (kind === "codes" && channel) return formatHex(picture.readWord(plane, pixel), channel.digitCount);
  return picture.formatValue(target, plane, pixel);
}

/** @type {(step: Step, texts: string[], previousTexts: string[]) => HTMLElement} */
function createStepRow({ symbol, description, kind }, texts, previousTexts) {
  const [name, formula] = [symbol, description].map((text) => text.replaceAll("*", "·").replaceAll(" - ", " − "));
  const header = createElement(
    "th",
    { scope: "row" },
    createElement("b", {}, name),
    " ",
    createElement("span.muted", {}, formula),
  );
  // A clamp row is kept even if it changes nothing, so that the layout is stable while the pointer moves.
  const cells = texts.map((text, index) =>
    createElement(kind === "clamped" && text === previousTexts[index] ? "td.unchanged" : "td", {}, text),
  );
  return createElement("tr", { "data-row": `${symbol} ${kind}` }, header, cells);
}

/**
 * Renders one code, or the two `ends` of a range, in hexadecimal and as values.
 * @type {(location: PixelLocation, channel: Channel, ends: CodePlanes[]) => Content}
 */
function createCodeText({ picture, target, pixel }, { digitCount }, ends) {
  const codes = new Set(ends.map((end) => formatHex(picture.readWord(end.code, pixel), digitCount)));
  const values = new Set(ends.map((end) => picture.formatValue(target, end.value, pixel)));
  return [createElement("b", {}, joinRangeEnds(codes)), createElement("span", {}, joinRangeEnds(values))];
}

/** Joins `ends` with an ellipsis, so that a line can break between numbers but not inside one. @param {Set<string>} ends */
const joinRangeEnds = (ends) => [...ends].map((text, index) => [index > 0 && " … ", createElement("data", {}, text)]);

/** @type {CellFactory} */
const createExpectedCell = (location, channel) =>
  createElement("td", {}, createCodeText(location, channel, [channel.expected]));

/** @type {CellFactory} */
function createPermittedCell(location, channel) {
  const { picture, pixel } = location;
  const reason = picture.readReason(channel.unjudged, pixel);
  if (reason) return createElement("td", {}, createElement("span.prose", {}, `unjudged: ${reason}`));
  const [rangeCount, allowsNan] = [channel.rangeCount, channel.allowsNan].map((plane) =>
    picture.readWord(plane, pixel),
  );
  const ranges = channel.ranges.slice(0, rangeCount).map((ends) => createCodeText(location, channel, ends));
  return createElement("td", {}, ranges, allowsNan === 1 && createElement("b", {}, "NaN"));
}

/** @type {CellFactory} */
function createActualCell(location, channel) {
  const verdict = location.picture.getVerdict([channel], location.pixel);
  return createElement(
    "td",
    { "data-verdict": verdict },
    channel.actual && createCodeText(location, channel, [channel.actual]),
  );
}

/** @type {CellFactory} */
function createVerdictCell({ picture, pixel }, channel) {
  if (!channel.actual) return undefined;
  const verdict = picture.getVerdict([channel], pixel);
  const error = picture.readWord(channel.actual.distanceFromExpected, pixel);
  const excess = picture.readWord(channel.actual.distanceFromPermitted, pixel);
  const distances = [
    error > 0 && (error === NAN_DISTANCE ? "NaN against a number" : `${pluralizeCount(error, channel.unit)} off`),
    excess > 0 && excess !== error && excess !== NAN_DISTANCE && `${pluralizeCount(excess, channel.unit)} outside`,
  ];
  const lines = distances.map((text) => text && createElement("span.prose", {}, text));
  return createElement("td", { "data-verdict": verdict }, createElement("b.prose", {}, verdict), lines);
}

/**
 * Tests whether `picture` has an output for the same inputs. Samples and 8-bit sources can make them differ.
 * @type {(location: PixelLocation, picture: Picture) => boolean}
 */
function hasSameInputs(location, picture) {
  const isComparable =
    picture.hasOutput && picture.isTraced(location.pixel) && location.target < picture.targets.length;
  return isComparable && serializeInputs(location) === serializeInputs({ ...location, picture });
}

/** @param {PixelLocation} location */
function serializeInputs({ picture, target, pixel }) {
  // The destination of a later draw is not an input: it depends on the profile.
  const steps = picture.targets[target].draws.flatMap((draw, index) =>
    draw.steps.filter(
      ({ symbol, kind }) =>
        INPUT_SYMBOLS.includes(symbol) && kind !== "clamped" && (symbol !== "D" || (index === 0 && kind === "codes")),
    ),
  );
  return steps.flatMap((step) => step.planes.map((plane) => plane !== null && picture.readWord(plane, pixel))).join();
}
