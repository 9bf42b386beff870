// The images of one state, zoomed and scrolled together, beside the inspector for the selected pixel.

/** @import { LabeledPicture, PixelLocation } from "report/inspector.js" */
/** @import { Panel } from "report/panels.js" */
/** @import { Picture, PictureComparison } from "report/picture.js" */
import { DISPLAY_MODES, createImageLegend, paintPanel } from "report/canvas.js";
import {
  createArrowKeyListener,
  createButton,
  createDropDown,
  createElement,
  getEventTarget,
  setChildren,
  setChildrenKeepingFocus,
} from "report/dom.js";
import { createPixelTable } from "report/inspector.js";
import { clamp, parseIndex } from "report/numbers.js";
import { listPanelRows } from "report/panels.js";
import { getCurrentRoute, replaceRoute } from "report/route.js";

const MAX_ZOOM = 8;
/** The maximum side of a pixel before zooming, in CSS pixels. */
const MAX_PIXEL_SIDE = 48;
const MAX_CANVAS_SIDE = 4096;

export class Viewer {
  element = createElement("div.viewer");
  #imageCard = createElement("section.card.images");
  #inspectorCard = createElement("section.card.inspector");
  /** @type {{figure: HTMLElement, frame: HTMLElement, canvas: HTMLCanvasElement, cursor: HTMLElement, panel: Panel}[]} */
  #frames = [];
  #zoom = 1;
  #paintedWidth = 0;
  #mode;
  /** The selected pixel. Hovering shows another one temporarily. @type {PixelLocation} */
  #selection;
  #otherPictures;
  #comparison;

  /**
   * @param {Picture} picture
   * @param {LabeledPicture[]} otherPictures Those of other passes, except the two in `comparison`.
   * @param {PictureComparison | undefined} comparison
   * @param {Route} route
   */
  constructor(picture, otherPictures, comparison, route) {
    this.#otherPictures = otherPictures;
    this.#comparison = comparison;
    // A comparison shows final outputs, so it opens on the last draw.
    const opensOnChange = comparison && route.finding === undefined;
    const defaultTarget = opensOnChange ? comparison.mainTarget : (picture.worstTarget ?? 0);
    const defaultDraw = (opensOnChange ? null : picture.firstWrongDraw) ?? picture.drawCount - 1;
    const target = parseIndex(route.target, picture.targets.length) ?? defaultTarget;
    const draw = parseIndex(route.draw, picture.drawCount) ?? defaultDraw;
    this.#selection = { picture, target, draw, pixel: 0 };
    const pixel = parseIndex(route.pixel, picture.pixelCount);
    this.#selection.pixel = pixel !== undefined && picture.isTraced(pixel) ? pixel : this.#chooseDefaultPixel();
    this.#mode =
      Object.keys(DISPLAY_MODES).find((mode) => mode === route.channel) ?? picture.chooseDefaultMode(this.#channels);
    this.element.append(this.#imageCard, this.#inspectorCard);
    this.#renderImages();
    new ResizeObserver(() => requestAnimationFrame(() => this.repaintIfResized())).observe(this.element);
  }

  shortcuts = {
    n: () => this.#selectAdjacentPixel(1),
    p: () => this.#selectAdjacentPixel(-1),
    "+": () => this.#multiplyZoom(2),
    "=": () => this.#multiplyZoom(2),
    "-": () => this.#multiplyZoom(0.5),
  };

  repaintIfResized() {
    if (this.element.clientWidth !== this.#paintedWidth) this.#paintImages();
  }

  get #channels() {
    const { picture, target, draw } = this.#selection;
    return picture.getResult(target, draw).channels;
  }

  get #sample() {
    return this.#selection.picture.getPosition(this.#selection.pixel).sample;
  }

  /** The comparison, unless the view shows the output of a draw that is not the last. */
  get #visibleComparison() {
    const { picture, draw } = this.#selection;
    return picture.getResultDraw(draw) === picture.drawCount - 1 ? this.#comparison : undefined;
  }

