// The option `handlers`: Jetty's ConstraintSecurityHandler, with basic authentication.
import { Problem } from "caravanserai";
import { andThen, isDeclaredBean, type Awaitable, type Site, type StepSite } from "caravanserai/camel-core";
import { HttpRefusal, replyText, type HttpCall } from "caravanserai/http-server";
import type { Identity } from "../auth.ts";
import { membersOf, notUnderstood } from "./beans.ts";
import { ANY_USER, constraintsOf } from "./constraints.ts";
import { loginOf, needAccounts } from "./logins.ts";

export interface SecurityHandler {
  /** Equal for handlers that let the same callers in. */
  readonly rules: string;
  /** Answers a caller who may not pass, and otherwise goes on. */
  admit(call: HttpCall, goOn: (identity?: Identity) => Awaitable<void>): Awaitable<void>;
}

/** For each bundle that is being checked, the handler that its endpoints name at each port. */
const namedByPort = new WeakMap<object, Map<number, string>>();

const idOf = (reference: string): string => reference.replace(/^#(bean:)?/, "");

async function handlerOf(bean: unknown, site: Site): Promise<SecurityHandler> {
  const members = membersOf(bean, "ConstraintSecurityHandler");
  const { authenticator, authMethod = "BASIC", identityService } = members;
  if (authenticator !== undefined) membersOf(authenticator, "BasicAuthenticator");
  if (identityService !== undefined) membersOf(identityService, "DefaultIdentityService");
  if (String(authMethod).toUpperCase() !== "BASIC") throw notUnderstood(`The authMethod ${String(authMethod)}`);
  const { demandsOf, settings } = constraintsOf(members);
  const { realm = members.realmName ?? "serai", login, users } = await loginOf(members.loginService, site);
  const challenge = {
    "WWW-Authenticate": `Basic realm="${String(realm).replaceAll(/[^ -~]|["\\]/g, "?")}", charset="UTF-8"`,
  };
  const admit: SecurityHandler["admit"] = (call, goOn) => {
    const { method, headers, socket } = call.request;
    const demands = demandsOf(method!, call.path);
    if (demands.length === 0) return goOn();
    if (demands.some((needed) => needed.length === 0)) throw new HttpRefusal(403, "Forbidden");
    const credentials = /^basic +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ?? "";
    const [, user, password] = /^([^:]+):([^]*)$/.exec(Buffer.from(credentials, "base64").toString()) ?? [];
    return andThen(user === undefined ? undefined : login(user, password!, socket.remoteAddress ?? ""), (roles) => {
      if (!roles) return replyText(call.response, 401, "Unauthorized", challenge);
      const isHeld = (role: string): boolean => role === ANY_USER || roles.includes(role);
      if (!demands.every((needed) => needed.some(isHeld))) throw new HttpRefusal(403, "Forbidden");
      return goOn({ headers: ["authorization"], user });
    });
  };
  return { admit, rules: JSON.stringify([users, settings]) };
}

/** Whether any part of it is the user's own, and so is known only once the beans are made. */
function isOwn(value: unknown, through: readonly unknown[] = []): boolean {
  if (through.includes(value)) return false;
  if (Array.isArray(value)) return value.some((item) => isOwn(item, through));
  if (!isDeclaredBean(value)) return false;
  if (value.declaredBean === "user") return !value.className.startsWith("org.eclipse.jetty.");
  return isOwn([...Object.values(value.properties), ...value.arguments], [...through, value]);
}

/** In Camel a handler guards its whole port, so an endpoint beside it that names none must not come out open. */
function checkPort(id: string, port: number, site: Site): void {
  const { deployment } = site as StepSite;
  const named = namedByPort.get(deployment) ?? new Map<number, string>();
  namedByPort.set(deployment, named);
  const other = named.get(port) ?? id;
  named.set(port, other);
  if (other !== id)
    throw new Problem("OPTION_INVALID", {
      message: `Not all endpoints at port ${port} name the handler "${other || id}", which in Camel guards them all.`,
      hint: `Give each of them handlers=#${other || id}.`,
    });
}

export async function prepareHandlers(handlers: readonly string[], port: number, site: Site): Promise<void> {
  const [reference = "", second] = handlers;
  if (second !== undefined) throw notUnderstood("A second handler");
  checkPort(idOf(reference), port, site);
  if (reference === "") return;
  await site.bean(reference);
  const declared = site.surroundings.beans.get(idOf(reference));
  await (declared === undefined || isOwn(declared) ? needAccounts(site) : handlerOf(declared, site));
}

export async function securityHandlerOf(
  [reference]: readonly string[],
  site: Site,
): Promise<SecurityHandler | undefined> {
  return reference === undefined ? undefined : handlerOf((await site.bean(reference))(), site);
}
