// MIGRATION.md: what is left to do, by file and line.
import { isAbsolute, relative } from "node:path";
import type { Place, Problem } from "../../core/api/index.ts";
import type { Estate } from "./estate.ts";
import { annotationOf, buildsRoutes, type Outline } from "./java/outline.ts";
import { needsWork } from "./skeleton.ts";
import type { Written } from "./skeletons.ts";

export interface Findings {
  /** Such as "a Karaf home". */
  readonly kind: string;
  readonly skeletons: readonly Written[];
  /** What a check of the new home finds, its skeletons aside. */
  readonly problems: readonly Problem[];
  readonly mask: (text: string) => string;
}

const count = (amount: number, one: string, many = `${one}s`): string => `${amount} ${amount === 1 ? one : many}`;

function section(title: string, lead: string, head: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll(/\s*\n\s*/g, " ").replaceAll(/[|<]/g, "\\$&")).join(" | ")} |`;
  const table = [line(head), `${"|---".repeat(head.length)}|`, ...rows.map(line)];
  return rows.length === 0 ? [] : [`## ${title}`, lead, table.join("\n")];
}

/** Why a class that no XML names may run all the same. */
function roleOf(outline: Outline | undefined): string | undefined {
  if (!outline) return undefined;
  if (buildsRoutes(outline)) return "It builds routes. Write them in a TypeScript file that exports `routes`.";
  if (outline.supertypes.some((name) => name.endsWith("BundleActivator")))
    return "It starts a bundle. Write `start` and `stop` in the bundle's index.ts.";
  if (annotationOf(outline, "Converter")) return "It converts bodies. Call it as a bean where a route needs that.";
  const isManaged = annotationOf(
    outline,
    "Component",
    "Service",
    "Configuration",
    "RestController",
    "SpringBootApplication",
  );
  return isManaged && `It is started by its @${isManaged.name}. Carry over what it sets up.`;
}

async function unnamedRows(
  estate: Estate,
  { skeletons }: Findings,
): Promise<{ running: string[][]; serving: string[][] }> {
  const named = new Set(skeletons.map(({ className, source }) => `${className.split("$")[0]} ${source?.file}`));
  const all = [...estate.classes].flatMap(([name, namesakes]) => namesakes.map((java) => ({ name, java })));
  const rows = { running: [] as string[][], serving: [] as string[][] };
  for (const { name, java } of all) {
    if (!java.isOwn || named.has(`${name} ${estate.shown(java.file)}`)) continue;
    const outline = await java.outline(name);
    const role = roleOf(outline);
    const place = [estate.shown(java.file), outline?.line ?? []].flat().join(":");
    if (role === undefined) rows.serving.push([name, place]);
    else rows.running.push([name, place, role]);
  }
  return rows;
}

export async function reportOn(estate: Estate, findings: Findings): Promise<{ text: string; summary: string }> {
  const { kind, skeletons, problems, mask } = findings;
  const placeOf = (at: Place | undefined): string =>
    at ? [isAbsolute(at.file) ? relative(estate.home, at.file) : at.file, at.line ?? []].flat().join(":") : "";
  const problemRows = (severity: string): string[][] =>
    problems
      .filter((problem) => problem.severity === severity && !skeletons.some(({ path }) => path === problem.at?.file))
      .map(({ at, code, message, hint = "" }) => [placeOf(at), code, mask(`${message} ${hint}`.trim())])
      .sort((left, right) => left[0]!.localeCompare(right[0]!, "en", { numeric: true }));
  const errors = problemRows("error");
  const toWrite = skeletons.filter(needsWork);
  const { running, serving } = await unnamedRows(estate, findings);
  const left = [
    count(toWrite.length + running.length, "class to write", "classes to write"),
    count(errors.length, "error"),
    count(estate.notes.length, "note"),
  ];
  const summary = `${count(estate.bundles.size, "bundle")} from ${kind}. Left: ${left.join(", ")}.`;
  const parts = [
    "# Migration",
    summary,
    "Paths in deploy/ and etc/ are this home's, and the others the old one's. `serai check` says at any time what is still left.",
    ...section(
      "Classes to write",
      "Each has a skeleton, which keeps its bundle from starting until its last line is deleted.",
      ["Skeleton", "Named at", "Java"],
      toWrite.map(({ path, use, source }) => [
        placeOf({ file: path }),
        placeOf(use.at),
        source ? placeOf(source) : "Not found: a library's, or generated",
      ]),
    ),
    ...section(
      "Java that runs without being named",
      "No XML names these, so they have no skeleton, and no check will miss them.",
      ["Class", "Java", "To do"],
      running,
    ),
    ...section("Errors", "Each keeps its bundle from starting.", ["Place", "Code", "Cause"], errors),
    ...section(
      "Not carried over",
      "See whether you need these.",
      ["Place in the old one", "Note"],
      estate.notes.map(({ at, text }) => [placeOf(at), mask(text)]),
    ),
    ...section("Warnings", "The routes run in spite of these.", ["Place", "Code", "Cause"], problemRows("warning")),
    ...section(
      "Other Java",
      "These have no skeleton. Bring over what the classes above need of them.",
      ["Class", "Java"],
      serving,
    ),
    ...section(
      "Bundles",
      "What became of what.",
      ["Bundle", "From"],
      [...estate.bundles].map(([name, origin]) => [`deploy/${name}`, origin]),
    ),
  ];
  return { text: `${parts.join("\n\n")}\n`, summary };
}
