// Arithmetic helpers and number formatting.

/** The distance that the oracle reports between NaN and a number. */
export const NAN_DISTANCE = 0xffffffff;

/** @type {(value: number, min: number, max: number) => number} */
export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

/** @param {number[]} numbers */
export const sumNumbers = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Parses `text` as an integer in [0, `count`). @type {(text: string | undefined, count: number) => number | undefined} */
export const parseIndex = (text = "", count) => (/^\d+$/.test(text) && Number(text) < count ? Number(text) : undefined);

export const formatThousands = new Intl.NumberFormat("en-US").format;

/** @type {(count: number, noun: string) => string} */
export const pluralizeCount = (count, noun) => `${formatThousands(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(code: number, digitCount: number) => string} */
export const formatHex = (code, digitCount) => `0x${code.toString(16).padStart(digitCount, "0")}`;

/** Formats `value` as the shortest decimal that parses to the same f32. @param {number} value */
export function formatFloat(value) {
  if (Object.is(value, -0)) return "-0";
  if (!Number.isFinite(value)) return `${value}`.replace("Infinity", "Inf");
  for (let digitCount = 1; ; digitCount++) {
    const rounded = Number(value.toPrecision(digitCount));
    if (Math.fround(rounded) !== value) continue;
    const magnitude = Math.abs(rounded);
    return magnitude >= 1e9 || (magnitude > 0 && magnitude < 1e-4) ? rounded.toExponential() : `${rounded}`;
  }
}
