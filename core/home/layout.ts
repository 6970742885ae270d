import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isInside, writeFileAtomic, type Home } from "../api/index.ts";
import { product } from "../product.ts";

export function makeHome(folder: string, base?: string, scratch?: string): Home {
  mkdirSync(folder, { recursive: true });
  const root = realpathSync(folder);
  return { root, etc: join(root, "etc"), deploy: join(root, "deploy"), data: join(scratch ? realpathSync(scratch) : root, "data"), base: resolve(base ?? root) };
}

/** Creates what is missing, and keeps what is there. */
export function furnishHome(home: Home): void {
  mkdirSync(home.deploy, { recursive: true });
  for (const template of product.homeTemplates) {
    const [from, to] = [join(product.root, template), join(home.root, template)];
    if (!existsSync(to) && existsSync(from)) writeFileAtomic(to, readFileSync(from));
  }
}

/** Relative when inside the home, so that the home can be moved. */
export function portablePath(home: Home, path: string): string {
  return isInside(home.root, path) ? relative(home.root, path) || "." : path;
}
