import { command, flag, text, type Command, type Container } from "../../core/api/index.ts";
import { FILES } from "../session/files.ts";
import { table } from "../session/views.ts";

export function repositoryCommands({ features }: Container): Command[] {
  const complete = (): string[] => features.repositories().map(({ name }) => name);
  return [
    command({
      name: "feature:repo-add",
      aliases: ["features:addUrl"],
      summary: "Registers a features descriptor.",
      arguments: {
        location: text({ doc: "A path, or a file: or http(s): location.", required: true, complete: FILES }),
      },
      options: { install: flag({ doc: "Installs all its features.", short: "i" }) },
      run: ({ location, install }, { cwd, progress, signal }) =>
        features.addRepository(location, { install, cwd, progress, signal }),
      render: ({ name, location }) => `Added ${name} from ${location}`,
    }),
    command({
      name: "feature:repo-list",
      aliases: ["features:listUrl", "features:listRepositories"],
      summary: "Lists the features descriptors.",
      role: "viewer",
      run: () => features.repositories().map(({ name, location }) => ({ repository: name, url: location })),
      render: (rows, _values, call) =>
        call.name === "features:listUrl"
          ? [" Loaded   URI", ...rows.map(({ url }) => `  true    ${url}`)].join("\n")
          : table(rows, ["repository", "url"]),
    }),
    command({
      name: "feature:repo-refresh",
      aliases: ["features:refreshUrl"],
      summary: "Reads features descriptors again.",
      arguments: { repository: text({ doc: "Its name or location; all by default.", complete }) },
      run: ({ repository }, { cwd, progress, signal }) =>
        features.refreshRepository(repository, { cwd, progress, signal }),
    }),
    command({
      name: "feature:repo-remove",
      aliases: ["features:removeUrl", "features:removeRepository"],
      summary: "Forgets a features descriptor.",
      arguments: { repository: text({ doc: "Its name or location.", required: true, complete }) },
      options: { uninstallAll: flag({ doc: "Uninstalls its features first.", short: "u" }) },
      run: ({ repository, uninstallAll }) => features.removeRepository(repository, { uninstall: uninstallAll }),
    }),
  ];
}
