// A reader who opens pages from disk in Chromium, and what must hold of every page that they open.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { existsSync } = require("node:fs");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const PHONE = 320;
const DESKTOP = 1400;
const HEIGHT = 640;
const LEAST_CONTRAST = 4.5;

/** Runs in the page: what a reader would meet. */
function inspect() {
  const luminance = (colour) => {
    const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte + 14.025) / 269.025) ** 2.4);
    const [red, green, blue] = colour.match(/[\d.]+/g).map(Number).map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) => {
    if (element.matches("svg")) return getComputedStyle(element.querySelector("rect")).fill;
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const contrast = (element) => {
    const ink = getComputedStyle(element)[element.matches("text") ? "fill" : "color"];
    const [one, other] = [ink, behind(element)].map((colour) => luminance(colour) + 0.05);
    return Math.max(one / other, other / one);
  };
  const all = (selector) => [...document.querySelectorAll(selector)];
  const leavesItsPlot = (text) => {
    const [own, plot] = [text, text.closest("svg")].map((part) => part.getBoundingClientRect());
    return own.left < plot.left || own.right > plot.right;
  };
  const leavesItsCell = (cell) => cell.scrollWidth > cell.clientWidth + 1;
  const touchesTheNext = (text) => {
    if (!text.nextElementSibling?.matches("text")) return false;
    const [own, next] = [text, text.nextElementSibling].map((part) => part.getBoundingClientRect());
    return Math.abs(own.top - next.top) < 2 && own.right > next.left;
  };
  return {
    contrast: Math.min(...all("body *:not(svg *, svg, .track *), svg text").map(contrast)),
    isDark: luminance(behind(document.body ?? document.querySelector("svg"))) < 0.1,
    overflow: document.documentElement.scrollWidth - innerWidth,
    clipped: [...all("svg text").filter(leavesItsPlot), ...all("td").filter(leavesItsCell)].map((it) => it.textContent),
    overprinted: all("svg text").filter(touchesTheNext).map((text) => text.textContent),
    foreign: all("img, script:not(main > script), i, parsererror").length,
    links: all("a").map((link) => link.href),
    text: document.documentElement.textContent,
  };
}

async function check(page, colorScheme) {
  const seen = await page.evaluate(inspect);
  const where = `${page.url()} at ${page.viewportSize().width}px, ${colorScheme}`;
  assert.ok(seen.contrast >= LEAST_CONTRAST, `${where}: contrast ${seen.contrast}`);
  assert.deepEqual([seen.foreign, seen.clipped, seen.overprinted], [0, [], []], where);
  assert.ok(!seen.text.includes("\x1b") && !seen.text.includes("[0m"), `${where}: colour codes`);
  if (!page.url().endsWith("badge.svg")) assert.equal(seen.isDark, colorScheme === "dark", where);
  if (page.url().endsWith(".svg")) return;
  assert.ok(seen.overflow <= 0, `${where}: scrolls sideways by ${seen.overflow}px`);
  for (const link of seen.links) assert.ok(existsSync(fileURLToPath(link)), `${where}: ${link}`);
}

/** Whether the first match is on the screen, with nothing over it. */
function isInView(page, selector) {
  return page.locator(selector).first().evaluate((element) => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.left + 2, box.top + box.height / 2));
  });
}

/** Calls `visit` with a new page for each screen, which is a width and a theme. */
async function read(screens, visit) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  try {
    for (const [width, colorScheme] of screens) {
      const page = await browser.newPage({ viewport: { width, height: HEIGHT }, colorScheme, offline: true });
      const troubles = [];
      page.on("request", (request) => /^(file|data):/.test(request.url()) || troubles.push(request.url()));
      page.on("pageerror", (error) => troubles.push(error.message));
      page.on("requestfailed", (request) => troubles.push(request.url()));
      const open = async (path) => {
        await page.goto(pathToFileURL(path).href);
        await check(page, colorScheme);
      };
      const follow = async (selector) => {
        await page.locator(selector).first().click();
        await page.waitForLoadState();
        await check(page, colorScheme);
      };
      await visit({ page, width, open, follow });
      assert.deepEqual(troubles, []);
      await page.close();
    }
  } finally {
    await browser.close();
  }
}

module.exports = { PHONE, DESKTOP, isInView, read };
