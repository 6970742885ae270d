// The event service is a way into the broker, so it asks for the broker's logins and rights.
import { isProblem } from "caravanserai";
import type { Identity } from "caravanserai/accounts";
import { topic } from "caravanserai/activemq-broker";
import type { SignIn } from "caravanserai/broker-connectors";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";

export async function identify(
  { request, response }: HttpCall,
  signIn: SignIn,
  allowAnonymous: boolean,
): Promise<Identity> {
  const [, encoded = ""] = /^Basic +(\S+)$/i.exec(request.headers.authorization ?? "") ?? [];
  const [, user, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(encoded, "base64").toString()) ?? [];
  try {
    return await signIn.admit(request.socket.remoteAddress ?? "", { user, password }, allowAnonymous);
  } catch (error) {
    if (!isProblem(error) || error.code !== "SIGN_IN_REFUSED") throw error;
    response.setHeader("WWW-Authenticate", 'Basic realm="events", charset="UTF-8"');
    throw new HttpRefusal(401, error.message);
  }
}

/** A comma would name several destinations, and so each needs the right. */
export function hasRight(identity: Identity, right: "read" | "write", name: string): boolean {
  return name.split(",").every((each) => identity.may(right, topic(each.trim())));
}

export function requireRight(identity: Identity, right: "read" | "write", name: string): void {
  if (hasRight(identity, right, name)) return;
  throw new HttpRefusal(403, `"${identity.name}" may not ${right} the topic ${name}.`);
}
