import { createHash } from "node:crypto";
import { hostname } from "node:os";
import type { BundleContext } from "caravanserai";
import { engineState, type Consumer, type Inlet } from "caravanserai/camel-core";
import { clusterOf } from "../cluster.ts";
import { loadDriver } from "../driver.ts";
import { checkTimes, settingsOf, type KafkaEndpoint } from "../options.ts";
import { serdesOf } from "../serialization.ts";
import { subscriptionOf } from "../topics.ts";
import { Member } from "./member.ts";
import { routeReceiver } from "./receiver.ts";

/**
 * The group of a route that names none. It is stored, so that it stays when the home moves, and it is derived, so that
 * worker processes which start together agree.
 */
async function ownGroup({ ctx, home, routeAddress: { address } }: Inlet): Promise<string> {
  const groups = engineState<string>(ctx, "kafka-groups/1");
  const seed = JSON.stringify([hostname(), home.root, address]);
  const groupId = groups.map.get(address) ?? `serai-${createHash("sha256").update(seed).digest("hex").slice(0, 18)}`;
  groups.map.set(address, groupId);
  await groups.flushed();
  return groupId;
}

export class Consumers {
  readonly #ctx: BundleContext;
  /** Each with what it was made for. */
  readonly #members = new Map<Member, string>();
  readonly #leaving = new Set<Promise<void>>();

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
    ctx.onStop(async () => {
      for (const member of this.#members.keys()) this.#leave(member);
      await Promise.all(this.#leaving);
    });
  }

  async open(endpoint: KafkaEndpoint, inlet: Inlet): Promise<Consumer> {
    const settings = settingsOf(endpoint);
    checkTimes(settings);
    const serdes = serdesOf(settings, "Deserializer");
    const subscription = subscriptionOf(settings.topic, settings.topicIsPattern);
    const cluster = await clusterOf(settings, inlet.home.root);
    const driver = await loadDriver(this.#ctx);
    const groupId = settings.groupId ?? (await ownGroup(inlet));
    const purpose = JSON.stringify([groupId, settings, cluster.options.tls]);
    const [idle] = [...this.#members].find(([other, its]) => its === purpose && !other.receiver) ?? [];
    const member = idle ?? new Member({ driver, cluster, settings, groupId, subscription, log: this.#ctx.log });
    this.#members.set(member, purpose);
    member.attach(routeReceiver(inlet, cluster.url, serdes));
    inlet.scope.own("Kafka consumer", () => {
      member.attach(undefined);
      this.#ctx.afterChange(() => (member.receiver ? undefined : this.#leave(member)));
    });
    return { redelivers: true, resume: () => member.resume(), pause: () => member.pause() };
  }

  #leave(member: Member): void {
    if (!this.#members.delete(member)) return;
    const leaving = member
      .close()
      .catch((error: unknown) => this.#ctx.log.warn(error, "Leaving the group %s failed", member.client.groupId))
      .finally(() => this.#leaving.delete(leaving));
    this.#leaving.add(leaving);
  }
}
