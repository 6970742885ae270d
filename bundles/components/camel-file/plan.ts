import { codePageOf } from "caravanserai/internal";
import { Problem } from "caravanserai";
import { toText, type IdempotentRepository, type Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { Destination, doneFileFor, isTemplate } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { compileSelection, type Selection } from "./selection.ts";

type Repository = Omit<IdempotentRepository, "remove">;

/** A reading endpoint's options, checked and compiled. */
export interface ReadingPlan {
  readonly selection: Selection;
  readonly move: Destination | undefined;
  readonly preMove: Destination | undefined;
  readonly moveFailed: Destination | undefined;
  readonly destinations: readonly Destination[];
  readonly idempotent: boolean;
  readonly key: ((x: Exchange) => string) | undefined;
  readonly repository: (() => Repository) | undefined;
}

export function refuseOption(message: string, hint?: string): never {
  throw new Problem("OPTION_INVALID", { message, hint });
}

export function checkDoneFileName(pattern: string | undefined): void {
  if (
    pattern === undefined ||
    (!isTemplate(doneFileFor(pattern, "name")) && !pattern.includes("/") && doneFileFor(pattern, "a.b") !== "a.b")
  )
    return;
  refuseOption(
    `"doneFileName" must name another file in the same folder, not "${pattern}".`,
    "It may hold ${file:name} or ${file:name.noext}.",
  );
}

/** Camel ranks them: `delete` wins over `noop`, and `noop` over `move`. */
export function warnOfOverruledEnding(options: FileOptions, site: Site): void {
  const warn = (message: string, hint: string): void =>
    site.report(new Problem("NO_EFFECT", { severity: "warning", message, hint }));
  if (!options.noop) return;
  if (options.delete)
    warn(
      '"noop" does not keep files where "delete" is set too. As in Camel, each name is read once and its file is deleted.',
      "Keep one of them.",
    );
  else if (options.move !== undefined)
    warn('"move" has no effect beside "noop". As in Camel, files stay where they are.', "Keep one of them.");
}

export async function planReading(
  options: FileOptions,
  written: ReadonlySet<string>,
  site: Site,
): Promise<ReadingPlan> {
  if (options.delete && options.move !== undefined)
    refuseOption('"delete" and "move" both say what becomes of a finished file.', "Keep one of them.");
  checkDoneFileName(options.doneFileName);
  if (options.charset !== undefined) codePageOf(options.charset);
  const [move, preMove, moveFailed] = [
    options.noop || options.delete ? undefined : (options.move ?? ".camel"),
    options.preMove,
    options.moveFailed,
  ].map((place) => (place === undefined ? undefined : new Destination(place, site)));
  const key = options.idempotentKey === undefined ? undefined : site.simple(options.idempotentKey);
  const repository =
    options.idempotentRepository === undefined ? undefined : await site.bean<Repository>(options.idempotentRepository);
  return {
    selection: await compileSelection(options, site),
    move,
    preMove,
    moveFailed,
    destinations: [move, preMove, moveFailed].filter((destination) => destination !== undefined),
    idempotent: written.has("idempotent")
      ? options.idempotent
      : options.noop || key !== undefined || repository !== undefined,
    key: key && ((x) => toText(key(x))),
    repository,
  };
}
