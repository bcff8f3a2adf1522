// Holds the site to the raw transcripts of real agent programs.
// Arguments: collections, each with its study `s` and its `site`.
const assert = require("node:assert/strict");
const { readFileSync, readdirSync } = require("node:fs");
const { PHONE, DESKTOP, read } = require("./reader.cjs");

const collections = process.argv.slice(2);
assert.ok(collections.length > 0, "no collection was given");

/** The first and last line of all that the model said, sent to a tool, or got from one. */
function linesOf(transcript) {
  const events = readFileSync(transcript, "utf8").trim().split("\n").map((line) => JSON.parse(line));
  const said = events.filter((event) => ["message", "tool_call", "tool_result"].includes(event.type));
  assert.ok(said.some((event) => event.type === "tool_call"), `${transcript} has no work in it`);
  const texts = said.flatMap((event) => [event.text, event.tool, ...Object.values(event.input ?? {})]);
  const lines = texts.filter((text) => typeof text === "string").map((text) => text.trim().split(/\r?\n/));
  return lines.flatMap((all) => [all[0], all.at(-1)]).map((line) => line.trim().slice(0, 200));
}

read([[PHONE, "dark"], [DESKTOP, "light"]], async ({ page, open, follow }) => {
  for (const root of collections) {
    await open(`${root}/site/studies/s/index.html`);
    await follow(".grid a.run");
    const runs = readdirSync(`${root}/logs/s`).filter((name) => name.startsWith("one.t1."));
    assert.equal(await page.locator(".arm").count(), runs.length, root);
    assert.ok(runs.length >= 3, root);
    for (const run of runs) {
      const card = await page.locator(`#${run.split(".")[2]}`).textContent();
      for (const line of ["answer.txt new, +1 -0", ...linesOf(`${root}/logs/s/${run}/transcript.jsonl`)]) {
        assert.ok(card.includes(line), `${root}: the card of ${run} lacks ${line}`);
      }
    }
    await follow("#on .to-text");
    assert.match(await page.innerText("pre"), /house signature OKAPI/);
  }
});
