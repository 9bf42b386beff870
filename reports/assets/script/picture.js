// Accessors for the pictures that src/html/picture.rs serialized. The oracle computed every value in them.
//
// A pixel index counts by sample, then row, then column.

import { decompressElement, parseJson } from "report/decompress.js";
import { formatFloat } from "report/numbers.js";

const NEWLINE_BYTE = 10;

/** @type {Verdict[]} */
const VERDICTS_BY_SEVERITY = ["exact", "unjudged", "permitted", "wrong"];

/** Decompresses the pictures of `state`, if the page has any. @param {State} state */
export async function loadPictures({ pictureSource }) {
  if (!pictureSource) return undefined;
  const bytes = await decompressElement(pictureSource.element);
  const jsonLength = bytes.indexOf(NEWLINE_BYTE);
  /** @type {[number, StatePicturesJson]} */
  const [planeOffset, json] = parseJson(bytes.subarray(0, jsonLength))[pictureSource.entryIndex];
  const planes = new DataView(bytes.buffer, jsonLength + 1 + planeOffset);
  return { ...json, pictures: json.pictures.map((picture) => picture && new Picture(picture, planes)) };
}

export class Picture {
  #planes;

  /**
   * @param {PictureJson} json
   * @param {DataView} planes
   */
  constructor(json, planes) {
    this.width = json.width;
    this.height = json.height;
    this.sampleCount = json.sampleCount;
    this.pixelCount = json.width * json.height * json.sampleCount;
    this.isWhole = json.tracedPixels === null;
    this.tracedPixels = json.tracedPixels ?? [...Array(this.pixelCount).keys()];
    this.hasCoordinates = json.hasCoordinates;
    this.isResolved = json.isResolved;
    this.isPacked = json.isPacked;
    this.firstWrongDraw = json.firstWrongDraw;
    this.worstTarget = json.worstTarget;
    this.targets = json.targets;
    this.drawCount = json.targets[0].draws.length;
    this.hasOutput = json.targets[0].finalResult.channels[0].actual !== null;
    this.#planes = planes;
  }

  /** @param {number} pixel */
  isTraced(pixel) {
    return this.isWhole ? pixel < this.pixelCount : this.tracedPixels.includes(pixel);
  }

  /** @param {number} pixel */
  getPosition(pixel) {
    const row = Math.floor(pixel / this.width);
    return { x: pixel % this.width, y: row % this.height, sample: Math.floor(row / this.height) };
  }

  /** @param {{x: number, y: number, sample: number}} position */
  getPixelIndex({ x, y, sample }) {
    return (sample * this.height + y) * this.width + x;
  }

  /** @type {(plane: Plane, pixel: number) => number} */
  #getByteOffset(plane, pixel) {
    return plane + 4 * (this.isWhole ? pixel : this.tracedPixels.indexOf(pixel));
  }

  /** @type {(plane: Plane, pixel: number) => number} */
  readWord(plane, pixel) {
    return this.#planes.getUint32(this.#getByteOffset(plane, pixel), true);
  }

  /** Reads a word of a value plane of `target`. @type {(target: number, plane: Plane, pixel: number) => number} */
  readValue(target, plane, pixel) {
    const [{ valueType }, offset] = [this.targets[target], this.#getByteOffset(plane, pixel)];
    if (valueType === "float") return this.#planes.getFloat32(offset, true);
    return valueType === "sint" ? this.#planes.getInt32(offset, true) : this.#planes.getUint32(offset, true);
  }

  /** @type {(target: number, plane: Plane, pixel: number) => string} */
  formatValue(target, plane, pixel) {
    const value = this.readValue(target, plane, pixel);
    return this.targets[target].valueType === "float" ? formatFloat(value) : `${value}`;
  }

  /** @type {(reasons: ReasonPlane, pixel: number) => string | undefined} */
  readReason({ numbers, texts }, pixel) {
    return texts[this.readWord(numbers, pixel) - 1];
  }

  /** Reads a cell of `map`: 0 if equal, 1 if different, 2 if wrong. @type {(map: PixelMap, cellIndex: number) => number} */
  readMapCell(map, cellIndex) {
    return this.#planes.getUint8(map.cells + cellIndex);
  }

  /** Returns the most severe verdict among `channels`. @type {(channels: Channel[], pixel: number) => Verdict} */
  getVerdict(channels, pixel) {
    const severities = channels.map(({ actual }) => (actual ? this.readWord(actual.verdict, pixel) : 0));
    return VERDICTS_BY_SEVERITY[Math.max(0, ...severities)];
  }

  /** Lists the traced pixels whose most severe verdict is `verdict`. @type {(verdict: Verdict, channels: Channel[]) => number[]} */
  findPixels(verdict, channels) {
    return this.tracedPixels.filter((pixel) => this.getVerdict(channels, pixel) === verdict);
  }

  /** @param {Channel[]} channels */
  hasWrongPixel(channels) {
    return this.tracedPixels.some((pixel) => this.getVerdict(channels, pixel) === "wrong");
  }

  /**
   * Returns the contents of a target after `draw` if they were read back, or else after the last draw.
   * @type {(target: number, draw: number) => TargetResult}
   */
  getResult(target, draw) {
    const { firstWrongResult, finalResult } = this.targets[target];
    return (draw === this.firstWrongDraw && firstWrongResult) || finalResult;
  }

  /** Returns the index of the draw whose output `getResult` returns for `draw`. @param {number} draw */
  getResultDraw(draw) {
    return this.getResult(0, draw) === this.targets[0].finalResult ? this.drawCount - 1 : draw;
  }

  /** Chooses "A" if only alpha is stored or wrong, and "RGB" otherwise. @param {Channel[]} channels */
  chooseDefaultMode(channels) {
    const colorChannels = channels.filter((channel) => channel.name !== "A");
    const isOnlyAlphaWrong = this.hasWrongPixel(channels) && !this.hasWrongPixel(colorChannels);
    return colorChannels.length === 0 || isOnlyAlphaWrong ? "A" : "RGB";
  }
}

/** Two compared pictures of one state, and the pixels that differ between their final outputs. */
export class PictureComparison {
  #changes;

  /**
   * @param {PixelChanges} changes
   * @param {Picture} before
   * @param {Picture} after
   */
  constructor(changes, before, after) {
    this.#changes = changes;
    this.before = before;
    this.after = after;
    this.mainTarget = changes.mainTarget;
  }

  /** @param {number} target */
  getMap(target) {
    return this.#changes.maps?.[target];
  }

  /** Lists the changed pixels that both pictures trace. @param {number} target */
  findChangedPixels(target) {
    const [tracedPixels, map] = [this.#changes.tracedPixels?.[target], this.getMap(target)];
    // The map of a whole picture has one cell per pixel.
    return tracedPixels ?? this.after.tracedPixels.filter((pixel) => map && this.after.readMapCell(map, pixel) > 0);
  }
}
