// XSLT 3.0 by SaxonJS. It is free of charge but not open source, so it is installed only by name.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { isUnmet, Problem, Unmet, type BundleContext } from "caravanserai";
import { parseText } from "caravanserai/camel-xpath";
import { messageOf, type Source } from "caravanserai/internal";
import { isNothing } from "caravanserai/values";
import { asString } from "caravanserai/xml";
import { inputDocument, inputOf, noteMessage, parameterOf, type Transformer } from "./engine.ts";
import type { Reach } from "./reach.ts";

interface SaxonJs {
  getProcessorInfo(): { readonly productVersion: string };
  transform(options: object, execution: "sync"): { readonly principalResult: string | null };
  XPath: { evaluate(expression: string, context: unknown, options?: object): unknown };
}

export interface Saxon {
  readonly runtime: SaxonJs;
  /** The `xslt3` program, which is the documented way to compile. */
  readonly compiler: string;
  readonly cache: string;
}

export function missingSaxon(): Unmet {
  return new Unmet("MODULE_NOT_FOUND", {
    message: "XSLT 2.0 and 3.0 need SaxonJS, which is free of charge but not open source.",
    hint: "If you accept its licence (LICENSE.txt in the npm package saxon-js), run: features:install saxon-js-driver",
  });
}

/** Undefined while it is not installed. */
export async function loadSaxon(ctx: BundleContext): Promise<Saxon | undefined> {
  try {
    const { default: runtime } = await ctx.import<{ default: SaxonJs }>("saxon-js");
    const compiler = join(ctx.folderOf("xslt3"), "xslt3.js");
    return { runtime, compiler, cache: join(ctx.home.data, "cache", "saxon") };
  } catch (error) {
    if (isUnmet(error)) return undefined;
    throw error;
  }
}

async function runCompiler({ compiler }: Saxon, { file, path = file }: Source, target: string): Promise<void> {
  try {
    await promisify(execFile)(process.execPath, [compiler, `-xsl:${path}`, `-export:${target}`, "-nogo", "-relocate"]);
  } catch (error) {
    const said = (error as { stderr?: string }).stderr || messageOf(error);
    const line = /\bline (\d+)|#(\d+)/.exec(said)?.slice(1).find(Boolean);
    const message = `Saxon refuses the stylesheet: ${said.replaceAll(/\s+/g, " ").trim()}`;
    throw new Problem("XSLT_INVALID", { at: { file, line: line ? Number(line) : undefined }, message });
  }
}

/** Compiling takes seconds, so its result is kept by the hash of all that went into it. */
async function compiled(saxon: Saxon, modules: readonly Source[]): Promise<unknown> {
  const content = JSON.stringify([saxon.runtime.getProcessorInfo().productVersion, ...modules.map(({ text }) => text)]);
  const path = join(saxon.cache, `${createHash("sha256").update(content).digest("hex")}.sef.json`);
  if (!existsSync(path)) {
    const draft = join(saxon.cache, `${randomUUID()}.sef.json`);
    mkdirSync(saxon.cache, { recursive: true });
    try {
      await runCompiler(saxon, modules[0]!, draft);
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  }
  return JSON.parse(readFileSync(path, "utf8"));
}

export async function compileWithSaxon(
  saxon: Saxon,
  { modules, parameters }: Reach,
  readsJson: boolean,
): Promise<Transformer> {
  const { runtime } = saxon;
  const { file, path = file } = modules[0]!;
  const stylesheetInternal = await compiled(saxon, modules);
  return (job) => {
    const given = parameters.flatMap((name) => {
      const value = parameterOf(job.x, name);
      return value === undefined ? [] : [[name, typeof value === "object" ? asString(value) : value]];
    });
    const said: string[] = [];
    const input = (): object => {
      if (isNothing(inputOf(job))) return { sourceText: "<empty/>" };
      if (readsJson)
        return { sourceNode: runtime.XPath.evaluate("json-to-xml($json)", null, { params: { json: job.x.text() } }) };
      // Our parser goes first, for its limits and its refusal of entities.
      return { sourceText: inputDocument(job).toString() };
    };
    const options = {
      ...input(),
      stylesheetInternal,
      stylesheetBaseURI: pathToFileURL(path).href,
      stylesheetParams: Object.fromEntries(given),
      destination: "serialized",
      deliverMessage: (message: { textContent: string }) => said.push(message.textContent),
    };
    try {
      const text = runtime.transform(options, "sync").principalResult ?? "";
      const encoding = /^<\?xml [^>]*encoding="([^"]+)"/.exec(text)?.[1] ?? "UTF-8";
      return { encoding, text: () => text, document: () => parseText(text, `the result of ${file}`) };
    } catch (error) {
      const line = Number((error as { xsltLineNr?: string }).xsltLineNr) || undefined;
      const problem = new Problem("XSLT_FAILED", {
        at: { file, line },
        message: [messageOf(error), ...said.slice(-1)].join(": "),
      });
      throw Object.assign(problem, { javaClass: "javax.xml.transform.TransformerException" });
    } finally {
      for (const text of said) noteMessage(job, text);
    }
  };
}
