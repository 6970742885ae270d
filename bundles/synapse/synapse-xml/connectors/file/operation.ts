// What the operations of WSO2's file connector share: the folder, retries, results and error codes.
import { integer, isProblem, type Options, type Values } from "caravanserai";
import type { PreparingSite, Processor } from "caravanserai/camel-core";
import type { FolderWork, Workspace } from "caravanserai/camel-file";
import { flowClock, isOutage, isPermanent, messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { withCode } from "../../endpoints/delivery.ts";
import { errorCodeOf } from "../../flow/flow.ts";
import { axis2 } from "../../message/state.ts";
import { invalid, unsupported } from "../../read/elements.ts";
import { deliver, type Operation, type Result, type Use } from "../connector.ts";
import type { Given } from "../parameters.ts";
import { perConnection } from "../per-connection.ts";
import { namesOf, typed, valuesOf } from "../typed.ts";
import { reachesWholeDisk, uriOf } from "./connection.ts";
import { Fence, spotAt } from "./fences.ts";
import { report, type Fields } from "./results.ts";

const ERROR_CODES = {
  CONNECTION_ERROR: 700_101,
  ILLEGAL_PATH: 700_102,
  FILE_ALREADY_EXISTS: 700_103,
  RETRY_EXHAUSTED: 700_104,
  INVALID_CONFIGURATION: 700_107,
  OPERATION_ERROR: 700_108,
};

type Kind = keyof typeof ERROR_CODES;

const PATH = /^(?:path|\w+Path|targetDirectory)$/;

export const RETRIES = { maxRetries: integer({ doc: "", min: 0 }), retryDelay: integer({ doc: "", min: 0 }) };

export interface Call<O extends Options> {
  readonly x: Exchange;
  readonly files: Workspace;
  readonly values: Values<O>;
  readonly given: Given;
  /** The result of an operation that has succeeded, in the form that its parameters ask for. */
  done(fields?: Fields): Result | undefined;
}

interface Description<O extends Options> {
  /** In version 4, the result's element is this name with `Result`. */
  readonly name: string;
  readonly options: O;
  /** The parameter that names what it deletes or moves. */
  readonly takesAway?: keyof O & string;
  check?(use: Use): void;
  run(call: Call<O>): Promise<Result | undefined>;
}

export function failure(kind: Kind, message: string): Error {
  return withCode(new Error(`FILE:${kind}: ${message}`), ERROR_CODES[kind]);
}

function kindOf(error: unknown, otherwise: Kind): Kind {
  const coded = (Object.keys(ERROR_CODES) as Kind[]).find((kind) => ERROR_CODES[kind] === errorCodeOf(error));
  if (coded) return coded;
  if (isOutage(error)) return "CONNECTION_ERROR";
  if (isProblem(error) && error.code === "FILE_NAME_REFUSED") return "ILLEGAL_PATH";
  return isProblem(error) && error.code.startsWith("OPTION_") ? "INVALID_CONFIGURATION" : otherwise;
}

/** As in WSO2, `maxRetries` counts the first try too. */
async function withRetries(x: Exchange, given: Given, work: () => unknown): Promise<void> {
  const { maxRetries = 0, retryDelay = 0 } = valuesOf(RETRIES, given, "The operation");
  for (let tries = 1; ; tries++) {
    try {
      await work();
      return;
    } catch (error) {
      const mayPass = /^(?:RETRY|CONNECTION)/.test(kindOf(error, "RETRY_EXHAUSTED")) && !isPermanent(error);
      if (tries >= maxRetries || !mayPass) throw error;
      await flowClock.sleep(retryDelay, x.signal);
    }
  }
}

/** For a connection whose kind only a message will tell. */
export async function checkAnyFolder(site: PreparingSite): Promise<void> {
  for (const any of ["file:/", "ftp://any/", "ftps://any/", "sftp://any@any/?password=any"])
    await site.checkEndpoint(any);
}

/** Runs the work in the folder of a file, FTP or SFTP endpoint. */
export async function workIn(endpoint: Processor, x: Exchange, work: FolderWork): Promise<void> {
  const carrier = x.copy();
  carrier.properties.set("CamelFolderWork", work);
  await endpoint(carrier);
}

function checkCommon({ parameters, init }: Use): void {
  if (/true/i.test(parameters.literal("enableLock") ?? "") && /cluster/i.test(init?.literal("fileLockScheme") ?? "")) {
    const hint = "Set fileLockScheme to Local, and let one container of the cluster use the file.";
    throw unsupported(parameters.at("enableLock"), hint, "A lock across the cluster");
  }
  if (/property/i.test(parameters.literal("includeResultTo") ?? "") && !parameters.has("resultPropertyName"))
    throw invalid(parameters.element, `<${parameters.element.name}> needs a <resultPropertyName>.`);
}

type Confinement = (files: Workspace, given: Given, connection: Given) => void;

/** Keeps the computed ones among these paths in their folders, where the connection has no folder of its own. */
function readConfinement({ parameters, init, reading }: Use, paths: readonly string[], taken?: string): Confinement {
  const fences = paths
    .filter((name) => parameters.isComputed(name))
    .map((name) => [name, new Fence(parameters.at(name), reading, "path")] as const);
  if (init?.fixed && reachesWholeDisk(init.fixed)) for (const [, fence] of fences) fence.requireFolder();
  return (files, given, connection) => {
    for (const [name, fence] of fences) {
      const written = String(given[name] ?? "");
      const spot = spotAt("file:", written);
      if (name === taken) fence.requireName(spot, written);
      if (reachesWholeDisk(connection)) files.fenceIn(fence.admit(spot));
    }
  };
}

export function fileOperation<const O extends Options>(description: Description<O>): Operation {
  const { name, options, takesAway, check, run } = description;
  const paths = Object.keys(options).filter((option) => PATH.test(option));
  const lastResort = "maxRetries" in options ? "RETRY_EXHAUSTED" : "OPERATION_ERROR";

  function reportFailure(x: Exchange, given: Given, error: unknown): Error {
    const kind = kindOf(error, lastResort);
    const described = { code: String(ERROR_CODES[kind]), message: `FILE:${kind}`, detail: messageOf(error) };
    const result = report(x, name, { success: false, error: described }, { ...given, includeResultTo: undefined });
    if (result) deliver(x, result, given);
    axis2.set(x, "HTTP_SC", "500");
    return withCode(error as Error, ERROR_CODES[kind]);
  }

  return {
    // The access mask counts only with SMB.
    ...namesOf(options, "diskShareAccessMask"),
    read(use) {
      const valuesFor = typed(options, use.parameters);
      const { init } = use;
      const uri = init?.fixed && uriOf(init.fixed);
      const confine = readConfinement(use, paths, takesAway);
      checkCommon(use);
      check?.(use);
      return {
        prepare: (site) => (uri === undefined ? checkAnyFolder(site) : site.checkEndpoint(uri)),
        create(site) {
          const producerFor = perConnection(uriOf, (address) => site.producer(address));
          return async (x, given, connection) => {
            let result: Result | undefined;
            const done = (fields?: Fields): Result | undefined => report(x, name, { success: true, ...fields }, given);
            const work: FolderWork = async (files) => {
              const values = valuesFor(given);
              confine(files, given, connection);
              result = await run({ x, files, values, given, done });
            };
            try {
              const enterFolder = await producerFor(connection);
              await withRetries(x, given, () => workIn(enterFolder, x, work));
              return result;
            } catch (error) {
              throw reportFailure(x, given, error);
            }
          };
        },
      };
    },
  };
}
