import { once } from "node:events";
import { createReadStream } from "node:fs";
import { appendFile, mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { duration, flag, integer, Problem, text, type BundleContext } from "caravanserai";
import { noEffect, refused, component, isLazyBody, registerComponent } from "caravanserai/camel-core";
import { bodyText, forUtf8 } from "caravanserai/values";
import { clock } from "caravanserai/internal";
import { consumeLines, followFile } from "./lines.ts";

const READABLE = ["in", "file"];
const WRITABLE = ["out", "err", "file"];

const stream = component({
  schemes: ["stream"],
  summary: "Writes bodies to standard output or a file, and reads lines from standard input or a growing file.",
  syntax: "stream:out, stream:err, stream:in or stream:file",
  pathParameters: "kind",
  keepsBody: true,
  options: {
    fileName: text({ doc: "The file of `stream:file`." }),
    encoding: text({ doc: "The charset of what is read. UTF-8 by default." }),
    appendNewLine: flag({ default: true, doc: "Ends each written text with a line break." }),
    delay: duration({ default: 0, doc: "The wait before each write." }),
    groupLines: integer({ default: 0, min: 0, doc: "Gives this many lines at a time, as a list." }),
    promptMessage: text({ doc: "Printed before each line is read from `stream:in`." }),
    scanStream: flag({ doc: "Follows the file as it grows, is cut short or is replaced." }),
    scanStreamDelay: duration({ default: "250ms", doc: "With `scanStream`, the wait at the file's end." }),
  },
  omitted: [
    noEffect("scanStream always notices a new file, and reopens it.", "retry fileWatcher"),
    noEffect("A file is closed after each write.", "closeOnDone autoCloseCount"),
    noEffect("The prompt is shown at once.", "promptDelay initialPromptDelay"),
    refused("Use an http: endpoint.", "httpHeaders httpUrl readTimeout"),
    refused("Input is read by lines. Join them with groupLines or aggregate.", "groupStrategy readLine"),
  ],
  omittedHeaders: [noEffect("A stream that is followed has no last line.", "CamelStreamComplete")],
  prepare({ path, options }, _site, role) {
    const kinds = role === "produce" ? WRITABLE : READABLE;
    if (!kinds.includes(path))
      throw new Problem("OPTION_INVALID", { message: `Here stream: takes ${kinds.join(", ")}, and not "${path}".` });
    if (path === "file" && options.fileName === undefined)
      throw new Problem("OPTION_MISSING", { message: 'stream:file needs "fileName".' });
  },
  staysInMain: ({ path }) => (path === "in" ? "only the main process has the standard input." : undefined),
  consume({ path, options }, inlet) {
    if (path === "in") {
      const prompt =
        options.promptMessage === undefined ? undefined : () => process.stdout.write(options.promptMessage!);
      return consumeLines(inlet, {
        ...options,
        finite: !process.stdin.isTTY,
        prompt,
        open: (signal) => standardInput(signal),
      });
    }
    const file = resolve(inlet.home.base, options.fileName!);
    const open = (signal: AbortSignal, atEnd: () => void): AsyncIterable<Buffer> =>
      options.scanStream
        ? followFile(file, options.scanStreamDelay, signal, atEnd)
        : createReadStream(file, { signal });
    return consumeLines(inlet, { ...options, finite: true, open });
  },
  async produce({ path, options }, site) {
    const file = path === "file" ? resolve(site.home.base, options.fileName!) : undefined;
    if (file !== undefined) await mkdir(dirname(file), { recursive: true });
    const output = path === "err" ? process.stderr : process.stdout;
    const write = (data: string | Buffer): Promise<void> =>
      file === undefined
        ? new Promise((done, fail) => output.write(data, (error) => (error ? fail(error) : done())))
        : appendFile(file, data);
    const ending = options.appendNewLine ? "\n" : "";
    return async (x) => {
      if (options.delay > 0) await clock.sleep(options.delay, x.signal);
      if (x.body === null || x.body === undefined) return;
      if (!isLazyBody(x.body)) return write(x.body instanceof Uint8Array ? x.bytes() : forUtf8(bodyText(x)) + ending);
      for await (const chunk of x.stream()) await write(chunk as Buffer);
      await write(ending);
    };
  },
});

/** Standard input stays open for the route's next revision. */
async function* standardInput(signal: AbortSignal): AsyncIterable<Buffer> {
  const { stdin } = process;
  while (!stdin.readableEnded) {
    const chunk = stdin.read() as Buffer | null;
    if (chunk) yield chunk;
    else {
      const waiting = new AbortController();
      const until = AbortSignal.any([signal, waiting.signal]);
      await Promise.race(["readable", "end"].map((event) => once(stdin, event, { signal: until }))).finally(() =>
        waiting.abort(),
      );
    }
  }
}

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, stream);
}
