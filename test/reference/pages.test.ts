import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { filesBelow } from "../../core/bundles/revision.ts";
import { projectRoot } from "../support/index.ts";
import { BUILDER_TYPES } from "./builder-types.ts";
import { generatedFiles } from "./pages.ts";

const textOf = (file) => readFileSync(join(projectRoot, file), "utf8");
const proseOf = (file) => textOf(file).replaceAll(/^ *```[^]*?^ *```/gm, "");
const anchorsOf = (file) =>
  [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe("the manual", () => {
  it("has current reference pages, schemas and builder types (npm run docs writes them)", async () => {
    const pages = ["docs/reference", "schemas"].flatMap((folder) =>
      readdirSync(join(projectRoot, folder)).map((name) => `${folder}/${name}`),
    );
    const stored = [...pages, BUILDER_TYPES].map((path) => [path, textOf(path)]);
    expect(Object.fromEntries(stored)).to.eql(await generatedFiles());
  });

  it("links only to pages and headings that exist, and the README links to every page", () => {
    const pagesIn = (top) => filesBelow(projectRoot, "node_modules", top).filter((file) => file.endsWith(".md"));
    const links = ["README.md", "CHANGELOG.md", ...pagesIn("docs"), ...pagesIn("examples")].flatMap((page) =>
      [...proseOf(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
        page,
        target: path ? join(dirname(page), path) : page,
        anchor,
      })),
    );
    expect(
      links.filter(
        ({ target, anchor }) =>
          !existsSync(join(projectRoot, target)) || (anchor && !anchorsOf(target).includes(anchor)),
      ),
    ).to.eql([]);
    expect(links.filter(({ page }) => page === "README.md").map(({ target }) => target)).to.include.members(
      pagesIn("docs"),
    );
  });
});
