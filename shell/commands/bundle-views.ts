import { command, flag, integer, type BundleInfo, type Command, type Container } from "../../core/api/index.ts";
import { cell, defaultView, table, underlined } from "../session/views.ts";
import { BundleSelection, label, SYSTEM_LEVEL } from "./selection.ts";

type Listed = Pick<BundleInfo, "id" | "state" | "level" | "version" | "name" | "location" | "draining"> & {
  readonly update: string | undefined;
  /** When. */
  readonly rolledBack: string | undefined;
};

function listed({ id, state, level, version, name, location, draining, update, rolledBackAt }: BundleInfo): Listed {
  const rolledBack = rolledBackAt === undefined ? undefined : new Date(rolledBackAt).toISOString();
  return { id, state, level, version, name, location, draining, update: update?.state, rolledBack };
}

export function bundleViewCommands(container: Container): Command[] {
  const select = new BundleSelection(container);
  return [
    command({
      name: "bundle:list",
      aliases: ["osgi:list"],
      summary: "Lists the bundles.",
      role: "viewer",
      arguments: { bundles: select.any },
      options: {
        threshold: integer({
          doc: "The lowest start level to list. A bundle in trouble is listed whatever its level.",
          short: "t",
          default: SYSTEM_LEVEL,
        }),
        location: flag({ doc: "Shows locations in place of names.", short: "l" }),
        updateLocation: flag({ doc: "The same as --location: an update reads the bundle's location.", short: "u" }),
        symbolicName: flag({ doc: "Shows names, as it does by default.", short: "s" }),
      },
      run({ bundles, threshold }) {
        // The broker's file starts early, but it is the user's own, and ServiceMix lists it.
        const isOwn = (location: string): boolean => threshold <= SYSTEM_LEVEL && location.startsWith("file:etc/");
        const shown = ({ level, state, update, location }: BundleInfo): boolean =>
          level >= threshold ||
          isOwn(location) ||
          ["Failure", "Waiting", "Draining"].includes(state) ||
          update !== undefined;
        return select
          .all(bundles)
          .filter((bundle) => bundles.length > 0 || shown(bundle))
          .map(listed);
      },
      render(rows, { threshold, location, updateLocation }, call) {
        const title = `START LEVEL ${container.startLevel()} , List Threshold: ${threshold}`;
        const column = location || updateLocation ? "location" : "name";
        const remark = ({ update, draining }: Listed): string =>
          (update ? ` [update ${update}]` : "") + (draining ? ` [${draining}]` : "");
        if (call.name !== "osgi:list") {
          return table(
            rows.map((row) => ({ ...row, lvl: row.level, [column]: row[column] + remark(row) })),
            ["id", "state", "lvl", "version", column],
            title,
          );
        }
        const line = (row: Listed): string =>
          `[${String(row.id).padStart(4)}] [${row.state.padEnd(11)}] [${String(row.level).padStart(5)}] ${row[column]} (${row.version})${remark(row)}`;
        return [
          title,
          `   ID   State         Level  ${column === "name" ? "Name" : "Location"}`,
          ...rows.map(line),
        ].join("\n");
      },
    }),
    command({
      name: "bundle:status",
      summary: "Prints a bundle's state.",
      role: "viewer",
      arguments: { bundle: select.one },
      run: ({ bundle }) => select.single(bundle).state,
    }),
    command({
      name: "bundle:id",
      summary: "Prints a bundle's id.",
      role: "viewer",
      arguments: { bundle: select.one },
      run: ({ bundle }) => select.single(bundle).id,
    }),
    command({
      name: "bundle:info",
      aliases: ["osgi:info"],
      summary: "Describes bundles.",
      role: "viewer",
      arguments: { bundles: select.any },
      run: ({ bundles }) =>
        select.all(bundles).map((bundle) => {
          const { description, revision, previousVersion, started, library, dynamicImport, watched } = bundle;
          return {
            ...listed(bundle),
            description,
            revision,
            previousVersion,
            started,
            library,
            dynamicImport,
            watched,
          };
        }),
      render: (bundles) =>
        bundles
          .map(({ id, name, ...facts }) => {
            const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== "");
            return `${underlined(label({ id, name }))}\n${defaultView(Object.fromEntries(known))}`;
          })
          .join("\n\n"),
    }),
    command({
      name: "bundle:headers",
      aliases: ["osgi:headers"],
      summary: "Shows the package.json of bundles.",
      role: "viewer",
      arguments: { bundles: select.any },
      run: ({ bundles }) => select.all(bundles).map(({ id, name, manifest }) => ({ id, name, manifest })),
      render: (bundles) =>
        bundles
          .map((bundle) =>
            [
              underlined(label(bundle)),
              ...Object.entries(bundle.manifest).map(([key, value]) => `${key} = ${cell(value)}`),
            ].join("\n"),
          )
          .join("\n\n"),
    }),
  ];
}
