// `npm run bench -- WORD…` runs each `*.bench.ts` whose name holds one of the words, or all of them, each in a process
// of its own. A benchmark's default export is an async generator of rows:
//   { name, unit, ours, peer?: { name, value }, lowerIsBetter?, target?: { ratio } | { value } }
// `ours` and `value` are numbers, or figures from rounds.ts.
// `target.ratio` is how many times better than the peer ours should be.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";

const words = process.argv.slice(2);
const figure = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

const medianOf = (measured) => measured.median ?? measured;

function describeMeasured(measured, unit) {
  const { low, high, p99 } = measured;
  const value = [figure(medianOf(measured)), unit].join(" ").trim();
  if (low === undefined) return value;
  const tail = p99 === undefined ? "" : `; p99 ${figure(p99)} ms`;
  return `${value} (${figure(low)} to ${figure(high)}${tail})`;
}

function describeRow({ name, unit, ours, peer, lowerIsBetter, target }) {
  const advantage = (other) => (lowerIsBetter ? medianOf(other) / medianOf(ours) : medianOf(ours) / medianOf(other));
  const goal = target?.ratio ? `${figure(target.ratio)}×` : target && `${figure(target.value)} ${unit}`;
  const met = target && (target.ratio ? advantage(peer.value) >= target.ratio : advantage(target.value) >= 1);
  const comparison = peer
    ? [`${peer.name}: ${describeMeasured(peer.value, "")}`, `${figure(advantage(peer.value))}×`]
    : ["", ""];
  const verdict = target ? `${goal}, ${met ? "met" : "**missed**"}` : "";
  return `| ${[name, describeMeasured(ours, unit), ...comparison, verdict].join(" | ")} |`;
}

async function runHere(file) {
  console.log(`\n${file}\n| Workload | Ours | Peer | Advantage | Target |\n|---|---|---|---|---|`);
  try {
    const { default: rows } = await import(`./${file}`);
    for await (const row of rows()) console.log(describeRow(row));
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}

/** What one benchmark leaves in the heap and the compiler would slow the next. */
function runApart(file) {
  if (spawnSync(process.execPath, [...process.execArgv, import.meta.filename, file], { stdio: "inherit" }).status !== 0)
    process.exitCode = 1;
}

const isChosen = (file) =>
  words.length === 0 || words.some((word) => (word.endsWith(".bench.ts") ? file === word : file.includes(word)));
const files = readdirSync(import.meta.dirname).filter((name) => name.endsWith(".bench.ts") && isChosen(name));
if (files.length === 1) await runHere(files[0]);
else files.forEach(runApart);
process.exit();
