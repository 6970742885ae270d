// The builder is a library below the engine, so what it needs of the descriptions is written out for it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BUILT_IN_STEPS } from "../../bundles/engine/camel-core/patterns/index.ts";
import { projectRoot } from "../support/index.ts";

export const BUILDER_TYPES = "bundles/libraries/routes/builder/described.ts";

const TYPES = {
  list: "string | readonly string[]",
  flag: "boolean",
  integer: "Count",
  decimal: "Count",
  duration: "Duration",
};
/** Where a file names a bean, TypeScript may give the object. */
const BEANS = {
  aggregationStrategy: "Strategy",
  aggregationRepository: "Bean",
  idempotentRepository: "Bean",
  onPrepare: "Bean",
};
/** Spellings that the builder has besides the described ones. */
const ALIASES = { toD: ["ignoreInvalidEndpoint"] };

const union = (words) => words.map((word) => JSON.stringify(word)).join(" | ");

function members(owner, options) {
  return Object.entries(options).flatMap(([name, { doc, kind, choices, aliases = [] }]) => {
    const type = BEANS[name] ?? (choices ? union(choices) : (TYPES[kind] ?? "string"));
    const names = [name, ...aliases.filter((alias) => ALIASES[owner]?.includes(alias))];
    return names.map((spelling) => `/** ${doc} */\nreadonly ${spelling}?: ${type};`);
  });
}

/** Only the steps and parts whose options the builder's source asks for. */
export function builderTypes(components) {
  const builderSource = ["options.ts", "steps.ts"]
    .map((name) => readFileSync(join(projectRoot, dirname(BUILDER_TYPES), name), "utf8"))
    .join("");
  const asked = new Set(Array.from(builderSource.matchAll(/StepOptions<\s*"(\w+)"/g), ([, name]) => name));
  const described = BUILT_IN_STEPS.flatMap((kind) => [
    [kind.names[0], kind],
    ...Object.entries(kind.shape.parts ?? {}),
  ]);
  const tables = described
    .filter(([name]) => asked.has(name))
    .map(([name, { options }]) => `${name}: {\n${members(name, options).join("\n")}\n};`);
  const schemes = (trait) =>
    components.filter((component) => component[trait]).flatMap((component) => component.schemes);
  const source = `// Made from the descriptions of steps and components by \`npm run docs\`.
    import type { Bean, Count, Duration, Strategy } from "./values.ts";

    export type BodyKeepingScheme = ${union(schemes("keepsBody"))};

    export const PATTERN_KEEPING_SCHEMES: readonly string[] = ${JSON.stringify(schemes("keepsPattern"))};

    export interface DescribedOptions {\n${tables.join("\n")}\n}`;
  const formatter = join(projectRoot, "node_modules/.bin/oxfmt");
  return execFileSync(formatter, ["--stdin-filepath", BUILDER_TYPES], {
    cwd: projectRoot,
    input: source,
    encoding: "utf8",
  });
}
