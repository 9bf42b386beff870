// End-to-end tests: reports from the real binary, driven in headless Chromium.

/** @import { Page } from "playwright-core" */
import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import {
  PHONE_WIDTH,
  followLink,
  hasHorizontalOverflow,
  openReport,
  openRoute,
  readCount,
  readInspectorRow,
  runCommand,
  waitForNavigation,
  waitForRender,
  workDirectory,
  writeWorkFile,
} from "./support.js";

const MARKUP_NAME = "</script><img src=x onerror=alert(1)>&amp;";

/** Writes `name`.toml, a Direct3D 12 case file with one case. @type {(name: string, keys: string, caseName?: string) => void} */
const writeCase = (name, keys, caseName = name) =>
  writeWorkFile(`${name}.toml`, `api = "d3d12"\n[[case]]\nname = "${caseName}"\n${keys}`);

/** Asserts that each link that `selector` matches opens a list of as many states as its text says. @type {(page: Page, selector: string) => Promise<void>} */
async function assertCountsMatchLists(page, selector) {
  const links = await page.locator(selector).all();
  assert.ok(links.length > 0);
  for (const link of links.slice(0, 8)) {
    const expected = await readCount(link);
    await waitForNavigation(page, () => link.click());
    assert.equal(await readCount(page.locator("#detail h1")), expected, page.url());
    await waitForNavigation(page, () => page.keyboard.press("Escape"));
  }
}

describe("single draw", () => {
  before(() => {
    const keys = `format = "R8G8B8A8_UNORM"
      src_blend = ["ONE", "BLEND_FACTOR", "ALPHA_FACTOR"]
      constant = [0.6, 0.2, 0.4, 0.8]
      pixel = [{ src = [0, 0, 0, 0], dst = [0, 0, 0, 0] }, { src = [0.8, 0.6, 0.2, 0.4], dst = [0.2, 0.4, 1, 0.8] }]`;
    writeCase("two", keys, MARKUP_NAME);
    runCommand(1, "blendcheck run two.toml --runner faulty:alpha-factor-reads-color --out faulty");
  });

  test("opens a pixel's codes from a matrix cell", () =>
    openReport("faulty", async (page) => {
      assert.equal(await page.locator("#matrix button[data-alert]").count(), 1);
      await followLink(page, '#matrix button[data-row="ALPHA_FACTOR"][data-column="ZERO"]');
      await page.locator('figure[data-image="Actual"] canvas').click({ position: { x: 5, y: 5 } });
      assert.deepEqual(await readInspectorRow(page, "verdict"), ["exact", "exact", "exact", "exact"]);
      await page.keyboard.press("ArrowRight");
      assert.deepEqual(await readInspectorRow(page, "expected"), ["0xa3", "0x7a", "0x29", "0x66"]);
      assert.deepEqual(await readInspectorRow(page, "actual"), ["0x7a", "0x1f", "0x14", "0x66"]);
      assert.deepEqual(await readInspectorRow(page, "verdict"), ["wrong", "wrong", "wrong", "exact"]);
    }));

  test("copies a reproducer that fails only the faulty runner", () =>
    openReport("faulty", async (page) => {
      await page.getByText("Copy reproducer").click();
      await page.getByText("Copied").waitFor();
      writeWorkFile("copied.toml", await page.evaluate(() => navigator.clipboard.readText()));
      runCommand(1, "blendcheck run copied.toml --runner faulty:alpha-factor-reads-color");
      runCommand(0, "blendcheck run copied.toml --runner cpu");
    }));

  test("searches outside the open finding, and escapes case names", () =>
    openReport("faulty", async (page) => {
      await followLink(page, '.finding a[href^="#list"]');
      await page.keyboard.press("/");
      await page.keyboard.type("blend_factor");
      await page.locator(".states a", { hasText: "BLEND_FACTOR" }).waitFor();
      await waitForNavigation(page, () => page.keyboard.press("Enter"));
      assert.ok((await page.innerText("h1.state-name")).includes(MARKUP_NAME));
      assert.equal(await page.locator("img").count(), 0);
    }));

  test("searches model names", () =>
    openReport("faulty", async (page) => {
      const model = await page.locator(".finding details code").first().textContent();
      await waitForNavigation(page, () => page.fill("#search", `${model}`));
      assert.match((await page.locator(".states a").allInnerTexts()).join("\n"), /^.*ALPHA_FACTOR,ZERO.*$/);
    }));
});

