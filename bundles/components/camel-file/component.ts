import { Problem } from "caravanserai";
import { component, type Component, type Endpoint, type RunningSite, type Site } from "caravanserai/camel-core";
import { scheduleOf } from "caravanserai/camel-timer";
import { consumeFolder, pollFolder } from "./consumer.ts";
import { Inbox } from "./inbox.ts";
import { isTemplate } from "./names.ts";
import type { FileOptions, fileOptions } from "./options.ts";
import { planReading, refuseOption, warnOfOverruledEnding } from "./plan.ts";
import { planWriting, staysHiddenUntilWhole } from "./producer.ts";
import type { Folder } from "./store.ts";
import { FOLDER_WORK, folderWorker, type FolderWork } from "./workspace.ts";

export interface FolderKind<O extends typeof fileOptions> extends Pick<
  Component<O>,
  "schemes" | "summary" | "syntax" | "pathParameters" | "options" | "omitted" | "omittedHeaders" | "oneAtATime"
> {
  /** Checks what is particular to this store. */
  check?(endpoint: Endpoint<O>, site: Site): unknown;
  /** What it acquires belongs in the site's scope. It does not wait for a connection. */
  open(endpoint: Endpoint<O>, site: RunningSite): Folder;
}

const TEMPLATE_OPTIONS = [
  "fileName",
  "tempFileName",
  "move",
  "preMove",
  "moveFailed",
  "moveExisting",
  "idempotentKey",
  "filterFile",
  "filterDirectory",
] as const;

/** What a message put into an endpoint must neither climb out of a folder nor be run as Simple. */
function checkComputed(
  { dynamic, path, label }: Pick<Endpoint, "dynamic" | "path" | "label">,
  options: FileOptions,
): void {
  if (!dynamic) return;
  const refuse = (what: string, hint: string): never => {
    throw new Problem("FILE_NAME_REFUSED", {
      message: `An endpoint that is computed from a message may not hold ${what}: ${label}`,
      hint,
    });
  };
  if (options.jailStartingDirectory && path.split("/").includes("..")) {
    refuse('".."', "Put the part that varies in fileName, or set jailStartingDirectory=false.");
  }
  const templates = TEMPLATE_OPTIONS.map((name) => options[name]);
  if (templates.some((text) => text !== undefined && isTemplate(text)))
    refuse("${…}", "Fill it in where the endpoint is computed.");
}

/** A component that reads and writes files as `file:` does, on any store. */
export function folderComponent<O extends typeof fileOptions>(kind: FolderKind<O>): Component {
  const optionsOf = (endpoint: Endpoint<O>): FileOptions => endpoint.options as FileOptions;

  async function openInbox(endpoint: Endpoint<O>, site: RunningSite, role: "consume" | "poll"): Promise<Inbox> {
    const options = optionsOf(endpoint);
    checkComputed(endpoint, options);
    const plan = await planReading(options, endpoint.written, site);
    // Beside `delete`, all that is left of `noop` is the plan's memory of names.
    const noop = options.noop && !options.delete;
    return new Inbox(kind.open(endpoint, site), endpoint.label, { ...options, noop }, plan, site, role);
  }

  return component<O>({
    schemes: kind.schemes,
    summary: kind.summary,
    syntax: kind.syntax,
    pathParameters: kind.pathParameters,
    keepsBody: true,
    options: kind.options,
    omitted: kind.omitted,
    omittedHeaders: kind.omittedHeaders,
    oneAtATime: kind.oneAtATime,
    runsAhead: (endpoint) => staysHiddenUntilWhole(optionsOf(endpoint)),
    async prepare(endpoint, site, role) {
      if (endpoint.path === "") refuseOption(`${endpoint.label} names no folder.`, `Write it as ${kind.syntax}.`);
      if (isTemplate(endpoint.path))
        refuseOption(`The folder of ${endpoint.label} cannot hold \${…}.`, "Put the part that varies in fileName.");
      await kind.check?.(endpoint, site);
      if (role === "produce") return planWriting(optionsOf(endpoint), endpoint.written, site);
      await planReading(optionsOf(endpoint), endpoint.written, site);
      warnOfOverruledEnding(optionsOf(endpoint), site);
      return scheduleOf(optionsOf(endpoint), endpoint.written);
    },
    async consume(endpoint, inlet) {
      const schedule = await scheduleOf(optionsOf(endpoint), endpoint.written);
      return consumeFolder(await openInbox(endpoint, inlet, "consume"), schedule, inlet);
    },
    poll: async (endpoint, site) => pollFolder(await openInbox(endpoint, site, "poll")),
    async produce(endpoint, site) {
      checkComputed(endpoint, optionsOf(endpoint));
      const write = await planWriting(optionsOf(endpoint), endpoint.written, site);
      const folder = kind.open(endpoint, site);
      const workIn = folderWorker(folder, optionsOf(endpoint), site);
      return (x) => {
        const work = x.properties.get(FOLDER_WORK);
        return typeof work === "function" ? workIn(work as FolderWork, x) : write(folder, x);
      };
    },
  });
}
