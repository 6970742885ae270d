export const VERSION = /^\d+(?:[._]\d+)*$/;

/** Part by part as numbers, so 1.10 follows 1.9, and 1.0 is 1. */
export function compareVersions(left: string, right: string): number {
  const [lefts, rights] = [left, right].map((version) => version.split(/[._]/).map(BigInt)) as [bigint[], bigint[]];
  for (let index = 0; index < Math.max(lefts.length, rights.length); index++) {
    const difference = (lefts[index] ?? 0n) - (rights[index] ?? 0n);
    if (difference !== 0n) return difference < 0n ? -1 : 1;
  }
  return 0;
}

export function newest(versions: readonly string[]): string | undefined {
  return versions.toSorted(compareVersions).at(-1);
}
