// Paints a panel: one square per pixel, with markers for values that a screen cannot display.

/** @import { Panel } from "report/panels.js" */
import { createElement } from "report/dom.js";
import { clamp } from "report/numbers.js";

/**
 * For each display mode, the channel indices that supply the screen's red, green and blue.
 * @type {Record<string, number[]>}
 */
export const DISPLAY_MODES = {
  RGB: [0, 1, 2],
  RGBA: [0, 1, 2],
  R: [0, 0, 0],
  G: [1, 1, 1],
  B: [2, 2, 2],
  A: [3, 3, 3],
};

/** SVG paths in the unit square. @typedef {{fill?: string, fillPath?: Path2D, stroke?: string, strokePath?: Path2D, lineWidth?: number}} Shape */

const UNIT_SQUARE = new Path2D("M0 0H1V1H0Z");
const LEGEND_ICON_SIZE = 28;

/** Markers differ in shape, because the pixel under them can have any colour. @type {Record<string, Shape>} */
const VALUE_MARKERS = {
  NaN: { fill: "#000", fillPath: UNIT_SQUARE, stroke: "#fff", strokePath: new Path2D("M.2 .2L.8 .8M.8 .2L.2 .8") },
  Inf: { fill: "#fff", fillPath: UNIT_SQUARE, stroke: "#000", strokePath: new Path2D("M.5 .15V.85M.15 .5H.85") },
  "-Inf": { fill: "#fff", fillPath: UNIT_SQUARE, stroke: "#000", strokePath: new Path2D("M.15 .5H.85") },
  "above 1": {
    fill: "#000",
    fillPath: new Path2D("M.45 0H1V.55Z"),
    stroke: "#fff",
    strokePath: new Path2D("M.45 0L1 .55"),
    lineWidth: 0.08,
  },
  "below 0": {
    fill: "#fff",
    fillPath: new Path2D("M0 .45V1H.55Z"),
    stroke: "#000",
    strokePath: new Path2D("M0 .45L.55 1"),
    lineWidth: 0.08,
  },
};

/** @type {Record<Verdict, Shape>} */
const VERDICT_SHAPES = {
  exact: {},
  permitted: { fill: "#4a90e2", fillPath: new Path2D("M.3 .3H.7V.7H.3Z") },
  wrong: { fill: "#ee6611", fillPath: UNIT_SQUARE },
  unjudged: { stroke: "#8b93a1", strokePath: new Path2D("M.1 .9L.9 .1") },
};

/** In the order of a `PixelMap`'s cell values. @type {Record<string, Shape>} */
const MAP_SHAPES = { exact: {}, "inexact, not wrong": VERDICT_SHAPES.permitted, wrong: VERDICT_SHAPES.wrong };

/** @type {Shape} */
const CHANGED_SHAPE = { fill: "#e3a008", fillPath: UNIT_SQUARE };

/** @param {HTMLCanvasElement} canvas */
const getContext = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Panel} panel
 * @param {{target: number, mode: string, sample: number, maxSide: number}} options `maxSide` bounds the canvas's width and height.
 */
export function paintPanel(canvas, panel, { target, mode, sample, maxSide }) {
  const { picture, planes, map, channels } = panel;
  const [columnCount, rowCount] = [picture.width, picture.height].map((side) => Math.ceil(side / (map?.cellSize ?? 1)));
  if (!planes && !map && !channels) return;
  const cellSide = Math.max(1, Math.floor(maxSide / Math.max(columnCount, rowCount)));
  Object.assign(canvas, { width: columnCount * cellSide, height: rowCount * cellSide });
  const context = getContext(canvas);
  const { displayScales } = picture.targets[target];
  // The RGB and RGBA modes include alpha's verdict, so that they show every wrong pixel.
  const judgedChannels = channels?.filter((channel) => mode.length > 1 || channel.name === mode) ?? [];
  const mapShapes = panel.isChangeMap ? [{}, CHANGED_SHAPE] : Object.values(MAP_SHAPES);
  for (let y = 0; y < rowCount; y++) {
    for (let x = 0; x < columnCount; x++) {
      context.setTransform(cellSide, 0, 0, cellSide, x * cellSide, y * cellSide);
      const index = (sample * rowCount + y) * columnCount + x;
      const values = planes?.map((plane, channel) =>
        plane === null ? undefined : picture.readValue(target, plane, index) / displayScales[channel],
      );
      if (values) paintValues(context, values, mode);
      else if (map) paintShape(context, mapShapes[picture.readMapCell(map, index)]);
      else paintShape(context, VERDICT_SHAPES[picture.getVerdict(judgedChannels, index)]);
    }
  }
}

/** @type {(context: CanvasRenderingContext2D, values: (number | undefined)[], mode: string) => void} */
function paintValues(context, values, mode) {
  if (DISPLAY_MODES[mode].every((channel) => values[channel] === undefined)) return;
  const rgba = [...DISPLAY_MODES[mode].map((channel) => values[channel] ?? 0), mode === "RGBA" ? (values[3] ?? 1) : 1];
  const [red, green, blue, alpha] = rgba.map((value) => `${(clamp(value || 0, 0, 1) * 100).toFixed(1)}%`);
  context.fillStyle = `rgb(${red} ${green} ${blue} / ${alpha})`;
  context.fillRect(0, 0, 1, 1);
  for (const name of listMarkerNames(rgba)) paintShape(context, VALUE_MARKERS[name]);
}

/** @param {number[]} values */
function listMarkerNames(values) {
  if (values.some(Number.isNaN)) return ["NaN"];
  if (values.includes(Infinity)) return ["Inf"];
  if (values.includes(-Infinity)) return ["-Inf"];
  return [...(Math.max(...values) > 1 ? ["above 1"] : []), ...(Math.min(...values) < 0 ? ["below 0"] : [])];
}

/** @type {(context: CanvasRenderingContext2D, shape: Shape) => void} */
function paintShape(context, { fill, fillPath, stroke, strokePath, lineWidth = 0.16 }) {
  if (fill && fillPath) {
    context.fillStyle = fill;
    context.fill(fillPath);
  }
  if (stroke && strokePath) {
    Object.assign(context, { strokeStyle: stroke, lineWidth });
    context.stroke(strokePath);
  }
}

/** Creates the legend for the kinds of image among `panels`. @param {Panel[]} panels */
export function createImageLegend(panels) {
  const classShapes = {
    ...(panels.some((panel) => panel.isChangeMap) && { changed: CHANGED_SHAPE }),
    ...(panels.some((panel) => panel.map && !panel.isChangeMap) && MAP_SHAPES),
    ...(panels.some((panel) => panel.channels) && VERDICT_SHAPES),
  };
  const groups = panels.some((panel) => panel.planes) ? [classShapes, VALUE_MARKERS] : [classShapes];
  return groups.map((shapes) => createElement("ul.legend", {}, Object.entries(shapes).map(createLegendItem)));
}

/** @param {[string, Shape]} entry */
function createLegendItem([name, shape]) {
  const size = { width: LEGEND_ICON_SIZE, height: LEGEND_ICON_SIZE };
  const canvas = createElement(name in VALUE_MARKERS ? "canvas.marker" : "canvas", size);
  getContext(canvas).scale(LEGEND_ICON_SIZE, LEGEND_ICON_SIZE);
  paintShape(getContext(canvas), shape);
  return createElement("li", {}, canvas, name);
}
