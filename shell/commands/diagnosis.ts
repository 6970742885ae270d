import { relative } from "node:path";
import { command, type BundleInfo, type Command, type Container, type Problem } from "../../core/api/index.ts";
import { explain } from "../../core/internal/index.ts";
import { table, underlined } from "../session/views.ts";
import { BundleSelection, label } from "./selection.ts";

const BOOT_FILE = "etc/features.cfg";

/** The state of a bundle, or of a file that did not become one, with every reason. */
export interface Diagnosis extends Partial<
  Pick<BundleInfo, "id" | "update" | "conditions" | "refreshable" | "draining">
> {
  readonly name: string;
  readonly state: string;
  readonly problems: readonly Problem[];
  /** For a bundle that waits for a service: the stopped bundles, one of which may provide it. */
  readonly stopped?: readonly Pick<BundleInfo, "id" | "name">[];
}

const MOST_STOPPED = 10;

/** What a bundle would register is not known before it runs, so every stopped one is a candidate. */
function withStopped(container: Container, found: readonly Diagnosis[]): Diagnosis[] {
  const stopped = container.bundles
    .list()
    .filter(({ started, library }) => !started && !library)
    .slice(0, MOST_STOPPED)
    .map(({ id, name }) => ({ id, name }));
  const lacksService = ({ code, message }: Problem): boolean =>
    code === "SERVICE_MISSING" || (code === "REFERENCE_MISSING" && /service|data source/.test(message));
  return found.map((one) => (stopped.length > 0 && one.problems.some(lacksService) ? { ...one, stopped } : one));
}

function ofBundle({ id, name, state, problems, update, conditions, refreshable, draining }: BundleInfo): Diagnosis {
  return { id, name, state, problems, update, conditions, refreshable, draining };
}

function inTrouble({ state, problems, update, conditions = [] }: Diagnosis): boolean {
  return (
    ["Waiting", "Failure", "Starting", "Draining"].includes(state) ||
    problems.length > 0 ||
    update !== undefined ||
    conditions.length > 0
  );
}

function ofFiles(container: Container): Diagnosis[] {
  const shownByBundle = (id: number | undefined): boolean => {
    const bundle = id === undefined ? undefined : container.bundles.get(id);
    return bundle !== undefined && inTrouble(bundle);
  };
  const deployed = container.deploy
    .files()
    .filter(({ state, bundleId }) => (state === "failed" || state === "waiting") && !shownByBundle(bundleId));
  const refused = container.config.list().flatMap(({ file, problem }) => (problem ? [{ file, problem }] : []));
  const unbooted = refused.some(({ file }) => file === BOOT_FILE) ? [] : container.features.bootProblems();
  return [
    ...(unbooted.length > 0 ? [{ name: BOOT_FILE, state: "Failure", problems: unbooted }] : []),
    ...deployed.map(({ name, state, problems }) => ({
      name,
      state: state === "failed" ? "Failure" : "Waiting",
      problems,
    })),
    ...refused.map(({ file, problem }) => ({
      name: file.startsWith("/") ? relative(container.home.root, file) : file,
      state: problem.code === "HELD_BACK" ? "Waiting" : "Failure",
      problems: [problem],
    })),
  ];
}

/** Everything in the container that is not as it should be. */
export function troubles(container: Container): Diagnosis[] {
  return [...container.bundles.list().map(ofBundle).filter(inTrouble), ...ofFiles(container)];
}

export function renderDiagnosis({
  id,
  name,
  state,
  problems,
  update,
  conditions = [],
  refreshable,
  draining,
  stopped,
}: Diagnosis): string {
  return [
    underlined(id === undefined ? name : label({ id, name })),
    `Status: ${state}`,
    ...(draining ? [draining] : []),
    ...problems.map(explain),
    ...(stopped ? [`Stopped, and perhaps what would provide it: ${stopped.map(label).join(", ")}.`] : []),
    ...(update
      ? [`An update is ${update.state}, and the previous revision stays in force:`, ...update.problems.map(explain)]
      : []),
    ...conditions.map(({ kind, topic, reason }) => `${kind === "outage" ? "Outage" : "Note"} (${topic}): ${reason}`),
    ...(refreshable ? [`"bundle:refresh ${id}" would wire it differently.`] : []),
  ].join("\n");
}

/** Those of the bundles that a successful command has left waiting. */
export function attention(container: Container, ids: readonly number[]): Diagnosis[] {
  return ids
    .flatMap((id) => container.bundles.get(id) ?? [])
    .filter(({ state, update }) => state === "Waiting" || update?.state === "pending")
    .map(ofBundle);
}

export function renderAttention(waiting: readonly Diagnosis[]): string {
  return waiting
    .map(({ id, name, state, problems, update }) => {
      const [subject, reasons] = state === "Waiting" ? ["", problems] : ["The update of ", update!.problems];
      return `${subject}${label({ id: id!, name })} is waiting: ${reasons.map(explain).join("\n")}`;
    })
    .join("\n");
}

export function diagnosisCommands(container: Container): Command[] {
  const select = new BundleSelection(container);
  return [
    command({
      name: "bundle:diag",
      aliases: ["osgi:diag"],
      summary: "Says why bundles and files are waiting, failed or not up to date; without arguments, all of those.",
      role: "viewer",
      arguments: { bundles: select.any },
      run({ bundles }) {
        const files = ofFiles(container);
        const named = (word: string): Diagnosis[] => {
          const file = files.filter(({ name }) => name === word);
          return file.length > 0 ? file : select.all([word]).map(ofBundle);
        };
        return withStopped(container, bundles.length === 0 ? troubles(container) : bundles.flatMap(named));
      },
      render: (found) => found.map(renderDiagnosis).join("\n\n"),
    }),
    command({
      name: "deploy:list",
      summary: "Lists the files in deploy/ and what became of each.",
      role: "viewer",
      run: () => container.deploy.files(),
      render: (files) =>
        table(
          files.map((file) => ({ ...file, reason: file.problems[0]?.message })),
          ["name", "state", "bundleId", "reason"],
        ),
    }),
    command({
      name: "deploy:sync",
      summary: "Takes up changes in etc/ and deploy/ now, and waits for them.",
      role: "operator",
      run: () => container.deploy.sync(),
    }),
  ];
}
