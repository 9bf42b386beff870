// Helpers that run blendcheck in a temporary directory, and open its reports in Chromium.

/** @import { Locator, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const PHONE_WIDTH = 390;
export const workDirectory = mkdtempSync(join(tmpdir(), "blendcheck-"));

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close().then(() => rmSync(workDirectory, { recursive: true })));

/**
 * Runs the shell `command`, with the binary under test as `blendcheck`, and asserts its exit status.
 * @type {(expectedStatus: number, command: string) => void}
 */
export function runCommand(expectedStatus, command) {
  const script = `blendcheck() { "$BLENDCHECK" "$@"; }\n${command}`;
  const result = spawnSync("sh", ["-c", script], { cwd: workDirectory, encoding: "utf8", maxBuffer: 1 << 26 });
  assert.equal(result.status, expectedStatus, result.stdout.slice(-2000) + result.stderr);
}

/** @type {(name: string, text: string) => void} */
export const writeWorkFile = (name, text) => writeFileSync(join(workDirectory, name), text);

/**
 * Calls `usePage` on the report in `outputDirectory`. Asserts that the report is under 10 MB, logs no error, and
 * requests no other resource.
 * @type {(outputDirectory: string, usePage: (page: Page) => Promise<void>, width?: number) => Promise<void>}
 */
export async function openReport(outputDirectory, usePage, width = 1366) {
  const path = join(workDirectory, outputDirectory, "index.html");
  assert.ok(statSync(path).size < 10e6);
  const context = await browser.newContext({ viewport: { width, height: 768 } });
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const [page, url] = [await context.newPage(), pathToFileURL(path).href];
  /** @type {string[]} */
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => request.url() === url || /^data:/.test(request.url()) || errors.push(request.url()));
  await page.goto(url);
  await waitForRender(page);
  await usePage(page);
  await context.close();
  assert.deepEqual(errors, []);
}

/** Waits until the view for the current URL is rendered. @param {Page} page */
export const waitForRender = (page) => page.waitForFunction(() => document.body.dataset.renderedHash === location.hash);

/** Calls `navigate`, and waits for the URL to change and its view to render. @type {(page: Page, navigate: () => Promise<unknown>) => Promise<void>} */
export async function waitForNavigation(page, navigate) {
  await page.evaluate(() => delete document.body.dataset.renderedHash);
  await navigate();
  await waitForRender(page);
}

/** Clicks the first match of `selector`, and waits for the new view. @type {(page: Page, selector: string) => Promise<void>} */
export const followLink = (page, selector) => waitForNavigation(page, () => page.locator(selector).first().click());

/** @type {(page: Page, hash: string) => Promise<void>} */
export const openRoute = (page, hash) =>
  waitForNavigation(page, () => page.evaluate((hash) => (location.hash = hash), hash));

/** Returns the bold text of each cell in a row of the pixel inspector. @type {(page: Page, row: string) => Promise<string[]>} */
export const readInspectorRow = (page, row) => page.locator(`table.pixel tr[data-row="${row}"] td > b`).allInnerTexts();

/** Parses the first integer in the text of `locator`. @param {Locator} locator */
export const readCount = async (locator) =>
  Number((await locator.innerText()).match(/[\d,]+/)?.[0].replaceAll(",", ""));

/** @param {Page} page */
export const hasHorizontalOverflow = (page) =>
  page.evaluate(() => {
    const containers = [document.documentElement, ...document.querySelectorAll("#detail .scroll")];
    return containers.some((element) => element.scrollWidth > element.clientWidth);
  });
