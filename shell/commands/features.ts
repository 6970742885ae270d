import {
  command,
  flag,
  list,
  Problem,
  text,
  type Command,
  type Container,
  type FeatureInfo,
  type PlanStep,
} from "../../core/api/index.ts";
import { didYouMean } from "../../core/internal/index.ts";
import { table } from "../session/views.ts";
import { attention, renderAttention } from "./diagnosis.ts";

const planOptions = {
  simulate: flag({ doc: "Lists what would be done, and does nothing.", short: "t", aliases: ["dry-run"] }),
  verbose: flag({ doc: "Lists what was done.", short: "v" }),
  noAutoRefresh: flag({
    doc: "For Karaf scripts; no bundle is ever refreshed unasked.",
    short: "r",
    aliases: ["no-refresh"],
  }),
};

function renderPlan(
  steps: readonly PlanStep[],
  { simulate, verbose }: { simulate: boolean; verbose: boolean },
): string {
  if (steps.length === 0 && (simulate || verbose)) return "Nothing to do.";
  return steps
    .flatMap(({ action, kind, subject }) => {
      if (action === "refresh-available")
        return [`A refresh is available for ${subject}: "bundle:refresh" would wire it anew.`];
      return simulate || verbose ? [`${action} ${kind} ${subject}`] : [];
    })
    .join("\n");
}

function bracketedList(features: readonly FeatureInfo[]): string {
  const width = (key: "version" | "name" | "repository"): number =>
    Math.max(key.length, ...features.map((feature) => feature[key].length));
  const versions = width("version");
  const names = width("name");
  const repositories = width("repository");
  const tail = (name: string, repository: string, description: string): string =>
    `${name.padEnd(names)} ${repository.padEnd(repositories)} ${description}`.trimEnd();
  return [
    `${"State".padEnd(13)} ${"Version".padEnd(versions + 2)} ${tail("Name", "Repository", "Description")}`,
    ...features.map(
      ({ installed, version, name, repository, description }) =>
        `[${installed ? "installed  " : "uninstalled"}] [${version.padEnd(versions)}] ${tail(name, repository, description)}`,
    ),
  ].join("\n");
}

