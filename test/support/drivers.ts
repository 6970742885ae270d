import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "./index.ts";

/** Copies an installed package into deploy/, with its dependencies. */
export function copyDriver(home, driver) {
  const target = join(home, "deploy", driver);
  const copied = new Set();
  const copy = (name, into) => {
    const from = join(projectRoot, "node_modules", name);
    if (copied.has(name)) return;
    copied.add(name);
    cpSync(from, into, { recursive: true, dereference: true });
    for (const next of Object.keys(JSON.parse(readFileSync(join(from, "package.json"), "utf8")).dependencies ?? {}))
      copy(next, join(target, "node_modules", next));
  };
  copy(driver, target);
}
