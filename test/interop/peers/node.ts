import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { temporaryFolder } from "../../support/index.ts";

/** The path of a Node in this range of versions, which npm fetches. */
export async function fetchNode(range) {
  const folder = temporaryFolder({ "package.json": "{}" });
  const isAppleSilicon = process.platform === "darwin" && process.arch === "arm64";
  const name = `node-${isAppleSilicon ? "bin-" : ""}${process.platform}-${process.arch}`;
  const words = ["install", "--ignore-scripts", "--no-audit", "--no-fund", `${name}@${range}`];
  await promisify(execFile)("npm", words, { cwd: folder });
  return join(folder, "node_modules", name, "bin", "node");
}
