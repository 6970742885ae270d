import { command, flag, integer, list, Problem, text } from "../../core/api/index.ts";
import type {
  ChangeRecord,
  Command,
  Container,
  DeployedFile,
  RecordedItem,
  ReleasePreview,
} from "../../core/api/index.ts";
import { isDeployable } from "../../core/deploy/scanner.ts";
import { didYouMean, explain } from "../../core/internal/index.ts";
import { localTime } from "../../core/log/layout.ts";
import { FILES, resolvePath } from "../session/files.ts";
import { table } from "../session/views.ts";

function describeFile({ name, state, problems }: DeployedFile): string {
  return [`${name} ${state === "failed" ? "failed" : `is ${state}`}.`, ...problems.map(explain)].join("\n");
}

function linesOf(texts: readonly string[]): string[] {
  return texts.flatMap((block) => block.split("\n"));
}

/** Fails the command unless every file runs. */
function requireDeployed(files: DeployedFile[]): DeployedFile[] {
  const left = files.filter(({ state }) => state !== "deployed");
  if (left.length === 0) return files;
  throw new Problem("RELEASE_INCOMPLETE", {
    message: `Not in force: ${left.map(({ name }) => name).join(", ")}.`,
    chain: linesOf(files.map(describeFile)),
    hint: "What ran before still runs. The files stay in place, and go in once the cause is mended.",
  });
}

function requireRunnable(preview: ReleasePreview): ReleasePreview {
  if (preview.problems.length === 0) return preview;
  throw new Problem("RELEASE_INCOMPLETE", {
    message: "The files would not all run.",
    chain: linesOf(preview.problems.map(explain)),
    hint: "Nothing was changed.",
  });
}

function renderPreview({ steps }: ReleasePreview): string {
  const lines = steps
    .filter(({ action }) => action !== "refresh-available")
    .map(({ action, kind, subject }) => `${action} ${kind} ${subject}`);
  return lines.join("\n") || "Nothing would restart.";
}

function describeItem({ name, action, outcome, reason }: RecordedItem): string {
  return `${action} ${name}${outcome === "applied" ? "" : ` (${outcome}: ${reason})`}`;
}

/** One row for each item. The first of a change has its id, time, author and outcome. */
function historyRows({ id, time, author, outcome, items }: ChangeRecord): object[] {
  const head = { id, time: localTime(time).slice(0, 19), author, outcome };
  return items.map((item, index) => ({ ...(index === 0 && head), change: describeItem(item) }));
}

export function deployCommands({ deploy }: Container): Command[] {
  const names = (): string[] => deploy.files().map(({ name }) => name);
  const name = text({ doc: "The file's name in deploy/.", required: true, complete: names });
  return [
    command({
      name: "deploy:apply",
      summary:
        "Copies files into deploy/ and etc/ as one change, and fails unless they all run. It is what serai deploy does.",
      arguments: {
        files: list({
          doc: "Files, bundle folders, or a folder that holds deploy/ and etc/.",
          required: true,
          complete: FILES,
        }),
      },
      options: {
        dryRun: flag({ doc: "Prepares them and lists what would restart, but changes nothing.", short: "t" }),
        force: flag({ doc: "Also runs content that was rolled back, stopped or uninstalled by hand.", short: "f" }),
      },
      async run({ files, dryRun, force }, { cwd, caller }) {
        const paths = files.map((file) => resolvePath(cwd, file));
        if (dryRun) return requireRunnable(await deploy.preview(paths, { force }));
        return requireDeployed(await deploy.release(paths, { force, author: caller.name }));
      },
      render: (result) => (Array.isArray(result) ? result.map(describeFile).join("\n") : renderPreview(result)),
    }),
    command({
      name: "deploy:put",
      summary:
        "Writes a file into deploy/, whole, and waits for it. If it does not run, its previous revision runs on.",
      arguments: { name, content: text({ doc: "What the file holds.", required: true, secret: true }) },
      options: { base64: flag({ doc: "The content is in base64, as an archive must be." }) },
      async run(values, { caller }) {
        if (/^\.|[/\\\p{Cc}]/u.test(values.name)) {
          throw new Problem("OPTION_INVALID", {
            message: `"${values.name}" must be a plain file name, with no folder and no leading dot.`,
          });
        }
        if (!isDeployable(values.name)) {
          throw new Problem("OPTION_INVALID", {
            message: `${values.name} would be ignored, so it was not written.`,
            hint: "deploy/ passes over notes and over temporary and backup files, such as .md, .tmp and .bak.",
          });
        }
        const content = values.base64 ? Buffer.from(values.content, "base64") : values.content;
        const file = await deploy.put(values.name, content, { author: caller.name });
        if (file.state !== "failed") return file;
        throw (
          file.problems.find(({ severity }) => severity === "error") ??
          new Problem("COMMAND_FAILED", { message: `${file.name} does not run.` })
        );
      },
      render: describeFile,
    }),
    command({
      name: "deploy:remove",
      summary: "Deletes a file or folder from deploy/, and waits until its bundle has gone. The bundle's data stays.",
      arguments: { name },
      run(values, { caller }) {
        if (names().includes(values.name)) return deploy.remove(values.name, { author: caller.name });
        throw new Problem("BUNDLE_NOT_SELECTED", {
          message: `deploy/ holds no "${values.name}".`,
          hint: didYouMean(values.name, names()) ?? '"deploy:list" lists its files.',
        });
      },
    }),
    command({
      name: "deploy:history",
      summary: "Lists the latest changes to bundles, configuration and features, oldest first.",
      role: "viewer",
      options: { entries: integer({ doc: "How many.", short: "n", default: 20, min: 1 }) },
      run: ({ entries }) => deploy.history().slice(-entries),
      render: (changes) => table(changes.flatMap(historyRows), ["id", "time", "author", "outcome", "change"]),
    }),
    command({
      name: "deploy:rollback",
      summary:
        "Undoes the last change whole: its bundles, configuration and features. Run it again for the change before.",
      arguments: { id: integer({ doc: "Refuses unless this is the change that would be undone.", min: 1 }) },
      run: ({ id }, { caller }) => deploy.rollback({ id, author: caller.name }),
      render({ id, items }) {
        const undone = items.filter(({ outcome }) => outcome === "applied" || outcome === "not running");
        return [`Change ${id} is rolled back:`, ...undone.map(({ action, name: file }) => `  ${action} ${file}`)].join(
          "\n",
        );
      },
    }),
  ];
}
