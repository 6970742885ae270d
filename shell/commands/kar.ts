import { command, flag, list, Problem, text, type Command, type Container } from "../../core/api/index.ts";
import { isKar } from "../../core/bundles/artifact.ts";
import { didYouMean } from "../../core/internal/index.ts";
import { FILES } from "../session/files.ts";
import { table } from "../session/views.ts";

export function karCommands({ features }: Container): Command[] {
  const installed = (): ReturnType<typeof features.repositories> =>
    features.repositories().filter(({ location }) => isKar(location));
  const names = (): string[] => installed().map(({ name }) => name);
  const noRefresh = flag({ doc: "Leaves other bundles wired as they are, as every change does here." });
  return [
    command({
      name: "kar:install",
      summary: "Installs the features of a KAR, in place of an earlier version's.",
      arguments: { url: text({ doc: "A path, or a file: or http(s): location.", required: true, complete: FILES }) },
      options: { noStart: flag({ doc: "Does not start its bundles." }), noRefresh },
      run({ url, noStart }, { cwd, progress, signal }) {
        if (isKar(url) || url.startsWith("mvn:"))
          return features.addRepository(url, { install: true, start: !noStart, cwd, progress, signal });
        throw new Problem("LOCATION_UNSUPPORTED", { message: `${url} does not end in .kar.` });
      },
      render: ({ name }) => `Installed ${name}`,
    }),
    command({
      name: "kar:uninstall",
      summary: "Removes a KAR and its features. Their configuration and data stay.",
      arguments: { name: text({ doc: "Its name, as kar:list shows it.", required: true, complete: names }) },
      options: { noRefresh },
      run({ name }) {
        const found = installed().find((kar) => kar.name === name);
        if (found) return features.removeRepository(found.location, { uninstall: true });
        throw new Problem("FEATURE_UNKNOWN", {
          message: `No KAR named ${name} is installed.`,
          hint: didYouMean(name, names()) ?? "kar:list shows those that are.",
        });
      },
    }),
    command({
      name: "kar:create",
      summary: "Packs a repository's features, with their bundles and files, into a KAR in data/kar/.",
      arguments: {
        repository: text({
          doc: "Its name, as features:listUrl shows it.",
          required: true,
          complete: () => features.repositories().map(({ name }) => name),
        }),
        chosen: list({ doc: "The features to pack, with those that they name. All by default." }),
      },
      run: ({ repository, chosen }, { progress, signal }) =>
        features.createKar(repository, chosen, { progress, signal }),
      render: ({ path, features: packed }) =>
        [...packed.map((title) => `Adding feature ${title}`), `Kar file created : ${path}`].join("\n"),
    }),
    command({
      name: "kar:list",
      summary: "Lists the installed KARs.",
      role: "viewer",
      run: () => installed(),
      render: (rows) =>
        table(
          rows.map(({ name }) => ({ "KAR Name": name })),
          ["KAR Name"],
        ),
    }),
  ];
}
