import { createWriteStream } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isProblem, Problem, type Home } from "../api/index.ts";
import { decodeEscapes, messageOf } from "../internal/index.ts";
import { portablePath } from "../home/layout.ts";
import type { Settings } from "../settings.ts";
import { refuseJava, tooLarge } from "./artifact.ts";

const DOWNLOAD_TIMEOUT_MS = 10 * 60_000;

export const isRemote = (location: string): boolean => /^https?:/i.test(location);

/** One spelling for each place: `file:PATH`, a URL, `npm:…` or `serai:NAME`. `base` is a folder or a URL. */
export function normalLocation(home: Home, written: string, base = home.root): string {
  const location = written.trim();
  if (/^(mvn|wrap|war|webbundle):|\.war$/i.test(location)) refuseJava(location);
  if (/^(blueprint|spring):/.test(location)) return normalLocation(home, location.replace(/^\w+:/, ""), base);
  if (isRemote(location) || /^(npm|serai):/.test(location)) return location;
  if (/^(?!file:)[a-z][\w+.-]+:/i.test(location)) {
    throw new Problem("LOCATION_UNSUPPORTED", {
      message: `The location ${location} has an unknown scheme.`,
      hint: "Use a path, file:, http:, https: or npm:.",
    });
  }
  if (isRemote(base) && !location.startsWith("file:")) return new URL(location, base).href;
  const path = location.startsWith("file://") ? fileURLToPath(location) : location.replace(/^file:/, "");
  return `file:${portablePath(home, resolve(isRemote(base) ? home.root : base, path))}`;
}

export function pathOfLocation(home: Home, location: string): string | undefined {
  return location.startsWith("file:") ? resolve(home.root, location.slice("file:".length)) : undefined;
}

/** For messages: a path as it is, a URL without its login. */
export function displayLocation(location: string): string {
  return location.replace(/^file:/, "").replace(/(?<=:\/\/)[^/]*@/, "");
}

/** Saves a URL's content in `folder`, and returns the file's path. */
export async function download(
  location: string,
  folder: string,
  settings: Settings,
  given: AbortSignal | undefined,
): Promise<string> {
  const shown = displayLocation(location);
  try {
    const { username, password, pathname } = new URL(location);
    const login = Buffer.from(decodeEscapes(`${username}:${password}`)).toString("base64");
    const signal = AbortSignal.any([AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS), ...(given ? [given] : [])]);
    const response = await fetch(shown, { headers: username ? { authorization: `Basic ${login}` } : {}, signal });
    if (!response.ok || !response.body)
      throw new Error(`the server answered ${response.status} ${response.statusText}`);
    const name = basename(decodeEscapes(pathname));
    const path = join(folder, /\w\.[a-z]+$/i.test(name) ? name : "download.tgz");
    const { pipeline } = await import("node:stream/promises");
    await pipeline(
      response.body,
      async function* (chunks: AsyncIterable<Uint8Array>) {
        let size = 0;
        for await (const chunk of chunks) {
          size += chunk.length;
          if (size > settings.maxBundleSize) throw tooLarge(shown, settings);
          yield chunk;
        }
      },
      createWriteStream(path),
    );
    return path;
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("LOCATION_UNREADABLE", {
      message: `${shown} cannot be fetched: ${messageOf((error as Error).cause ?? error)}.`,
    });
  }
}
