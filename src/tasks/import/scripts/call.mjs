// Calls an imported check on the reply. It exits with 0 if the check holds, and 75 if it cannot load.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** @typedef {boolean | number | {pass: boolean, reason?: string}} Grade */
/** @typedef {(output: string, context: unknown) => Grade | Promise<Grade>} Check */

/** @type {{module?: string, function?: string, code?: string, context: unknown, threshold: ?number, negated: boolean}} */
const call = JSON.parse(readFileSync(new URL(`checks/${process.argv[2]}.json`, import.meta.url), "utf8"));

/** @returns {Promise<Check>} */
async function load() {
  if (call.module) {
    const module = await import(new URL(`checks/${call.module}`, import.meta.url).href);
    const check = module[call.function] ?? module.default?.[call.function];
    if (typeof check !== "function") throw new Error(`${call.module} has no such function`);
    return check;
  }
  const compile = (/** @type {string} */ body) => new Function("require", "output", "context", body);
  let check;
  try {
    check = compile(`return (${call.code.replace(/;$/, "")}\n)`);
  } catch {
    check = compile(call.code);
  }
  return check.bind(null, createRequire(import.meta.url));
}

const check = await load().catch((error) => {
  console.error(String(error));
  process.exit(75);
});
const grade = await check(readFileSync(process.env.SUGARPILL_REPLY, "utf8"), call.context);
let held = Boolean(grade?.pass ?? (grade === true));
if (typeof grade === "number") held = call.threshold === null ? grade > 0 : grade >= call.threshold;
if (grade?.reason) console.log(grade.reason);
process.exit(held === call.negated ? 1 : 0);
