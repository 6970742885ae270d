import type { IncomingMessage, ServerResponse } from "node:http";
import { basename } from "node:path";
import { Problem, type BundleContext } from "caravanserai";
import { clock } from "caravanserai/internal";
import type { Accounts } from "caravanserai/accounts";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import { addedPages } from "./assets.ts";
import { openStream, replyJson, replyProblem } from "./replies.ts";
import type { Session, Sessions } from "./sessions.ts";

type Fields = Readonly<Record<string, unknown>>;

const MAX_BODY_SIGNED_OUT = 4096;
const MAX_BODY_SIGNED_IN = 1 << 20;

function fieldsOf({ request, body }: HttpCall): Fields {
  // A form on another site cannot send this type.
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? ""))
    throw new HttpRefusal(415, "The body must be application/json.");
  try {
    return { ...(JSON.parse(String(body ?? "{}")) as object) };
  } catch {
    throw new HttpRefusal(400, "The body is not JSON.");
  }
}

function textOf(value: unknown, name: string): string {
  if (typeof value === "string") return value;
  throw new Problem("OPTION_INVALID", { message: `"${name}" must be text.` });
}

function refused(message: string, hint?: string): Problem {
  return new Problem("SIGN_IN_REFUSED", { message, hint });
}

const sessionEnded = (): Problem => refused("The session has ended. Sign in again.");

/** Answers `POST /api/NAME`: sign-in, and the shell of each session. What a caller may do is the shell's to decide. */
export class Calls {
  readonly #ctx: BundleContext;
  readonly #accounts: Accounts;
  readonly #sessions: Sessions;

  constructor(ctx: BundleContext, accounts: Accounts, sessions: Sessions) {
    this.#ctx = ctx;
    this.#accounts = accounts;
    this.#sessions = sessions;
  }

  /** Only an admin can make the container hold a large body. An upload comes in base64. */
  bodyLimit(request: IncomingMessage, maxUploadSize: number): number {
    const role = this.#sessionOf(request)?.caller.role;
    return role === undefined
      ? MAX_BODY_SIGNED_OUT
      : MAX_BODY_SIGNED_IN + (role === "admin" ? Math.ceil((maxUploadSize * 4) / 3) : 0);
  }

  async answer(call: HttpCall): Promise<void> {
    const { request, response, params } = call;
    const fields = fieldsOf(call);
    try {
      if (params.name === "sign-in")
        return replyJson(response, { result: await this.#signIn(fields, request.socket.remoteAddress ?? "") });
      const session = this.#sessionOf(request);
      if (!session) throw sessionEnded();
      session.running++;
      await this.#serve(params.name!, fields, session, response).finally(() => {
        session.running--;
        session.usedAt = clock.now();
      });
    } catch (error) {
      replyProblem(response, error);
    }
  }

  #sessionOf({ headers }: IncomingMessage): Session | undefined {
    return this.#sessions.find(/^Bearer (\S+)$/i.exec(headers.authorization ?? "")?.[1]);
  }

  async #signIn({ link, name, password }: Fields, address: string): Promise<string> {
    const audit = this.#ctx.logger("serai.audit");
    if (link !== undefined) {
      const caller = this.#sessions.redeemLink(textOf(link, "link"));
      if (caller) return this.#sessions.open(caller, address);
      audit.warn("A sign-in to the console by link, from %s, was refused", address);
      throw refused("This link has been used, or is too old.", 'Run "webconsole:login" for a new one.');
    }
    const identity = await this.#accounts.signIn(textOf(name, "name").trim(), textOf(password, "password"), address);
    const role = identity?.role;
    if (identity && role)
      return this.#sessions.open(
        { name: identity.name, role },
        address,
        () => identity.valid && identity.role === role,
      );
    // The name of a failed attempt may be a password that was typed in the wrong field.
    audit.warn(
      "A sign-in to the console from %s was refused%s",
      address,
      identity ? `: ${identity.name} has no role` : "",
    );
    throw identity
      ? refused("This account may not use the console.", "It needs the role viewer, operator or admin.")
      : refused("The name or the password is wrong.");
  }

  async #serve(
    name: string,
    { words, line }: Fields,
    { caller, shell, ending }: Session,
    response: ServerResponse,
  ): Promise<void> {
    const signal = abortedWith(ending.signal, response);
    const reply = (result: unknown): void => replyJson(response, { result });
    if (name === "invoke") {
      if (!Array.isArray(words) || words.length === 0)
        throw new Problem("OPTION_INVALID", { message: '"words" must be a command and its arguments.' });
      const result = await shell.invoke(
        words.map((word) => textOf(word, "words")),
        signal,
      );
      if (!(Symbol.asyncIterator in Object(result))) return reply(result);
      const send = openStream(response, signal);
      for await (const item of result as AsyncIterable<unknown>) {
        if (signal.aborted) break;
        await send(item);
      }
      response.end();
    } else if (name === "execute") {
      const script = textOf(line, "line");
      const send = openStream(response, signal);
      await shell.execute(script, {
        signal,
        typed: true,
        write: send,
        progress: (step) => {
          void send(`${step}\n`);
        },
      });
      response.end();
    } else if (name === "complete") {
      reply(await shell.complete(textOf(line, "line")));
    } else if (name === "session") {
      const pages = addedPages(this.#ctx).map(({ id, title, command, script, scriptPath }) => ({
        id,
        title,
        command,
        script: script && scriptPath,
      }));
      reply({ ...caller, home: basename(this.#ctx.home.root), version: this.#ctx.container.version, pages });
    } else if (name === "sign-out") {
      ending.abort();
      reply(null);
    } else {
      throw new Problem("COMMAND_UNKNOWN", { message: `The console has no call "${name}".` });
    }
  }
}

/** `AbortSignal.any` would leave a trace of each request on the session's signal. */
function abortedWith(ending: AbortSignal, response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  const end = (): void => controller.abort(sessionEnded());
  ending.addEventListener("abort", end);
  response.once("close", () => {
    ending.removeEventListener("abort", end);
    controller.abort();
  });
  return controller.signal;
}
