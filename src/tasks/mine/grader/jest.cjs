// @ts-check
// Node loads this before any program. If that is Jest or Vitest, it asks for the JSON report that
// both write, and adds "pass NAME" or "fail NAME" to $SUGARPILL_NAMES for each test in it.
const fs = require("node:fs");
const path = require("node:path");

/** @typedef {{status: string, ancestorTitles: string[], title: string}} Test */
/** @typedef {{status: string, name: string, assertionResults: Test[]}} TestFile */

/**
 * @param {string} report
 * @returns {string[]}
 */
function flagsFor(report) {
  const script = process.argv[1] ?? "";
  const program = fs.existsSync(script) ? fs.realpathSync(script) : "";
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(program)) return ["--json", `--outputFile=${report}`];
  if (program.endsWith("/vitest/vitest.mjs")) {
    return ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`];
  }
  return [];
}

/**
 * @param {TestFile} file
 * @returns {string[]}
 */
function linesOf(file) {
  const name = path.relative(process.cwd(), file.name);
  const ended = file.assertionResults.filter((test) => ["passed", "failed"].includes(test.status));
  const lines = ended.map((test) => {
    const title = [name, ...test.ancestorTitles, test.title].join(" > ").replace(/[\r\n]/g, " ");
    return `${test.status === "passed" ? "pass" : "fail"} ${title}\n`;
  });
  const isBroken = file.status === "failed" && !ended.some((test) => test.status === "failed");
  return isBroken ? [...lines, `fail ${name}\n`] : lines;
}

const names = process.env.SUGARPILL_NAMES;
const report = `${names}.${process.pid}.json`;
const flags = flagsFor(report);
if (names && flags.length > 0 && require("node:worker_threads").isMainThread) {
  process.argv.splice(2, 0, ...flags);
  process.on("exit", () => {
    if (!fs.existsSync(report)) return;
    /** @type {{testResults: TestFile[]}} */
    const { testResults } = JSON.parse(fs.readFileSync(report, "utf8"));
    fs.appendFileSync(names, testResults.flatMap(linesOf).join(""));
  });
}
