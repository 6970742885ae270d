import {
  command,
  flag,
  integer,
  list,
  text,
  type Command,
  type Container,
  type Invocation,
} from "../../core/api/index.ts";
import { FILES } from "../session/files.ts";
import { attention, renderAttention } from "./diagnosis.ts";
import { BundleSelection, label, SYSTEM_LEVEL } from "./selection.ts";

export const force = flag({ doc: "For Karaf scripts; nothing here asks for confirmation.", short: "f" });
const transient = flag({ doc: "Forgets this at the next boot.", short: "t" });

export function bundleChangeCommands(container: Container): Command[] {
  const { bundles: admin } = container;
  const select = new BundleSelection(container);
  const changeable = (words: readonly string[], call: Invocation): number[] =>
    select.all(words).map((bundle) => {
      if (bundle.level < SYSTEM_LEVEL) call.requireRole("admin", `Changing the system bundle ${label(bundle)}`);
      return bundle.id;
    });
  const lifecycle = (
    verb: string,
    summary: string,
    act: (ids: number[]) => Promise<void>,
    role: "operator" | "admin" = "operator",
  ): Command =>
    command({
      name: `bundle:${verb}`,
      aliases: [`osgi:${verb}`],
      summary,
      role,
      arguments: { bundles: select.some },
      options: { force },
      async run({ bundles }, call) {
        const ids = changeable(bundles, call);
        await act(ids);
        return attention(container, ids);
      },
      render: renderAttention,
    });
  return [
    command({
      name: "bundle:install",
      aliases: ["osgi:install"],
      summary: "Installs bundles, all or none.",
      arguments: {
        locations: list({
          doc: "Each a path, or a file:, http(s): or npm:name@range location.",
          required: true,
          complete: FILES,
        }),
      },
      options: {
        start: flag({ doc: "Starts them too.", short: "s" }),
        startLevel: integer({ doc: "Their start level.", short: "l", min: 1 }),
        force,
      },
      async run({ locations, start, startLevel }, { cwd, progress, signal }) {
        const ids = await admin.install(locations, { start, level: startLevel, cwd, progress, signal });
        return { ids, attention: start ? attention(container, ids) : [] };
      },
      render: (result) =>
        [
          `Bundle ID${result.ids.length > 1 ? "s" : ""}: ${result.ids.join(", ")}`,
          renderAttention(result.attention),
        ].join("\n"),
    }),
    command({
      name: "bundle:start",
      aliases: ["osgi:start"],
      summary: "Starts bundles, now and at every boot.",
      role: "operator",
      arguments: { bundles: select.some },
      options: { transient, force },
      async run(values, call) {
        const ids = changeable(values.bundles, call);
        await admin.start(ids, { transient: values.transient });
        return attention(container, ids);
      },
      render: renderAttention,
    }),
    command({
      name: "bundle:stop",
      aliases: ["osgi:stop"],
      summary: "Drains and stops bundles, and keeps them stopped.",
      role: "operator",
      arguments: { bundles: select.some },
      options: { transient, force },
      run: (values, call) => admin.stop(changeable(values.bundles, call), { transient: values.transient }),
    }),
    lifecycle("restart", "Drains, stops and starts bundles.", (ids) => admin.restart(ids)),
    lifecycle("uninstall", "Stops and removes bundles.", (ids) => admin.uninstall(ids), "admin"),
    command({
      name: "bundle:update",
      aliases: ["osgi:update"],
      summary: "Reads a bundle's location again. If the new revision does not start, the old one runs on.",
      arguments: {
        bundle: select.one,
        location: text({ doc: "Another location to read from now on.", complete: FILES }),
      },
      options: { refresh: flag({ doc: "Then refreshes every bundle that could be wired anew.", short: "r" }), force },
      async run({ bundle, location, refresh }, { cwd, progress, signal, caller }) {
        const { id } = select.single(bundle);
        await admin.update(id, { author: caller.name, location, cwd, progress, signal });
        if (refresh) await admin.refresh();
        return attention(container, [id]);
      },
      render: renderAttention,
    }),
    command({
      name: "bundle:rollback",
      aliases: ["osgi:rollback"],
      summary:
        "Goes back to a bundle's previous revision, until its file changes again. A second rollback undoes the first.",
      role: "operator",
      arguments: { bundle: select.one },
      async run({ bundle }, call) {
        const [id] = changeable([String(select.single(bundle).id)], call);
        await admin.rollback(id!);
        const { name, version, rolledBackAt } = admin.get(id!)!;
        return { id: id!, name, version, undone: rolledBackAt === undefined };
      },
      render: (bundle) =>
        bundle.undone
          ? `The rollback of ${label(bundle)} is undone: its later revision runs, version ${bundle.version}.`
          : `${label(bundle)} is back at its previous revision, version ${bundle.version}.`,
    }),
    command({
      name: "bundle:refresh",
      aliases: ["osgi:refresh", "bundle:resolve", "osgi:resolve"],
      summary: "Wires and loads bundles anew; without arguments, all that would be wired differently.",
      role: "operator",
      arguments: { bundles: select.any },
      options: { force },
      run: ({ bundles }, call) => admin.refresh(bundles.length > 0 ? changeable(bundles, call) : undefined),
    }),
    command({
      name: "bundle:start-level",
      aliases: ["osgi:bundle-level"],
      summary: "Shows or sets a bundle's start level.",
      role: "operator",
      arguments: { bundle: select.one, level: integer({ doc: "The new level.", min: 1 }) },
      options: { force },
      async run({ bundle, level }, call) {
        const { id } = select.single(bundle);
        if (level !== undefined && level < SYSTEM_LEVEL)
          call.requireRole("admin", `A start level below ${SYSTEM_LEVEL}, which makes a system bundle,`);
        if (level !== undefined) await admin.setLevel(changeable([String(id)], call)[0]!, level);
        return admin.get(id)!.level;
      },
      render: (current, { level }) => (level === undefined ? `Level ${current}` : ""),
    }),
  ];
}
