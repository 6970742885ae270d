// An `init` outside a connection runs once for all the operations after it. Its secrets stay out of message stores, so
// it runs again for the first operation that misses them.
import { createHash } from "node:crypto";
import { serviceKey, type BundleContext, type ServiceKey } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { permanent, toText } from "caravanserai/values";
import { INITS, isSecretName, secretsSetSince } from "../message/stored.ts";
import type { Reading } from "../read/reading.ts";

interface Init {
  readonly id: string;
  readonly run: Processor;
}

const Init: ServiceKey<Init> = serviceKey("synapse.ConnectorInit");

/** It outlasts a change of the secrets. Any other change may mean another server, whose secrets are not this message's. */
export function initIdOf({ name, children }: XmlElement, reading: Reading): string {
  const settings = children
    .filter((child) => !isSecretName(child.name))
    .map((child) => [child.name, child.text.trim()]);
  const digest = createHash("sha256").update(JSON.stringify(settings)).digest("base64url");
  return reading.stepId(`${reading.ctx.bundle.name} ${name} ${digest}`);
}

export function offerInit(ctx: BundleContext, init: Init): void {
  ctx.services.register(Init, init);
}

export function noteInit(x: Exchange, before: Exchange, library: string, id: string): void {
  const earlier = INITS.get(x)?.[library]?.secrets ?? [];
  const secrets = [...new Set([...earlier, ...secretsSetSince(x, before)])];
  const isSet = (name: string): boolean => toText(x.properties.get(name)) !== "";
  INITS.set(x, { ...INITS.get(x), [library]: { id, secrets: secrets.filter(isSet) } });
}

export async function regainSecrets(x: Exchange, library: string, ctx: BundleContext): Promise<void> {
  const noted = INITS.get(x)?.[library];
  const lacking = noted?.secrets.filter((name) => !x.properties.has(name)) ?? [];
  if (lacking.length === 0) return;
  const again = x.copy();
  const init = ctx.services.references(Init).find(({ service }) => service.id === noted!.id);
  await init?.service.run(again);
  if (again.exception !== undefined) throw again.exception;
  for (const name of lacking) {
    const secret = again.properties.get(name);
    if (toText(secret) === "")
      throw permanent(
        new Error(`The stored message lacks ${name}. Put <${library}.init> before this operation, or use a configKey.`),
      );
    x.properties.set(name, secret);
  }
}
