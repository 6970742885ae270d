import { existsSync } from "node:fs";
import { command, flag, Problem, text, type Command, type Container } from "../../core/api/index.ts";
import { isBuiltInRepository, isBuiltInShortName } from "../../core/karaf/repositories.ts";
import { FILES, resolvePath } from "../session/files.ts";
import { table } from "../session/views.ts";

export function repositoryCommands({ features }: Container): Command[] {
  const complete = (): string[] => features.repositories().map(({ name }) => name);
  return [
    command({
      name: "feature:repo-add",
      aliases: ["features:addUrl", "features:chooseurl"],
      summary: "Registers a features descriptor.",
      arguments: {
        location: text({ doc: "A path, or a file: or http(s): location.", required: true, complete: FILES }),
        version: text({ doc: "After one of Karaf's short names, such as camel. Those are built in, in any version." }),
      },
      options: { install: flag({ doc: "Installs all its features.", short: "i" }) },
      async run({ location, version, install }, { cwd, progress, signal }) {
        const isShortName = isBuiltInShortName(location) && !existsSync(resolvePath(cwd, location));
        if (isShortName || isBuiltInRepository(location)) return { name: undefined, location };
        if (version === undefined) return features.addRepository(location, { install, cwd, progress, signal });
        throw new Problem("JAVA_ONLY", {
          message: `"${location} ${version}" names a descriptor of Java bundles, which mean nothing without Java.`,
          hint: "feature:list shows what is built in. For a descriptor of your own, give its path or URL.",
        });
      },
      render: ({ name, location }) =>
        name === undefined
          ? `Nothing to add: the features of ${location} that exist here are built in. feature:list shows them.`
          : `Added ${name} from ${location}`,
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
