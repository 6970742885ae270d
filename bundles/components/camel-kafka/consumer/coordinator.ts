// The broker that keeps a group's members and offsets.
import type { Connection, Consumer } from "@platformatic/kafka";
import type { Cluster } from "../cluster.ts";
import type { Driver } from "../driver.ts";

/** For each step of leaving. A member that cannot leave is dropped when its session ends. */
export const GOODBYE_MS = 3000;

export async function coordinatorOf(client: Consumer): Promise<Connection> {
  const id = await client.findGroupCoordinator();
  const { brokers } = await client.metadata({ topics: [] });
  return client.connections.get(brokers.get(id)!);
}

/**
 * On a connection of its own. The driver's goodbye would wait behind a join that is under way, and is left out when it
 * has no metadata; the whole group then stands still until that member's session ends.
 */
export async function leaveGroup(driver: Driver, cluster: Cluster, groupId: string, memberId: string): Promise<void> {
  const limits = { retries: 0, connectTimeout: GOODBYE_MS, requestTimeout: GOODBYE_MS };
  const client = new driver.Consumer({ ...cluster.options, ...limits, groupId });
  try {
    await driver.leaveGroupV4.api.async(await coordinatorOf(client), groupId, [{ memberId }]);
  } finally {
    await client.close();
  }
}