describe("comparison", () => {
  before(() => {
    runCommand(0, "blendcheck run --runner faulty:reference --out reference");
    runCommand(0, "blendcheck run --runner faulty:fused --out fused");
    runCommand(0, "blendcheck compare reference fused --out fused-changes");
    runCommand(1, "blendcheck run --level quick --runner faulty:stale-op --out stale");
    runCommand(1, "blendcheck run --level quick --runner faulty:alpha-factor-reads-color --out alpha");
    runCommand(0, "blendcheck compare stale alpha --out mixed-changes");
  });

  test("opens the first and the last listed change on a changed pixel", () =>
    openReport("fused-changes", async (page) => {
      await openRoute(page, "list&runner=2&show=changed&rows=25000");
      assert.ok((await readCount(page.locator("#detail h1"))) > 3000);
      assert.equal(await page.locator(".states tbody tr:not(:has(td:nth-child(3) .pictured))").count(), 0);
      const hashes = await page
        .locator(".states a")
        .evaluateAll((links) => links.map((link) => `${link.getAttribute("href")}`));
      for (const hash of [hashes[0], ...hashes.slice(-3)]) {
        await openRoute(page, hash);
        assert.equal(await page.locator('figure[data-image="Changed"]').count(), 1);
        assert.notDeepEqual(await readInspectorRow(page, "before"), await readInspectorRow(page, "after"));
        const firstTitle = await page.innerText(".inspector h2");
        await page.keyboard.press("n");
        assert.notDeepEqual(await readInspectorRow(page, "before"), await readInspectorRow(page, "after"));
        if ((await readCount(page.locator('figure[data-image="Changed"] .muted'))) > 1) {
          assert.notEqual(await page.innerText(".inspector h2"), firstTitle);
        }
      }
    }));

  test("gives commands that get both sides whole", async () => {
    await openReport("fused-changes", async (page) => {
      await openRoute(page, "list&runner=2&show=changed&rows=25000");
      await waitForNavigation(page, () => page.locator(".states a").last().click());
      assert.match(await page.innerText("#detail"), /An excerpt: .* get both sides whole/);
      runCommand(0, await page.innerText("#rerun-both pre"));
    });
    await openReport("blendcheck-out/compare", async (page) => {
      await followLink(page, "text=List the changes");
      await followLink(page, ".states a");
      assert.equal(await page.locator('figure:is([data-image="Before"], [data-image="After"])').count(), 2);
      assert.doesNotMatch(await page.innerText("#detail"), /excerpt/);
    });
  });

  test("keeps the now-failing filter across tabs", () =>
    openReport("mixed-changes", async (page) => {
      await assertCountsMatchLists(page, "#changes dd a");
      assert.ok((await readCount(page.locator('#changes a[href$="now-right"]'))) > 0);
      await followLink(page, '#changes a[href$="now-failing"]');
      await followLink(page, ".states a");
      const position = await page.innerText(".pager > a");
      await followLink(page, '.tabs a:has-text("before")');
      assert.equal(await page.innerText(".pager > a"), position);
      assert.match(page.url(), /show=now-failing/);
    }));

  test("fits both sides on a phone", () =>
    openReport(
      "mixed-changes",
      async (page) => {
        await followLink(page, "text=List the changes");
        assert.equal(await hasHorizontalOverflow(page), false);
        await followLink(page, ".states a");
        assert.equal(await hasHorizontalOverflow(page), false);
      },
      PHONE_WIDTH,
    ));
});

