import type { GroupPartitionsAssigner, GroupPartitionsAssignments } from "@platformatic/kafka";

/**
 * The members must share a protocol's name, and then follow their leader. Under these two, a group may also hold Java's
 * consumers and the driver's.
 */
export const PROTOCOLS = ["range", "roundrobin"].map((name) => ({ name, version: 1 }));

/** Gives each partition to the subscriber that has the fewest. The driver's own ignores who has subscribed to what. */
export const assignEvenly: GroupPartitionsAssigner = (_leader, members, _topics, metadata) => {
  const shares = [...members.keys()].toSorted().map((memberId) => ({
    memberId,
    assignments: new Map() as GroupPartitionsAssignments["assignments"],
    count: 0,
  }));
  for (const [topic, { partitionsCount }] of metadata.topics) {
    const subscribers = shares.filter(({ memberId }) => members.get(memberId)!.topics?.includes(topic));
    for (let index = 0; index < partitionsCount && subscribers.length > 0; index++) {
      const share = subscribers.reduce((least, other) => (other.count < least.count ? other : least));
      const assignment = share.assignments.get(topic) ?? { topic, partitions: [] };
      assignment.partitions.push(index);
      share.assignments.set(topic, assignment);
      share.count++;
    }
  }
  return shares;
};
