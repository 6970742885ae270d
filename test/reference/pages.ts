// The reference pages, made from the descriptions in a container that has the features installed.
import { startContainer } from "caravanserai/testing";
import { BUILT_IN_STEPS } from "../../bundles/engine/camel-core/patterns/index.ts";
import { describeOptions } from "../../shell/session/help.ts";
import { BUILDER_TYPES, builderTypes } from "./builder-types.ts";
import { featuresSchema } from "./features-schema.ts";
import { routesSchema } from "./routes-schema.ts";
import { schemaText } from "./schema-parts.ts";

const code = (text) => `\`${text}\``;
const cell = (text) =>
  String(text ?? "")
    .replaceAll("|", "\\|")
    .replaceAll(/<(?![^`]*`(?:[^`]*`[^`]*`)*[^`]*$)/g, "&lt;");
const table = (head, rows) =>
  rows.length === 0
    ? []
    : [[head, head.map(() => "---"), ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n")];
const page = (title, ...blocks) =>
  `${[`# ${title}`, "Made from the descriptions in the source by `npm run docs`.", ...blocks.flat(2)].filter(Boolean).join("\n\n")}\n`;
const sortedBy = (items, key) => items.toSorted((left, right) => (key(left) < key(right) ? -1 : 1));

function optionRows(options, spell = ({ name }) => name) {
  return options.map((option) => {
    const usual = option.default === undefined || option.default === "" ? "" : code(option.default);
    const preset = option.required ? "required" : usual;
    return [code(spell(option)), option.choices?.join(", ") ?? option.kind, preset, option.doc];
  });
}

const HEAD = ["Option", "Type", "Default", "Meaning"];
const COMMON_OPTIONS = ["help", "json", "no-format", "color"];
const optionTable = (options) => table(HEAD, optionRows(describeOptions(options, (name) => name)));

function omittedTable({ omitted = [], omittedHeaders = [], options }) {
  const rows = [...omitted, ...omittedHeaders].map(({ names, verdict, text }) => [
    names
      .filter((name) => !(name in options))
      .map(code)
      .join(", "),
    verdict === "refused" ? "Refused" : "No effect",
    text,
  ]);
  return table(
    ["Left out of Camel's", "Written", "Why, or what to do"],
    rows.filter(([names]) => names !== ""),
  );
}

function commandSection({ name, aliases, summary, role, arguments: given, options }) {
  const own = options.filter((option) => !COMMON_OPTIONS.includes(option.name));
  const rows = [
    ...optionRows(given, (argument) => argument.name.toUpperCase()),
    ...optionRows(own, (option) => `${option.short ? `-${option.short}, ` : ""}--${option.name}`),
  ];
  return [
    `## ${name}`,
    `${summary} Role: ${role}.${aliases.length > 0 ? ` Also: ${aliases.map(code).join(", ")}.` : ""}`,
    ...table(HEAD, rows),
  ];
}

/** By path in the project. */
export async function generatedFiles() {
  const freePorts = { webconsole: { port: "0" }, ssh: { port: "0" }, synapse: { port: "0" }, health: { port: "0" } };
  const box = await startContainer({
    features: [],
    config: freePorts,
    etc: { "activemq-broker.xml": '<broker xmlns="http://activemq.apache.org/schema/core"/>' },
  });
  try {
    const { features, services, config } = box.container;
    // Those that npm would fetch have nothing to describe.
    const isOurs = ({ bundles }) => !bundles.some((location) => location.startsWith("npm:"));
    await features.install(features.list().flatMap((feature) => (isOurs(feature) ? feature.name : [])));
    const described = (key) =>
      sortedBy(
        [...new Set(services.references(key).map(({ service }) => service))],
        ({ names, schemes }) => (names ?? schemes)[0],
      );
    const named = (key, level) =>
      described(key).map(({ names, schemes, syntax, summary, options, ...rest }) => [
        `${level} ${(names ?? schemes).join(", ")}`,
        [syntax && `${code(syntax)}.`, summary].filter(Boolean).join(" "),
        ...optionTable(options),
        ...omittedTable({ options, ...rest }),
      ]);
    const steps = sortedBy(BUILT_IN_STEPS, ({ names }) => names[0]).map(
      ({ names, summary, options, shape, omitted }) => [
        `### ${names.join(", ")}`,
        summary,
        ...optionTable(options),
        ...omittedTable({ options, omitted }),
        ...Object.entries(shape.parts ?? {}).flatMap(([name, part]) => [`#### ${name}`, ...optionTable(part.options)]),
      ],
    );
    const commands = sortedBy(JSON.parse(await box.exec("help --json")), ({ name }) => name);
    return {
      [BUILDER_TYPES]: builderTypes(described("camel.Component")),
      "schemas/features.json": schemaText(featuresSchema()),
      "schemas/routes.json": schemaText(routesSchema(described)),
      "docs/reference/commands.md": page(
        "Shell commands",
        "Every command also takes `--help`, `--json`, `--no-format` (tab-separated rows) and `--no-color`.",
        commands.map(commandSection),
      ),
      "docs/reference/components.md": page("Components", named("camel.Component", "##")),
      "docs/reference/steps.md": page(
        "Options of steps, languages and data formats",
        "## Steps",
        steps,
        "## Languages",
        named("camel.Language", "###"),
        "## Data formats",
        named("camel.DataFormat", "###"),
      ),
      "docs/reference/configuration.md": page(
        "Configuration keys",
        sortedBy(config.descriptions(), ({ pid }) => pid).map(({ pid, factory, summary, options }) => [
          `## etc/${pid}${factory ? "-NAME" : ""}.cfg`,
          summary,
          ...optionTable(options),
        ]),
      ),
      "docs/reference/features.md": page(
        "Shipped features",
        table(
          ["Feature", "What it is", "Installed"],
          sortedBy(features.list(), ({ name }) => name).map(({ name, description, capabilities }) => [
            code(name),
            description,
            capabilities.length > 0 ? "on demand" : "by name, or with one that needs it",
          ]),
        ),
      ),
    };
  } finally {
    await box.stop();
  }
}