describe("sequences and targets", () => {
  before(() => {
    writeCase(
      "sequence",
      `format = "R8G8B8A8_UNORM"
      color = "SRC_ALPHA,INV_SRC_ALPHA,ADD"
      draw = [{}, {}, { blend_op = "REV_SUBTRACT" }, { color = "ONE,ONE,ADD" }]`,
    );
    runCommand(1, "blendcheck run sequence.toml --runner faulty:stale-op --out sequence");
  });

  test("opens on the first wrong draw, and labels final values", () =>
    openReport("sequence", async (page) => {
      await followLink(page, '#matrix button[data-alert][data-row="SRC_ALPHA"][data-column="INV_SRC_ALPHA"]');
      assert.equal(await page.inputValue('select[name="Draw"]'), "2");
      assert.match(await page.innerText(".draw-summary"), /first draw .* blend_op: ADD → REV_SUBTRACT/s);
      assert.match(await page.innerText(".result .heading"), /^After draw 3 of 4/i);
      assert.ok((await readInspectorRow(page, "verdict")).includes("wrong"));
      const storedCodes = await page.locator('tr[data-row="stored codes"] td').allInnerTexts();
      assert.deepEqual(await readInspectorRow(page, "expected"), storedCodes);
      await page.selectOption('select[name="Draw"]', "0");
      assert.match(await page.innerText(".result .heading"), /^Final values, after draw 4 of 4/i);
    }));

  test("keeps the draw, channel, pixel and theme on reload", () =>
    openReport("sequence", async (page) => {
      await followLink(page, "text=Open the example");
      await page.selectOption('select[name="Draw"]', "1");
      await page.click('button[name="G"]');
      await page.keyboard.press("n");
      await page.click("#theme");
      const expected = await page.innerText(".inspector");
      await page.reload();
      await waitForRender(page);
      assert.equal(await page.innerText(".inspector"), expected);
      assert.equal(await page.getAttribute('button[name="G"]', "aria-pressed"), "true");
      assert.equal(await page.evaluate(() => document.documentElement.style.colorScheme), "dark");
    }));

  test("counts a failure under its wrong target", async () => {
    writeCase(
      "targets",
      `target = [
      { format = "R8G8B8A8_UNORM", color = "ONE,ONE,ADD" },
      { format = "R16G16B16A16_FLOAT", color = "ALPHA_FACTOR,ZERO,ADD" },
    ]
    constant = [0.6, 0.2, 0.4, 0.8]`,
    );
    runCommand(1, "blendcheck run targets.toml --runner faulty:alpha-factor-reads-color --out targets");
    await openReport("targets", async (page) => {
      assert.equal(await page.innerText(".formats tr:has(a.failing) th"), "R16G16B16A16_FLOAT");
      assert.equal(await page.getAttribute("#coverage button[data-alert] >> nth=0", "data-row"), "R16G16B16A16_FLOAT");
      await followLink(page, '#matrix button[data-alert][data-row="ALPHA_FACTOR"]');
      assert.equal(await page.inputValue('select[name="Target"]'), "1");
    });
  });
});

describe("full pass that fails everywhere", () => {
  before(() => runCommand(1, "blendcheck run --runner faulty:swap-source-ra --out everything"));

  test("opens lists that match their counts", () =>
    openReport("everything", async (page) => {
      await assertCountsMatchLists(
        page,
        '.state-counts a, .formats a:not(.bar), .finding:nth-of-type(1) a[href^="#list"]',
      );
      const cell = page.locator("#matrix button[data-alert]").nth(5);
      const expected = await readCount(cell);
      await waitForNavigation(page, () => cell.click());
      assert.match(await page.innerText(".pager > a"), new RegExp(`^1 of ${expected} state`));
      assert.match(await page.innerText(".inspector h2"), /^Pixel \(\d+, \d+\)/);
    }));

  test("restores the scroll position and extra rows on Back", () =>
    openReport("everything", async (page) => {
      await openRoute(page, "list");
      await page.click(".more-rows");
      const link = page.locator(".states a").nth(350);
      await link.scrollIntoViewIfNeeded();
      const expected = await page.evaluate(() => scrollY);
      await waitForNavigation(page, () => link.click());
      await waitForNavigation(page, () => page.goBack());
      assert.equal(await page.locator(".states a").count(), 400);
      assert.equal(await page.evaluate(() => scrollY), expected);
    }));

  test("reports omitted pictures, and fits a phone", () =>
    openReport(
      "everything",
      async (page) => {
        assert.match(await page.innerText("#findings"), /left out/);
        assert.equal(await hasHorizontalOverflow(page), false);
        await followLink(page, "text=Open the example");
        assert.equal(await hasHorizontalOverflow(page), false);
      },
      PHONE_WIDTH,
    ));
});

