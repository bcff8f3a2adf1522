// Opens a collection's site and SVG files from disk, at a phone's and a desktop's width, in both themes.
// Arguments: the collection's folder, and the markup that its claim and replies hold.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { existsSync } = require("node:fs");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [root, markup] = process.argv.slice(2);
const PHONE = 320;
const TABLET = 1000;
const DESKTOP = 1400;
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
  const touchesTheNext = (text) => {
    if (!text.nextElementSibling?.matches("text")) return false;
    const [own, next] = [text, text.nextElementSibling].map((part) => part.getBoundingClientRect());
    return Math.abs(own.top - next.top) < 2 && own.right > next.left;
  };
  return {
    contrast: Math.min(...all("body *:not(svg *, svg), svg text").map(contrast)),
    isDark: luminance(behind(document.body ?? document.querySelector("svg"))) < 0.1,
    overflow: document.documentElement.scrollWidth - innerWidth,
    clipped: all("svg text").filter(leavesItsPlot).map((text) => text.textContent),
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
  assert.ok(!seen.text.includes("\x1b"), where);
  if (!page.url().endsWith("badge.svg")) assert.equal(seen.isDark, colorScheme === "dark", where);
  if (page.url().endsWith(".svg")) return;
  assert.ok(seen.overflow <= 0, `${where}: scrolls sideways by ${seen.overflow}px`);
  const hasMarkup = !page.url().endsWith("site/index.html") && !page.url().includes("by-skill");
  assert.ok(!hasMarkup || seen.text.includes(`${markup}\\u{1b}[2J`), `${where}: the markup is not shown as text`);
  for (const link of seen.links) assert.ok(existsSync(fileURLToPath(link)), `${where}: ${link}`);
}

async function visit(browser, width, colorScheme) {
  const page = await browser.newPage({ viewport: { width, height: 740 }, colorScheme, offline: true });
  const troubles = [];
  page.on("request", (request) => /^(file|data):/.test(request.url()) || troubles.push(request.url()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("requestfailed", (request) => troubles.push(request.url()));
  const open = (path) => page.goto(pathToFileURL(`${root}/${path}`).href);
  const follow = async (selector) => {
    await page.locator(selector).first().click();
    await page.waitForLoadState();
    await check(page, colorScheme);
  };

  await open("site/index.html");
  await check(page, colorScheme);
  const listed = () => page.locator(".skills tr:visible a").allInnerTexts();
  assert.deepEqual(await listed(), ["sign-off", "notes-2", "notes-10"]);
  await page.selectOption(".finder select", "name");
  assert.deepEqual(await listed(), ["notes-2", "notes-10", "sign-off"]);
  await page.fill(".finder input", "SELF-REPORTED onerror");
  assert.deepEqual(await listed(), ["sign-off"]);
  await follow(".skills tr:visible a");
  await follow(".numbers a");
  const given = await page.locator(".given h3").allInnerTexts();
  assert.deepEqual([given.length, given[0], given[1], given[8], given[9]], [10, "on", "matched", "shuffled-3", "off"]);
  assert.equal(await page.locator(".grid a.run").count(), 24);
  assert.equal(await page.locator(".grid tbody th").first().innerText(), "<img src=x>|*a*");
  await follow(".grid a.run.passed");
  assert.equal(await page.locator(".arm:target h2").innerText(), "on the skill");
  const tops = await page.locator(".arm").evaluateAll((arms) => arms.map((arm) => arm.offsetTop));
  assert.equal(new Set(tops).size, { [PHONE]: 3, [TABLET]: 1, [DESKTOP]: 1 }[width], "rows of arms");
  assert.equal(await page.locator(".arm").first().getAttribute("id"), "on");
  await follow("a[rel=next]");
  for (const image of ["forest", "badge"]) {
    await open(`receipts/signing.${image}.svg`);
    await check(page, colorScheme);
  }
  assert.deepEqual(troubles, []);
  await page.close();
}

(async () => {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  try {
    for (const width of [PHONE, TABLET, DESKTOP]) {
      for (const colorScheme of ["light", "dark"]) await visit(browser, width, colorScheme);
    }
  } finally {
    await browser.close();
  }
})();
