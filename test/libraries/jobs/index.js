import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import cloud from "./cloud.js";
import data from "./data.js";
import documents from "./documents.js";

export const JOBS = { ...cloud, ...data, ...documents };

function deadline() {
  let timer;
  const promise = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error("It took more than a minute.")), 60_000);
  });
  return { promise, timer };
}

/** The result of each library's job as JSON, or its failure. */
export async function runJobs(url, scratch) {
  const results = {};
  for (const [name, job] of Object.entries(JOBS)) {
    const folder = mkdtempSync(join(scratch, "job-"));
    const { promise: timeUp, timer } = deadline();
    const done = Promise.race([job({ url, folder }), timeUp]);
    results[name] = await done.then(JSON.stringify, (error) => `FAILED: ${error.stack}`);
    clearTimeout(timer);
  }
  return results;
}