test("labels an excerpt, and its rerun command gets the whole picture", async () => {
  writeCase(
    "large",
    `format = "R8_UNORM"\ncolor = "ONE,ONE,ADD"\nblend_op_alpha = "all"\nsrc_blend_alpha = ["ONE", "ZERO"]\ninputs = "every-destination"`,
  );
  runCommand(1, "blendcheck run large.toml --runner faulty:swap-source-ra --out large");
  await openReport("large", async (page) => {
    await followLink(page, "text=Open the example");
    assert.match(await page.innerText("#detail"), /values for \d+ of 65,536 pixels.* gets the whole picture/);
    runCommand(1, await page.innerText("#detail .command pre"));
  });
  await openReport("blendcheck-rerun", async (page) => {
    await followLink(page, "text=Open the example");
    assert.match(await page.innerText('figure[data-image="Difference"]'), /of 65,536 wrong/);
    assert.equal(await page.locator('figure[data-image="Actual"]').count(), 1);
  });
  rmSync(join(workDirectory, "large.toml"));
  runCommand(0, "blendcheck report large");
  await openReport("large", async (page) => {
    await followLink(page, "text=Open the example");
    assert.match(await page.innerText("#detail"), /1,024 of this state's 65,536 pixels/);
  });
});

test("shows the probe table first, with devices side by side", async () => {
  runCommand(0, "blendcheck probe --runner faulty:fixed8 --runner cpu --format R8_UNORM --out probe");
  await openReport("probe", async (page) => {
    assert.ok(Number((await page.locator("table.probe").boundingBox())?.y) < 300);
    const cells = page.locator('table.probe tr.changed:has-text("working precision") td');
    assert.deepEqual(await cells.allInnerTexts(), ["8-bit fixed", "f32"]);
    assert.equal(await page.locator("#matrix").count(), 0);
  });
});

test("shows crashed and flaky states", async () => {
  cpSync("examples/python/protocol.py", join(workDirectory, "protocol.py"));
  cpSync(".ci/browser.d/unreliable_runner.py", join(workDirectory, "unreliable_runner.py"));
  writeCase(
    "unreliable",
    `format = "R8G8B8A8_UNORM"
    color = ["ZERO,ONE,ADD", "ONE,ONE,SUBTRACT", "ONE,ONE,REV_SUBTRACT"]
    alpha = "ZERO,ONE,ADD"`,
  );
  runCommand(1, 'blendcheck run unreliable.toml --runner "exec:python3 unreliable_runner.py" --out unreliable');
  await openReport("unreliable", async (page) => {
    await assertCountsMatchLists(page, ".state-counts a");
    await followLink(page, "a.crashed");
    await followLink(page, ".states a");
    assert.match(await page.innerText("pre.detail"), /simulated device loss/);
    assert.match(await page.innerText("#detail"), /returned no output/);
    assert.doesNotMatch(await page.innerText("#detail"), /whole picture/);
    assert.deepEqual(await readInspectorRow(page, "actual"), []);
    await openRoute(page, "list&show=flaky");
    await followLink(page, ".states a");
    assert.match(await page.innerText("#detail"), /Flaky: /);
    assert.ok((await readInspectorRow(page, "verdict")).includes("wrong"));
  });
});

test("marks a killed run as partial, and shows its samples", async () => {
  cpSync("tests/fixtures/version-1/killed", join(workDirectory, "killed"), { recursive: true });
  runCommand(0, "blendcheck report killed");
  await openReport("killed", async (page) => {
    assert.match(await page.innerText("#partial"), /Partial results/);
    await followLink(page, "text=Open the example");
    assert.ok((await readInspectorRow(page, "verdict")).includes("wrong"));
  });
});