  /** Returns the pixels that `n` and `p` step through: the changed ones, or else the wrong, or else the permitted. */
  #findNotablePixels() {
    const { picture, target } = this.#selection;
    const changedPixels = this.#visibleComparison?.findChangedPixels(target) ?? [];
    if (changedPixels.length > 0) return { kind: "changed", pixels: changedPixels };
    const wrongPixels = picture.findPixels("wrong", this.#channels);
    if (wrongPixels.length > 0) return { kind: "wrong", pixels: wrongPixels };
    return { kind: "inexact", pixels: picture.findPixels("permitted", this.#channels) };
  }

  #chooseDefaultPixel() {
    const { picture } = this.#selection;
    const { pixels } = this.#findNotablePixels();
    const wrongPixel = pixels.find((pixel) => picture.getVerdict(this.#channels, pixel) === "wrong");
    return wrongPixel ?? pixels[0] ?? picture.tracedPixels[0];
  }

  #renderImages() {
    const { picture, target, draw } = this.#selection;
    const panelRows = listPanelRows(picture, target, draw, this.#visibleComparison);
    this.#frames = [];
    const rows = panelRows.map((panels) =>
      createElement(
        "div.figures",
        {},
        panels.map((panel) => this.#createFigure(panel)),
      ),
    );
    const attributes = {
      name: "images",
      tabindex: 0,
      role: "application",
      "aria-label": "Images. The arrow keys move between pixels.",
    };
    const grid = createElement(picture.isWhole ? "div.image-grid" : "div.image-grid.excerpt", attributes, rows);
    grid.onkeydown = createArrowKeyListener((dx, dy) => this.#moveSelection(dx, dy));
    const pixelButtons = !picture.isWhole && this.#createPixelButtons();
    setChildrenKeepingFocus(
      this.#imageCard,
      this.#createControls(),
      grid,
      pixelButtons,
      createImageLegend(panelRows.flat()),
    );
    this.#inspectPixel(this.#selection.pixel);
    this.#paintImages();
  }

  #createControls() {
    const { picture, target, draw, pixel } = this.#selection;
    const targetOptions = picture.targets.map((_, index) => [index, this.#formatTargetLabel(index)]);
    const drawOptions = picture.targets[target].draws.map(({ isClear }, index) => [
      index,
      `${index + 1} of ${picture.drawCount}${isClear ? ", clear" : ""}${index === picture.firstWrongDraw ? ", first wrong" : ""}`,
    ]);
    const wrongSamples = new Set(
      picture.findPixels("wrong", this.#channels).map((index) => picture.getPosition(index).sample),
    );
    const sampleOptions = [...Array(picture.sampleCount).keys()].map((sample) => [
      sample,
      `${sample}${wrongSamples.has(sample) ? ", wrong" : ""}`,
    ]);
    const selectSample = (/** @type {string} */ sample) =>
      this.#selectPixel(this.#findNearestPixel({ ...picture.getPosition(pixel), sample: Number(sample) }));
    const modeButtons = Object.keys(DISPLAY_MODES).map((mode) => this.#createModeButton(mode));
    const zoomButtons = [
      createButton("zoom-out", "−", this.shortcuts["-"], { "aria-label": "Zoom out" }),
      createButton("zoom-in", "+", this.shortcuts["+"], { "aria-label": "Zoom in" }),
    ];
    const { kind, pixels } = this.#findNotablePixels();
    return createElement(
      "div.controls",
      {},
      targetOptions.length > 1 &&
        createDropDown("Target", targetOptions, target, (value) => this.#selectTarget(Number(value))),
      drawOptions.length > 1 && createDropDown("Draw", drawOptions, draw, (value) => this.#selectDraw(Number(value))),
      sampleOptions.length > 1 &&
        picture.isWhole &&
        createDropDown("Sample", sampleOptions, this.#sample, selectSample),
      picture.isWhole && createElement("div.segments", { role: "group", "aria-label": "Channels" }, modeButtons),
      createElement("div.segments", { role: "group", "aria-label": "Zoom" }, zoomButtons),
      pixels.length > 0 && createButton("next-pixel", `Next ${kind} pixel`, this.shortcuts.n, { title: "Key: n" }),
    );
  }

  /** @param {number} target */
  #formatTargetLabel(target) {
    const { picture, draw } = this.#selection;
    const { channels, map } = picture.getResult(target, draw);
    const isWrong = map ? map.wrongCount > 0 : picture.hasWrongPixel(channels);
    const isChanged = Boolean(this.#visibleComparison?.getMap(target)?.differingCount);
    return `${target}: ${picture.targets[target].format}${isWrong ? ", wrong" : ""}${isChanged ? ", changed" : ""}`;
  }

  /** @param {string} mode */
  #createModeButton(mode) {
    const isWrong = this.#selection.picture.hasWrongPixel(this.#channels.filter((channel) => channel.name === mode));
    const selectMode = () => {
      this.#mode = mode;
      replaceRoute({ ...getCurrentRoute(), channel: mode });
      this.#renderImages();
    };
    const attributes = {
      "aria-pressed": `${mode === this.#mode}`,
      "data-wrong": isWrong,
      title: isWrong && "has wrong pixels",
    };
    return createButton(mode, mode, selectMode, attributes);
  }

  /** Creates one button per traced pixel of an excerpt. */
  #createPixelButtons() {
    const buttons = this.#selection.picture.tracedPixels.map((pixel) =>
      createButton(`pixel-${pixel}`, this.#formatPosition(pixel), () => this.#selectPixel(pixel), {
        "data-pixel": pixel,
      }),
    );
    return createElement("div.pixel-buttons", { role: "group", "aria-label": "Pixels with values" }, buttons);
  }

  /** @param {number} pixel */
  #formatPosition(pixel) {
    const { picture } = this.#selection;
    const { x, y, sample } = picture.getPosition(pixel);
    if (!picture.hasCoordinates) return `${pixel + 1} of the excerpt`;
    return `(${x}, ${y})${picture.sampleCount > 1 ? `, sample ${sample}` : ""}`;
  }

  /** @param {Panel} panel */
  #createFigure(panel) {
    const { picture } = this.#selection;
    const canvas = createElement(panel.planes ? "canvas.values" : "canvas");
    canvas.onpointermove = (event) => this.#inspectPixel(this.#findPixelAt(event));
    canvas.onpointerleave = () => this.#inspectPixel(this.#selection.pixel);
    canvas.onclick = (event) => this.#selectPixel(this.#findPixelAt(event));
    const cursor = createElement("div.cursor");
    const outlinedPixels = picture.isWhole
      ? []
      : picture.tracedPixels.filter((pixel) => picture.getPosition(pixel).sample === this.#sample);
    const outlines = outlinedPixels.map((pixel) => this.#positionOverlay(createElement("div.traced"), pixel));
    const frame = createElement(
      "div.frame",
      { tabindex: -1 },
      createElement("div.canvas-stack", {}, canvas, outlines, cursor),
    );
    frame.onscroll = () => this.#scrollFrames(frame);
    const caption = createElement("figcaption", {}, panel.title, " ", createElement("span.muted", {}, panel.caption));
    const figure = createElement("figure", { "data-image": panel.title }, caption, frame);
    this.#frames.push({ figure, frame, canvas, cursor, panel });
    return figure;
  }

  /** Positions `overlay` on `pixel`, and returns it. @type {(overlay: HTMLElement, pixel: number) => HTMLElement} */
  #positionOverlay(overlay, pixel) {
    const { picture } = this.#selection;
    const { x, y } = picture.getPosition(pixel);
    const fractions = [x / picture.width, y / picture.height, 1 / picture.width, 1 / picture.height];
    const [left, top, width, height] = fractions.map((fraction) => `${fraction * 100}%`);
    Object.assign(overlay.style, { left, top, width, height });
    return overlay;
  }

  #paintImages() {
    const { width, height } = this.#selection.picture;
    const availableWidth = this.#frames[0].figure.clientWidth;
    if (availableWidth === 0) return;
    this.#paintedWidth = this.element.clientWidth;
    const longestSide = Math.max(width, height);
    const pixelSide = Math.min(availableWidth / longestSide, MAX_PIXEL_SIDE) * this.#zoom;
    const maxSide = Math.min(Math.ceil(pixelSide * devicePixelRatio) * longestSide, MAX_CANVAS_SIDE);
    for (const { frame, canvas, panel } of this.#frames) {
      paintPanel(canvas, panel, { target: this.#selection.target, mode: this.#mode, sample: this.#sample, maxSide });
      Object.assign(canvas.style, { width: `${width * pixelSide}px`, height: `${height * pixelSide}px` });
      frame.style.maxHeight = `${availableWidth}px`;
    }
    this.#scrollToSelection();
  }

  /** @param {{scrollLeft: number, scrollTop: number}} position */
  #scrollFrames({ scrollLeft, scrollTop }) {
    for (const { frame } of this.#frames) Object.assign(frame, { scrollLeft, scrollTop });
  }

  #scrollToSelection() {
    const [{ frame, cursor }] = this.#frames;
    this.#scrollFrames({
      scrollLeft: cursor.offsetLeft + (cursor.offsetWidth - frame.clientWidth) / 2,
      scrollTop: cursor.offsetTop + (cursor.offsetHeight - frame.clientHeight) / 2,
    });
  }

  /** @param {MouseEvent} event */
  #findPixelAt(event) {
    const { width, height } = this.#selection.picture;
    const bounds = getEventTarget(event).getBoundingClientRect();
    const x = Math.floor(((event.clientX - bounds.left) / bounds.width) * width);
    const y = Math.floor(((event.clientY - bounds.top) / bounds.height) * height);
    return this.#findNearestPixel({ x, y, sample: this.#sample });
  }

  /** Returns the traced pixel of `sample` that is nearest to `x`, `y`. @param {{x: number, y: number, sample: number}} position */
  #findNearestPixel({ x, y, sample }) {
    const { picture } = this.#selection;
    if (picture.isWhole) {
      return picture.getPixelIndex({ x: clamp(x, 0, picture.width - 1), y: clamp(y, 0, picture.height - 1), sample });
    }
    const measureDistance = (/** @type {number} */ pixel) => {
      const position = picture.getPosition(pixel);
      return position.sample === sample ? Math.hypot(position.x - x, position.y - y) : Number.MAX_VALUE;
    };
    return picture.tracedPixels.toSorted((a, b) => measureDistance(a) - measureDistance(b))[0];
  }

  /** Shows `pixel` in the inspector, without selecting it. @param {number} pixel */
  #inspectPixel(pixel) {
    const { picture, target, draw } = this.#selection;
    for (const { cursor } of this.#frames) this.#positionOverlay(cursor, pixel);
    for (const button of this.#imageCard.querySelectorAll("[data-pixel]")) {
      button.ariaPressed = `${button.getAttribute("data-pixel") === `${pixel}`}`;
    }
    const { settings, uncovered } = picture.targets[target].draws[draw];
    const uncoveredReason = picture.readReason(uncovered, pixel);
    const coverage = uncoveredReason
      ? `Not covered, so the destination keeps its bits: ${uncoveredReason}.`
      : "Covered by the draw.";
    const subtitle = createElement(
      "small",
      {},
      `${picture.targets[target].format}; ${settings.replace(/,(?! )/g, ", ")}`,
    );
    const comparison = this.#comparison;
    const sides = comparison
      ? [
          { label: "Before", picture: comparison.before },
          { label: "After", picture: comparison.after },
        ]
      : [];
    setChildren(
      this.#inspectorCard,
      createElement("h2", {}, `Pixel ${this.#formatPosition(pixel)} `, subtitle),
      picture.drawCount > 1 && this.#createDrawSummary(),
      uncovered.texts.length > 0 && createElement("p.note.draw-summary.unjudged", { id: "coverage-note" }, coverage),
      createElement("div.scroll", {}, createPixelTable({ ...this.#selection, pixel }, sides, this.#otherPictures)),
    );
  }

  /** Describes the selected draw's position relative to the first wrong draw, and its changes from the previous draw. */
  #createDrawSummary() {
    const { picture, target, draw } = this.#selection;
    const { firstWrongDraw } = picture;
    let position = "";
    if (firstWrongDraw === draw) position = "This is the first draw after which the output is wrong. ";
    else if (firstWrongDraw !== null) position = `The output is first wrong after draw ${firstWrongDraw + 1}. `;
    else if (picture.worstTarget !== null)
      position = "Only the final output was read back, so any draw may be the wrong one. ";
    const { changedSettings } = picture.targets[target].draws[draw];
    const changes = changedSettings.map((text) => [createElement("code", {}, text), " "]);
    const changeSummary =
      changes.length > 0 ? [`Changed from draw ${draw}: `, changes] : `The settings are those of draw ${draw}.`;
    const tag = firstWrongDraw === draw ? "p.note.draw-summary.failing" : "p.note.draw-summary.unjudged";
    return (draw > 0 || position !== "") && createElement(tag, {}, position, draw > 0 && changeSummary);
  }

  /** @param {number} pixel */
  #selectPixel(pixel) {
    const previousSample = this.#sample;
    this.#selection.pixel = pixel;
    this.#saveSelection();
    if (this.#sample === previousSample) this.#inspectPixel(pixel);
    else this.#renderImages();
  }

  /** @param {number} target */
  #selectTarget(target) {
    this.#selection.target = target;
    const { pixels } = this.#findNotablePixels();
    if (pixels.length > 0 && !pixels.includes(this.#selection.pixel))
      this.#selection.pixel = this.#chooseDefaultPixel();
    this.#saveSelection();
    this.#renderImages();
  }

  /** @param {number} draw */
  #selectDraw(draw) {
    this.#selection.draw = draw;
    this.#saveSelection();
    this.#renderImages();
  }

  /** Stores the selected target, draw and pixel in the URL. */
  #saveSelection() {
    const { picture, target, draw, pixel } = this.#selection;
    replaceRoute({
      ...getCurrentRoute(),
      target: picture.targets.length > 1 ? `${target}` : undefined,
      draw: picture.drawCount > 1 ? `${draw}` : undefined,
      pixel: `${pixel}`,
    });
  }

  /** @type {(dx: number, dy: number) => void} */
  #moveSelection(dx, dy) {
    const { picture, pixel } = this.#selection;
    const { x, y, sample } = picture.getPosition(pixel);
    if (picture.isWhole) this.#selectPixel(this.#findNearestPixel({ x: x + dx, y: y + dy, sample }));
    else this.#selectPixel(picture.tracedPixels[picture.tracedPixels.indexOf(pixel) + dx + dy] ?? pixel);
    this.#scrollToSelection();
  }

  /** Selects the next or previous notable pixel, wrapping around. @param {1 | -1} direction */
  #selectAdjacentPixel(direction) {
    const { pixels } = this.#findNotablePixels();
    const ordered = direction > 0 ? pixels : pixels.toReversed();
    if (ordered.length === 0) return;
    this.#selectPixel(ordered.find((pixel) => (pixel - this.#selection.pixel) * direction > 0) ?? ordered[0]);
    this.#scrollToSelection();
  }

  /** @param {number} factor */
  #multiplyZoom(factor) {
    const { width, height } = this.#selection.picture;
    // A large picture starts with pixels that are smaller than the screen's, so it needs a higher limit.
    this.#zoom = clamp(this.#zoom * factor, 1, Math.max(MAX_ZOOM, Math.min(width / 8, height / 8, 4 * MAX_ZOOM)));
    this.#inspectPixel(this.#selection.pixel);
    this.#paintImages();
  }
}
