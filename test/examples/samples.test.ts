import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { projectRoot, temporaryFolder } from "../support/index.ts";
import { blocksOf } from "./support.ts";

/** What a fragment of a route takes from the page around it. */
const SURROUNDINGS = `import { deadLetterChannel, errorHandler, from, header, onException, rest, restConfiguration, tokenize } from "caravanserai/routes";
import { z } from "zod"; class OutOfStock extends Error {}`;
const ORDER = "const Order = z.object({ id: z.string() });";

function asModule(code) {
  if (/^import .* from "caravanserai/m.test(code)) return code;
  return /\b(from|rest)\("/.test(code)
    ? `${SURROUNDINGS} ${code.includes("const Order") ? "" : ORDER}\n${code}`
    : undefined;
}

describe("the manual's TypeScript", () => {
  it("passes the strict type check of a new project", () => {
    // The tutorials quote examples/, which is checked with the source. The other pages show calls on things that
    // they leave out, or on packages that the project does not install.
    const pages = readdirSync(join(projectRoot, "docs")).filter(
      (name) => name.endsWith(".md") && !/^(tutorial|testing|production|opentelemetry)/.test(name),
    );
    const modules = pages
      .flatMap((page) =>
        blocksOf(readFileSync(join(projectRoot, "docs", page), "utf8")).map(({ language, lines }, index) => [
          `${page}-${index}.mts`,
          language === "ts" ? asModule(lines.join("\n")) : undefined,
        ]),
      )
      .filter(([, code]) => code);
    const inProject = (path) => [join(projectRoot, path)];
    const paths = {
      caravanserai: inProject("shell/index.ts"),
      "caravanserai/internal": inProject("core/internal/index.ts"),
      "caravanserai/*": readdirSync(join(projectRoot, "bundles")).flatMap((layer) =>
        inProject(`bundles/${layer}/*/index.ts`),
      ),
      zod: inProject("node_modules/zod/index.d.ts"),
    };
    const compilerOptions = { noUnusedLocals: false, typeRoots: inProject("node_modules/@types"), paths };
    const settings = { extends: join(projectRoot, "tsconfig.json"), compilerOptions, include: ["*.mts"] };
    const folder = temporaryFolder({ ...Object.fromEntries(modules), "tsconfig.json": JSON.stringify(settings) });
    const { stdout, status } = spawnSync(join(projectRoot, "node_modules/.bin/tsc"), ["-p", folder], {
      encoding: "utf8",
    });
    expect(modules.length).to.be.above(10);
    expect({ stdout, status }).to.deep.equal({ stdout: "", status: 0 });
  });
});
