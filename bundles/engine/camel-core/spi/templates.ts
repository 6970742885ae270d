// What the components share that run a message through a file: a stylesheet, a template or a query.
import { readFileSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve as resolvePath, sep } from "node:path";
import { flag, Problem, text, type Values } from "caravanserai";
import { decodeDefinition, filesWithin, messageOf, permanent, type Resolver, type Source } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { decodeText, toText } from "caravanserai/values";
import { noEffect } from "./options.ts";
import type { Site } from "./site.ts";

export const TEMPLATE_OPTIONS = {
  contentCache: flag({
    default: true,
    doc: "Reads the file once, when the route starts. `false` reads it for each message.",
  }),
  allowTemplateFromHeader: flag({ doc: "A header may name another file, in the bundle or below the home." }),
};
export const TEMPLATE_ENCODING = text({ doc: "The charset of the file, if it is not UTF-8." });
export const WHOLE_CONTEXT = noEffect("A template always sees the exchange and its properties.", "allowContextMapAll");

export interface TemplateEndpoint {
  readonly path: string;
  readonly dynamic: boolean;
  readonly options: Partial<Values<typeof TEMPLATE_OPTIONS>> & { readonly encoding?: string | undefined };
}

export interface TemplateKind<T> {
  /** With `allowTemplateFromHeader`, the header that names a file, and Camel's header for the text itself. */
  readonly headers?: { readonly file: string; readonly text: string };
  /** `resolve` opens the files of the same bundle or folder, and no others. */
  compile(source: Source, resolve: Resolver): T;
}

/** How many files that messages have chosen stay compiled. */
const MAX_CHOSEN = 100;

function isBelow(file: string, folder: string): boolean {
  const path = relative(folder, file);
  return !path.startsWith(`..${sep}`) && !isAbsolute(path);
}

/** What counts as a file's own surroundings: its bundle, else its top folder below the home, else its folder. */
function surroundingsOf(file: string, { bundleRoot, home }: Site): { root: string; except?: string[] } {
  if (isBelow(file, bundleRoot)) return { root: bundleRoot };
  if (!isBelow(file, home.base) || isBelow(file, home.etc)) return { root: dirname(file) };
  if (dirname(file) === home.base) return { root: home.base, except: [home.etc, home.data, home.deploy] };
  return { root: join(home.base, relative(home.base, file).split(sep)[0]!) };
}

/** A name that a message has had a part in must not lead to the configuration, the state or the rest of the machine. */
function chosenFile(uri: string, site: Site): string {
  const { bundleRoot, home } = site;
  const refusal = (reason: string): Problem =>
    permanent(new Problem("FILE_NAME_REFUSED", { message: `"${uri}" ${reason}.` }));
  if (uri.split(/[/\\]/).includes("..")) throw refusal("leads out of its folder");
  const file = site.resource(uri);
  const isOpen = isBelow(file, home.base) && ![home.etc, home.data].some((folder) => isBelow(file, folder));
  if (isOpen || isBelow(file, bundleRoot)) return file;
  throw refusal("is not in the bundle or a folder of your own below the home, so a message cannot choose it");
}

/** Compiles the endpoint's file at once, which at `prepare` checks it. The result gives it for each message. */
export async function templateLoader<T>(
  endpoint: TemplateEndpoint,
  site: Site,
  kind: TemplateKind<T>,
): Promise<(x: Exchange) => T> {
  const { contentCache = true, allowTemplateFromHeader, encoding } = endpoint.options;
  const { bundleRoot, home } = site;
  const classPath = [
    bundleRoot,
    join(bundleRoot, "resources"),
    join(bundleRoot, "src/main/resources"),
    home.base,
    home.etc,
    home.deploy,
  ];
  // A bundle runs from a stored copy, whose place would mean nothing in an error.
  const read = (path: string): Source => {
    const file = isBelow(path, bundleRoot) ? relative(bundleRoot, path) : path;
    const bytes = readFileSync(path);
    return {
      file,
      path,
      text: encoding === undefined ? decodeDefinition(bytes, file) : decodeText(bytes, encoding, file),
    };
  };
  const compiled = new Map<string, T>();

  function load(uri: string, isChosen: boolean): T {
    if (contentCache && compiled.has(uri)) return compiled.get(uri)!;
    if (/^(?:https?|ref|bean):/.test(uri))
      throw new Problem("OPTION_UNSUPPORTED", { message: `"${uri}" is no file.`, hint: "Put a copy in the bundle." });
    const file = isChosen ? chosenFile(uri, site) : site.resource(uri);
    const { root, except } = surroundingsOf(file, site);
    const open = filesWithin(root, { classPath, except, read });
    const template = kind.compile(read(file), (href, base) => open(href, resolvePath(bundleRoot, base)));
    if (compiled.size >= MAX_CHOSEN) compiled.clear();
    compiled.set(uri, template);
    return template;
  }

  const own = (): T => load(endpoint.path, endpoint.dynamic);
  const { headers } = kind;
  if (!allowTemplateFromHeader || !headers) {
    await own();
    return own;
  }
  return (x) => {
    if (x.headers.has(headers.text)) {
      const message = `The header ${headers.text} holds a template, and what a message holds is never run as code.`;
      throw permanent(new Problem("OPTION_UNSUPPORTED", { message, hint: `Name a file in ${headers.file}.` }));
    }
    const chosen = x.headers.get(headers.file);
    x.headers.delete(headers.file);
    return chosen === undefined || chosen === null ? own() : load(toText(chosen), true);
  };
}

/** Opens a file that a template includes: from the root of the resources, as in Java, else beside the template. */
export function includedSource(name: string, from: string, resolve: Resolver): Source {
  try {
    return resolve(`classpath:${encodeURI(name)}`, from);
  } catch {
    try {
      return resolve(encodeURI(name), from);
    } catch (error) {
      throw new Error(`"${name}" cannot be read: ${messageOf(error)}`, { cause: error });
    }
  }
}
