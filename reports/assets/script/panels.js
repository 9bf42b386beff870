// Chooses the images that show one draw on one target.

/** @import { Picture, PictureComparison } from "report/picture.js" */
import { formatThousands } from "report/numbers.js";

/**
 * One image. It shows `planes` as colours, the verdicts of `channels`, a `map`, or, with none of them, a blank grid.
 * @typedef {object} Panel
 * @property {string} title
 * @property {string} [caption]
 * @property {Picture} picture
 * @property {(Plane | null)[]} [planes] The values of R, G, B and A.
 * @property {Channel[]} [channels]
 * @property {PixelMap} [map]
 * @property {boolean} [isChangeMap]
 */

const INPUT_TITLES = { S: "Source", S1: "Second source", D: "Destination" };

/**
 * Lists the rows of images. An excerpt has only maps, because the values of most of its pixels are not on the page.
 * @type {(picture: Picture, target: number, draw: number, comparison?: PictureComparison) => Panel[][]}
 */
export function listPanelRows(picture, target, draw, comparison) {
  const outputs = listOutputPanels(picture, target, draw);
  const changes = comparison ? listChangePanels(comparison, target) : [];
  if (!picture.isWhole) return [[...changes.slice(-1), ...outputs]];
  const inputs = [];
  for (const [symbol, title] of Object.entries(INPUT_TITLES)) {
    const step = picture.targets[target].draws[draw].steps.find(
      (step) => step.symbol === symbol && step.kind === "values",
    );
    if (step) inputs.push({ title, picture, planes: step.planes });
  }
  // In a comparison, Before or After already shows the actual values.
  const rows =
    changes.length > 1
      ? [changes, inputs, outputs.filter(({ title }) => title !== "Actual")]
      : [changes, inputs, outputs];
  return rows.filter((row) => row.length > 0);
}

/** @type {(picture: Picture, target: number, draw: number) => Panel[]} */
export function listOutputPanels(picture, target, draw) {
  const { channels, map } = picture.getResult(target, draw);
  const resultDraw = picture.getResultDraw(draw);
  const timing =
    picture.drawCount === 1
      ? undefined
      : resultDraw === picture.drawCount - 1
        ? "final"
        : `after draw ${resultDraw + 1}`;
  const wrongCount = map && `${formatThousands(map.wrongCount)} of ${formatThousands(picture.pixelCount)} wrong`;
  const caption = [timing, wrongCount].filter(Boolean).join(", ");
  if (!picture.isWhole)
    return [map ? { title: "Difference", caption, picture, map } : { title: "Stored pixels", picture }];
  const expected = { title: "Expected", caption: timing, picture, planes: getValuePlanes(channels, "expected") };
  if (!picture.hasOutput) return [expected];
  const actual = { title: "Actual", caption: timing, picture, planes: getValuePlanes(channels, "actual") };
  return [expected, actual, { title: "Difference", caption, picture, channels }];
}

/** @type {(comparison: PictureComparison, target: number) => Panel[]} */
function listChangePanels(comparison, target) {
  const { before, after } = comparison;
  const map = comparison.getMap(target);
  if (!map) return [];
  const caption = `${formatThousands(map.differingCount)} of ${formatThousands(after.pixelCount)}`;
  const changed = { title: "Changed", caption, picture: after, map, isChangeMap: true };
  if (!before.isWhole || !after.isWhole) return [changed];
  const sides = Object.entries({ Before: before, After: after }).map(([title, picture]) => ({
    title,
    picture,
    planes: getValuePlanes(picture.targets[target].finalResult.channels, "actual"),
  }));
  return [...sides, changed];
}

/** @type {(channels: Channel[], key: "expected" | "actual") => (Plane | null)[]} */
const getValuePlanes = (channels, key) =>
  [0, 1, 2, 3].map((index) => channels.find((channel) => channel.index === index)?.[key]?.value ?? null);
