import { command, flag, text, type BundleInfo, type Command, type Container } from "../../core/api/index.ts";
import { table } from "../session/views.ts";
import { BundleSelection } from "./selection.ts";

interface Branch {
  readonly name: string;
  readonly id?: number;
  readonly version?: string;
  /** What was asked for, where nothing is wired. */
  readonly unmet?: string;
  readonly imports: readonly Branch[];
}

function drawTree({ name, id, version, unmet, imports }: Branch): string[] {
  const below = imports.flatMap((branch, index) => {
    const indent = index < imports.length - 1 ? "|  " : "   ";
    return drawTree(branch).map((line, row) => (row === 0 ? "+- " : indent) + line);
  });
  return [unmet === undefined ? `${name} ${version} [${id}]` : `${name} (not wired: ${unmet})`, ...below];
}

export function wiringCommands(container: Container): Command[] {
  const select = new BundleSelection(container);
  // A bundle's imports are drawn where it first appears.
  const grow = ({ id, name, version, wires }: BundleInfo, seen: Set<number>): Branch => {
    const fresh = seen.has(id) ? [] : wires;
    seen.add(id);
    const imports = fresh.map((wire): Branch => {
      const provider = wire.provider && container.bundles.get(wire.provider.id);
      return provider ? grow(provider, seen) : { name: wire.name, unmet: `${wire.kind} ${wire.range}`, imports: [] };
    });
    return { id, name, version, imports };
  };
  const listing = {
    role: "viewer",
    arguments: { bundles: select.any },
    options: {
      bundle: text({ doc: "Only this bundle.", short: "b", complete: select.one.complete }),
      package: text({ doc: "Only packages whose names start so.", short: "p", default: "" }),
    },
  } as const;
  const chosen = ({ bundle, bundles }: { bundle: string | undefined; bundles: readonly string[] }): BundleInfo[] =>
    select.all(bundle ? [bundle, ...bundles] : bundles);
  return [
    command({
      name: "bundle:tree-show",
      aliases: ["dev:show-tree"],
      summary: "Draws the tree of a bundle's imports.",
      role: "viewer",
      arguments: { bundle: select.one },
      options: { version: flag({ doc: "Shows versions, as it does by default.", short: "v" }) },
      run({ bundle }) {
        const root = select.single(bundle);
        return { state: root.state, ...grow(root, new Set()) };
      },
      render: (tree) =>
        [`Bundle ${tree.name} [${tree.id}] is currently ${tree.state.toUpperCase()}`, "", ...drawTree(tree)].join("\n"),
    }),
    command({
      ...listing,
      name: "package:exports",
      aliases: ["packages:exports", "bundle:capabilities"],
      summary: "Lists the packages that bundles offer, and who imports them.",
      options: {
        ...listing.options,
        duplicates: flag({ doc: "Only packages that are offered in several versions.", short: "d" }),
      },
      run(values) {
        const all = container.bundles.list();
        const importers = (id: number): number[] =>
          all.filter(({ wires }) => wires.some(({ provider }) => provider?.id === id)).map((bundle) => bundle.id);
        return chosen(values)
          .filter(
            ({ name }) =>
              name.startsWith(values.package) &&
              (!values.duplicates || all.filter((other) => other.name === name).length > 1),
          )
          .map(({ id, name, version, library }) => ({
            packageName: name,
            version,
            id,
            bundleName: name,
            library,
            importedBy: importers(id),
          }))
          .filter(({ id, library, importedBy }) => id === 0 || library || importedBy.length > 0);
      },
      render: (rows) => table(rows, ["packageName", "version", "id", "bundleName", "importedBy"]),
    }),
    command({
      ...listing,
      name: "package:imports",
      aliases: ["packages:imports", "bundle:requirements"],
      summary: "Lists the packages that bundles import, and who provides them.",
      run: (values) =>
        chosen(values).flatMap((bundle) =>
          bundle.wires
            .filter(({ name }) => name.startsWith(values.package))
            .map(({ name, range, kind, provider }) => ({
              packageName: name,
              version: range,
              optional: kind !== "required",
              id: bundle.id,
              bundleName: bundle.name,
              kind,
              provider,
            })),
        ),
      render: (rows) =>
        table(
          rows.map((row) => ({
            ...row,
            optional: row.optional ? row.kind : "",
            wiredTo: row.provider ? `${row.provider.version} (${row.provider.id})` : "nothing",
          })),
          ["packageName", "version", "optional", "id", "bundleName", "wiredTo"],
        ),
    }),
  ];
}
