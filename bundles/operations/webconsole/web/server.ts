// Everything that the pages know comes through these calls, and so through the shell's commands.
import type { Problem } from "./data.ts";

// Unlike a cookie, this is not sent to the other ports of the host, where routes listen.
const TOKEN = `serai.token ${location.pathname}`;

export type Words = readonly string[];

/** Emits `session` when the user signs in or out, and `change` after a command that may have changed something. */
export const events = new EventTarget();

export function problemOf(error: unknown): Problem {
  const { problem, message = String(error) } = error as { problem?: Problem; message?: string };
  return problem ?? { code: "", message };
}

function failure(problem: Problem): Error {
  return Object.assign(new Error(problem.message), { problem });
}

export function isSignedIn(): boolean {
  return localStorage.getItem(TOKEN) !== null;
}

let hasEndedUnasked = false;

/** Whether the last session was ended by the container, not by its user. */
export function sessionWasEnded(): boolean {
  return hasEndedUnasked;
}

export function setToken(token: string | undefined, unasked = false): void {
  hasEndedUnasked = unasked;
  if (token === undefined) localStorage.removeItem(TOKEN);
  else localStorage.setItem(TOKEN, token);
  events.dispatchEvent(new Event("session"));
}

async function post(name: string, fields: object, signal?: AbortSignal): Promise<Response> {
  const token = localStorage.getItem(TOKEN);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(fields), signal }).catch(
    () => {
      throw failure({ code: "UNREACHABLE", message: "The container does not answer." });
    },
  );
  if (response.ok) return response;
  if (response.status === 401 && name !== "sign-in" && token === localStorage.getItem(TOKEN))
    setToken(undefined, token !== null && name !== "sign-out");
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw failure(isJson ? ((await response.json()) as { problem: Problem }).problem : await refusalOf(response));
}

/** The console refuses a request in plain text. A proxy before it sends a page of its own, which is not worth showing. */
async function refusalOf(response: Response): Promise<Problem> {
  const { status, headers } = response;
  if (status === 504)
    return {
      code: "UNREACHABLE",
      message: "The proxy gave up waiting for the container.",
      hint: "A command that was under way may still have taken effect.",
    };
  if (status === 502 || status === 503) return { code: "UNREACHABLE", message: "The container does not answer." };
  const code = status === 413 ? "LIMIT_EXCEEDED" : "";
  if (headers.get("Content-Type")?.startsWith("text/plain")) return { code, message: await response.text() };
  const hint = status === 413 ? "Raise the proxy's limit, which is client_max_body_size in nginx." : undefined;
  return { code, message: `A proxy refused the request with status ${status}.`, hint };
}

export async function call<T>(name: string, fields: object = {}, signal?: AbortSignal): Promise<T> {
  return ((await (await post(name, fields, signal)).json()) as { result: T }).result;
}

export function invoke<T>(words: Words, signal?: AbortSignal): Promise<T> {
  return call<T>("invoke", { words }, signal);
}

/** Hands over the items of a stream in the batches that they arrive in. It ends quietly when the signal aborts. */
export async function stream<T>(
  name: "invoke" | "execute",
  fields: object,
  signal: AbortSignal,
  take: (items: T[]) => void,
): Promise<void> {
  try {
    const reader = (await post(name, fields, signal)).body!.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    take([]);
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop()!;
      const parsed = lines.map((line) => JSON.parse(line) as { item: T; problem?: Problem });
      take(parsed.filter(({ problem }) => !problem).map(({ item }) => item));
      if (parsed.at(-1)?.problem) throw failure(parsed.at(-1)!.problem!);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

export function announceChange(): void {
  events.dispatchEvent(new Event("change"));
}

/** `--name=value` for an option that has a value. */
export function option(name: string, value: string | number | undefined): string[] {
  return value === undefined || value === "" ? [] : [`--${name}=${value}`];
}
