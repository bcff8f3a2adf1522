// Walks through two sites as a visitor would, on narrow and wide screens, in both themes.
// Arguments: a collection whose skill got in, the markup in its claim and replies, and one whose skill did not.
const assert = require("node:assert/strict");
const { PHONE, DESKTOP, isInView, read } = require("./reader.cjs");

const [admitted, markup, failing] = process.argv.slice(2);
const TABLET = 780;

async function findASkill({ page, open, follow }) {
  await open(`${admitted}/site/index.html`);
  assert.ok(await isInView(page, ".skills .marked"), "a label is on the first screen");
  const listed = () => page.locator(".skills tr:visible a").allInnerTexts();
  assert.deepEqual(await listed(), ["sign-off", "notes-2", "notes-10"]);
  await page.selectOption("[name=order]", "name");
  await page.selectOption("[name=label]", "untested");
  await page.fill("[name=words]", "NOTES");
  assert.deepEqual(await listed(), ["notes-2", "notes-10"]);
  await page.selectOption("[name=label]", "");
  await page.fill("[name=words]", "SELF-REPORTED onerror");
  assert.deepEqual(await listed(), ["sign-off"]);
  await follow(".skills tr:visible a");
  await page.goBack();
  await page.locator("output", { hasText: "1 of 3" }).waitFor({ timeout: 5000 });
  await page.fill("[name=words]", "");
  assert.deepEqual(await listed(), ["notes-2", "notes-10", "sign-off"]);
}

async function readItsStudy({ page, width, open, follow }) {
  const assertMarkupIsText = async () =>
    assert.ok((await page.textContent("main")).includes(`${markup}\\u{1b}[2J`), page.url());
  await open(`${admitted}/site/by-skill/sign-off.html`);
  assert.ok((await isInView(page, ".pill")) && (await isInView(page, ".promise")));
  await assertMarkupIsText();
  await follow(".numbers a");
  assert.ok((await isInView(page, ".pill")) && (await isInView(page, ".promise")));
  assert.ok(await isInView(page, ".among h2"), "the picture starts on the first screen");
  await assertMarkupIsText();
  const boxes = (selector) => page.locator(selector).evaluateAll((all) => all.map((it) => it.getBoundingClientRect()));
  const [[band], [skill], placebos] = await Promise.all([".luck", ".own .dot", ".placebo .dot"].map(boxes));
  assert.equal(placebos.length, 8);
  assert.ok(skill.left + skill.width / 2 > band.right && placebos.every((dot) => dot.left <= band.right && dot.right >= band.left));
  assert.equal(await page.locator(".grid a.run").count(), 24);
  assert.equal(await page.locator(".grid tbody th").first().innerText(), "<img src=x>|*a*");
  await follow(".grid a.run.passed");
  await assertMarkupIsText();
  assert.equal(await page.locator(".arm:target h2").innerText(), "The skill");
  const tops = await page.locator(".arm").evaluateAll((arms) => arms.map((arm) => arm.offsetTop));
  assert.equal(new Set(tops).size, { [PHONE]: 3, [TABLET]: 2, [DESKTOP]: 1 }[width], "rows of arms");
  await follow("a[rel=next]");
  const placebo = await page.locator(".arm h2").last().innerText();
  await follow(".arm:last-child .to-text");
  assert.match(placebo, /^Placebo: /);
  assert.equal(await page.innerText("h1"), placebo);
  for (const image of ["forest", "badge"]) await open(`${admitted}/receipts/signing.${image}.svg`);
}

async function learnWhyASkillFailed({ page, width, open, follow }) {
  await open(`${failing}/site/index.html`);
  assert.match(await page.innerText(".skills"), /unlikely to be admitted/);
  await page.fill("[name=words]", "admitted");
  assert.equal(await page.innerText("output"), "0 of 1");
  await open(`${failing}/site/studies/signing/index.html`);
  await page.locator(".grid").evaluate((grid) => {
    grid.parentElement.scrollIntoView();
    grid.parentElement.scrollLeft = 10_000;
  });
  assert.ok(await isInView(page, ".grid tbody th"), "the grid keeps its tasks' names");
  await follow(".failures a");
  assert.ok(await isInView(page, "#on h2"));
  const answer = page.locator("#on .step pre:visible", { hasText: "The answer is 42." }).first();
  await answer.evaluate((text) => text.scrollIntoView({ block: "center" }));
  assert.ok(await page.locator("#on").evaluate((arm) => arm.getBoundingClientRect().top < 0));
  assert.ok(await isInView(page, "#on h2"), "an arm's name stays in view");
  if (width !== PHONE) return;
  await follow(".jump a:nth-child(4)");
  assert.ok(await isInView(page, ".arm:target h2"), "nothing covers the arm that was asked for");
}

const screens = [[PHONE, "light"], [PHONE, "dark"], [TABLET, "light"], [DESKTOP, "dark"]];
read(screens, async (reader) => {
  for (const visit of [findASkill, readItsStudy, learnWhyASkillFailed]) await visit(reader);
});
