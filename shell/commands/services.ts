import {
  Command,
  command,
  duration,
  flag,
  Problem,
  text,
  type Container,
  type ServiceReference,
} from "../../core/api/index.ts";
import { clock, isSecretKey, MASK } from "../../core/internal/index.ts";
import { cell, underlined } from "../session/views.ts";
import { BundleSelection, label } from "./selection.ts";

interface ServiceRow {
  readonly id: number;
  readonly names: readonly string[];
  readonly properties: Readonly<Record<string, string>>;
  readonly provider: string;
  readonly users: readonly string[];
}

const all = flag({ doc: "Lists shell commands too.", short: "a" });

function propertyLines({ properties }: ServiceRow): string[] {
  return Object.entries(properties).map(([key, value]) => ` ${key} = ${value}`);
}

export function serviceCommands(container: Container): Command[] {
  const select = new BundleSelection(container);
  const complete = (): string[] => container.services.references().flatMap(({ names }) => names);
  const doc = "A service name, or an LDAP filter such as (lang=en).";
  const matching = (query: string | undefined): ServiceReference[] =>
    query?.startsWith("(") ? container.services.references(undefined, query) : container.services.references(query);
  const rowsOf = (references: readonly ServiceReference[], withCommands: boolean): ServiceRow[] => {
    const bundles = container.bundles.list();
    return references
      .filter(({ names }) => withCommands || !names.includes(Command.name))
      .map(({ id, names, properties, bundleId }) => ({
        id,
        names,
        properties: Object.fromEntries(
          Object.entries(properties)
            .filter(([key]) => key !== "objectClass")
            .map(([key, value]) => [key, isSecretKey(key) ? MASK : cell(value)]),
        ),
        provider: label(bundles.find((bundle) => bundle.id === bundleId) ?? { id: bundleId, name: "uninstalled" }),
        users: bundles.filter(({ usedServices }) => usedServices.includes(id)).map(label),
      }));
  };
  return [
    command({
      name: "service:list",
      summary: "Lists the services, with their providers and users.",
      role: "viewer",
      arguments: { service: text({ doc, complete }) },
      options: { names: flag({ doc: "Only names, and how many services have each.", short: "n" }), all },
      run: (values) => rowsOf(matching(values.service), values.all || values.service !== undefined),
      render(rows, values) {
        const names = rows.flatMap((row) => row.names).sort();
        if (values.names)
          return [...new Set(names)]
            .map((name) => `${name} (${names.filter((other) => other === name).length})`)
            .join("\n");
        return rows
          .map((row) =>
            [
              underlined(`[${row.names.join(", ")}]`),
              ...propertyLines(row),
              `Provided by: ${row.provider}`,
              ...(row.users.length > 0 ? [`Used by: ${row.users.join(", ")}`] : []),
            ].join("\n"),
          )
          .join("\n\n");
      },
    }),
    command({
      name: "bundle:services",
      aliases: ["osgi:ls"],
      summary: "Lists services by bundle.",
      role: "viewer",
      arguments: { bundles: select.any },
      options: {
        inUse: flag({ doc: "The services that each uses, not those it provides.", short: "u" }),
        properties: flag({ doc: "Shows their properties.", short: "p" }),
        all,
      },
      run(values) {
        const references = container.services.references();
        return select
          .all(values.bundles)
          .map(({ id, name, usedServices }) => {
            const own = references.filter((reference) =>
              values.inUse ? usedServices.includes(reference.id) : reference.bundleId === id,
            );
            return { id, name, services: own.length > 0 ? rowsOf(own, values.all) : [] };
          })
          .filter(({ services }) => services.length > 0);
      },
      render: (bundles, { inUse, properties }) =>
        bundles
          .map((bundle) =>
            [
              underlined(`${label(bundle)} ${inUse ? "uses" : "provides"}:`),
              ...bundle.services.flatMap((row) => [
                `[${row.names.join(", ")}]`,
                ...(properties ? propertyLines(row) : []),
              ]),
            ].join("\n"),
          )
          .join("\n\n"),
    }),
    command({
      name: "service:wait",
      summary: "Waits until a service exists, and fails if it does not come in time.",
      role: "viewer",
      arguments: { service: text({ doc, required: true, complete }) },
      options: {
        timeout: duration({ doc: "How long to wait; 0 is for ever.", short: "t", default: 0 }),
        exception: flag({ doc: "For Karaf scripts; a timeout always fails.", short: "e" }),
      },
      async run({ service, timeout }, { signal }) {
        const deadline = timeout === 0 ? Infinity : clock.monotonic() + timeout;
        while (matching(service).length === 0) {
          if (clock.monotonic() >= deadline)
            throw new Problem("COMMAND_FAILED", {
              message: `The service ${service} did not come within ${timeout} ms.`,
            });
          await clock.sleep(20, signal);
        }
      },
    }),
  ];
}
