import { command, flag, Problem, type Command, type Container } from "../../core/api/index.ts";
import { writeFileAtomic } from "../../core/internal/index.ts";
import { table, toJson } from "../session/views.ts";
import { outputFile, outputPath } from "./debugging.ts";
import { BundleSelection, label } from "./selection.ts";

export function devCommands(container: Container): Command[] {
  const select = new BundleSelection(container);
  return [
    command({
      name: "bundle:dynamic-import",
      aliases: ["dev:dynamic-import"],
      summary: "Switches whether a bundle may import any installed package without declaring it. Restarts the bundle.",
      arguments: { bundle: select.one },
      options: {
        enable: flag({ doc: "Switches it on.", short: "e" }),
        disable: flag({ doc: "Switches it off.", short: "d" }),
      },
      async run({ bundle, enable, disable }) {
        if (enable && disable) throw new Problem("OPTION_INVALID", { message: "Give either --enable or --disable." });
        const { id, name, dynamicImport, wires, manifest } = select.single(bundle);
        const always = (manifest.bundle as { dynamicImport?: unknown } | undefined)?.dynamicImport === true;
        if (always && disable)
          throw new Problem("OPTION_INVALID", { message: `The package.json of ${name} keeps its dynamic imports on.` });
        const enabled = always || enable || (!disable && !dynamicImport);
        if (!always && enabled !== dynamicImport) await container.bundles.setDynamicImport(id, enabled);
        return {
          id,
          name,
          enabled,
          wired: wires.filter(({ kind, provider }) => kind === "dynamic" && provider).map((wire) => wire.name),
        };
      },
      render: ({ id, name, enabled, wired }) =>
        [
          `${enabled ? "Enabling" : "Disabling"} dynamic imports on bundle ${name} [${id}]`,
          ...(!enabled && wired.length > 0 ? [`It had imported: ${wired.join(", ")}`] : []),
        ].join("\n"),
    }),
    command({
      name: "bundle:watch",
      aliases: ["dev:watch"],
      summary: "Updates file: bundles whenever their files are saved, and lists the watched ones.",
      arguments: { bundles: select.any },
      options: {
        remove: flag({ doc: "Stops watching these bundles." }),
        stop: flag({ doc: "Stops watching all." }),
        list: flag({ doc: "Only lists the watched bundles." }),
      },
      async run({ bundles, remove, stop, list }) {
        const watched = (): ReturnType<BundleSelection["all"]> =>
          container.bundles.list().filter((bundle) => bundle.watched);
        const named = (): ReturnType<typeof watched> => (list || bundles.length === 0 ? [] : select.all(bundles));
        const chosen = stop ? watched() : named();
        for (const { id } of chosen) await container.bundles.setWatched(id, !remove && !stop);
        return watched().map(({ id, name, location }) => ({ id, name, location }));
      },
      render: (rows) => (rows.length > 0 ? table(rows) : "No bundle is watched."),
    }),
    command({
      name: "dev:dump-create",
      aliases: ["dev:create-dump"],
      summary:
        "Writes bundles, features, services, configuration and the recent log to one JSON file, with secrets masked.",
      arguments: { file: outputFile },
      run({ file }, { cwd }) {
        const time = new Date().toISOString();
        const path = outputPath(container, cwd, file, "dump.json");
        const dump = {
          time,
          version: container.version,
          node: process.versions,
          memory: process.memoryUsage(),
          bundles: container.bundles.list(),
          features: container.features.list(),
          deploy: container.deploy.files(),
          configuration: container.config.list(),
          services: container.services
            .references()
            .map(({ names, bundleId }) => ({ names, provider: label(container.bundles.get(bundleId)!) })),
          log: container.log.entries().map((entry) => container.log.format(entry)),
        };
        writeFileAtomic(
          path,
          toJson(dump, (value) => container.log.mask(value), 2),
          0o600,
        );
        return path;
      },
    }),
  ];
}