export function featureCommands(container: Container): Command[] {
  const { features: admin } = container;
  const names = (wanted: (feature: FeatureInfo) => boolean) => (): string[] =>
    admin
      .list()
      .filter(wanted)
      .map(({ name }) => name);
  const feature = text({ doc: "The feature, as name or name/version.", required: true, complete: names(() => true) });
  const installedOnes = list({
    doc: "The features, each as name or name/version.",
    required: true,
    complete: names(({ installed }) => installed),
  });
  const versionsOf = (word: string): FeatureInfo[] => {
    const found = admin.list().filter(({ name, version }) => word === name || word === `${name}/${version}`);
    const real = found.filter(({ repository }) => repository !== "karaf");
    if (found.length > 0) return real.length > 0 ? real : found;
    throw new Problem("FEATURE_NOT_SELECTED", {
      message: `No feature is called "${word}".`,
      hint: didYouMean(word, names(() => true)()) ?? '"feature:list" lists them.',
    });
  };
  const best = (word: string): FeatureInfo => {
    const newestFirst = versionsOf(word).sort((a, b) => b.version.localeCompare(a.version, "en", { numeric: true }));
    return newestFirst.find(({ installed }) => installed) ?? newestFirst[0]!;
  };
  const treeOf = ({ name, version, features }: FeatureInfo, above: readonly string[]): string[] => {
    const line = (title: string, depth: number): string => ` ${"   ".repeat(depth)}${title}`;
    const branch = (needed: string): string[] => {
      const [wanted = ""] = needed.split("/");
      const isKnown = admin.list().some((one) => one.name === wanted);
      return isKnown ? treeOf(best(wanted), [...above, name]) : [line(`${needed} (missing)`, above.length + 1)];
    };
    return [line(`${name} ${version}`, above.length), ...(above.includes(name) ? [] : features.flatMap(branch))];
  };
  const bundlesOf = (words: readonly string[]): number[] =>
    words.map(best).flatMap(({ name, installed, bundleIds }) => {
      if (!installed)
        throw new Problem("FEATURE_NOT_SELECTED", {
          message: `The feature ${name} is not installed.`,
          hint: `Run "feature:install ${name}".`,
        });
      return bundleIds;
    });
  /** A protocol's port is opened by a feature that it needs, so the outages of those count too. */
  const outagesOf = (added: readonly FeatureInfo[]): string[] => {
    const concerned = new Set(
      added.flatMap(({ name, features }) => [name, ...features.map((word) => word.split("/")[0])]),
    );
    const ids = new Set(admin.list().flatMap(({ name, bundleIds }) => (concerned.has(name) ? bundleIds : [])));
    return [...ids]
      .flatMap((id) => container.bundles.get(id)?.conditions ?? [])
      .filter(({ kind }) => kind === "outage")
      .map(({ topic, reason }) => `Outage (${topic}): ${reason}`);
  };
  const stateOf = ({ installed, bundleIds }: FeatureInfo): string => {
    if (!installed) return "Uninstalled";
    const states = bundleIds
      .flatMap((id) => container.bundles.get(id) ?? [])
      .filter(({ library }) => !library)
      .map(({ state }) => state);
    return (
      (["Failure", "Waiting"] as const).find((state) => states.includes(state)) ??
      (states.every((state) => state === "Active" || state === "Draining") ? "Started" : "Resolved")
    );
  };
  return [
    command({
      name: "feature:list",
      aliases: ["features:list"],
      summary: "Lists the features.",
      role: "viewer",
      options: {
        installed: flag({ doc: "Only the installed ones.", short: "i" }),
        required: flag({ doc: "Only those that were asked for by name.", short: "r" }),
        ordered: flag({ doc: "Sorts by name.", short: "o" }),
        showHidden: flag({ doc: "Lists hidden ones too.", short: "s" }),
      },
      run({ installed, required, ordered, showHidden }) {
        const shown = admin
          .list()
          .filter(
            (one) =>
              (!installed || one.installed) &&
              (!required || one.requested) &&
              (showHidden || !one.hidden || (one.requested && one.repository === "karaf")),
          );
        return (ordered ? shown.sort((a, b) => a.name.localeCompare(b.name)) : shown).map((one) => ({
          ...one,
          state: stateOf(one),
        }));
      },
      render: (rows, _values, call) =>
        call.name === "features:list"
          ? bracketedList(rows)
          : table(
              rows.map((row) => ({ ...row, required: row.requested ? "x" : "" })),
              ["name", "version", "required", "state", "repository", "description"],
            ),
    }),
    command({
      name: "feature:install",
      aliases: ["features:install"],
      summary: "Installs and starts features with all that they need, or changes nothing.",
      arguments: {
        features: list({
          doc: "The features, each as name, name/version or name/range.",
          required: true,
          complete: names(({ installed }) => !installed),
        }),
      },
      options: {
        ...planOptions,
        upgrade: flag({ doc: "Replaces the installed version.", short: "u" }),
        noAutoStart: flag({ doc: "Leaves the new bundles stopped.", short: "s" }),
      },
      run: ({ features, simulate, upgrade, noAutoStart }, { cwd, progress, signal, caller }) =>
        admin.install(features, {
          author: caller.name,
          dryRun: simulate,
          upgrade,
          start: !noAutoStart,
          cwd,
          progress,
          signal,
        }),
      render(steps, values) {
        const added = admin
          .list()
          .filter(
            ({ name, version }) => !values.simulate && steps.some(({ subject }) => subject === `${name}/${version}`),
          );
        const waiting = attention(container, [...new Set(added.flatMap(({ bundleIds }) => bundleIds))]);
        const explained = added
          .filter(
            ({ name, repository }) =>
              repository === "karaf" && values.features.some((word) => word.split("/")[0] === name),
          )
          .map(({ name, description }) => `${name}: ${description}`);
        return [...explained, renderPlan(steps, values), renderAttention(waiting), ...outagesOf(added)]
          .filter(Boolean)
          .join("\n");
      },
    }),
    command({
      name: "feature:uninstall",
      aliases: ["features:uninstall"],
      summary: "Removes features, and all that nothing else needs.",
      arguments: { features: installedOnes },
      options: planOptions,
      run: ({ features, simulate }, { cwd, progress, caller }) =>
        admin.uninstall(features, { author: caller.name, dryRun: simulate, cwd, progress }),
      render(steps, values) {
        const isRemoved = ({ name, version }: FeatureInfo): boolean =>
          steps.some(({ kind, subject }) => kind === "feature" && subject === `${name}/${version}`);
        const named = admin.list().filter(({ name }) => values.features.some((word) => word.split("/")[0] === name));
        const kept = named
          .filter((one) => !isRemoved(one) && one.neededBy.length > 0)
          .map(({ name, neededBy }) => `${name} stays installed, since it is needed by ${neededBy.join(", ")}.`);
        const returning = named
          .filter((one) => isRemoved(one) && one.atBoot)
          .map(
            ({ name }) =>
              `${name} returns at the next start, unless you take it out of featuresBoot in etc/features.cfg.`,
          );
        return [renderPlan(steps, values), ...kept, ...returning].filter(Boolean).join("\n");
      },
    }),
    command({
      name: "feature:info",
      aliases: ["features:info"],
      summary: "Shows what a feature holds.",
      role: "viewer",
      arguments: { feature, version: text({ doc: "The installed or else the newest one by default." }) },
      options: {
        bundle: flag({ doc: "Only its bundles.", short: "b" }),
        dependency: flag({ doc: "Only the features it needs.", short: "d" }),
        configuration: flag({ doc: "Only its configuration.", short: "c" }),
        tree: flag({ doc: "The features that it needs, and those that they need.", short: "t" }),
      },
      run: (values) => best(values.version ? `${values.feature}/${values.version}` : values.feature),
      render(info, { bundle, dependency, configuration, tree }) {
        const everything = !bundle && !dependency && !configuration && !tree;
        const section = (shown: boolean, title: string, items: readonly string[]): string[] =>
          (shown || everything) && items.length > 0 ? [`${title}:`, ...items.map((item) => `  ${item}`)] : [];
        return [
          `Feature ${info.name} ${info.version} (${stateOf(info)})`,
          ...[info.description, info.details].filter(Boolean),
          ...section(dependency, "Depends on", info.features),
          ...section(bundle, "Bundles", info.bundles),
          ...section(configuration, "Configuration", info.configs),
          ...section(false, "Installed on demand for", info.capabilities),
          ...(tree ? treeOf(info, []) : []),
        ].join("\n");
      },
    }),
    command({
      name: "feature:version-list",
      aliases: ["features:listVersions"],
      summary: "Lists the versions of a feature.",
      role: "viewer",
      arguments: { feature },
      run: (values) =>
        versionsOf(values.feature).map((one) => ({
          version: one.version,
          repository: one.repository,
          repositoryUrl: admin.repositories().find(({ name }) => name === one.repository)?.location,
          state: stateOf(one),
        })),
    }),
    command({
      name: "feature:status",
      summary: "Prints a feature's state.",
      role: "viewer",
      arguments: { feature },
      run: (values) => stateOf(best(values.feature)),
    }),
    command({
      name: "feature:start",
      summary: "Starts the bundles of features.",
      arguments: { features: installedOnes },
      run: ({ features }) => container.bundles.start(bundlesOf(features)),
    }),
    command({
      name: "feature:stop",
      summary: "Stops the bundles of features.",
      arguments: { features: installedOnes },
      run: ({ features }) => container.bundles.stop(bundlesOf(features)),
    }),
  ];
}
