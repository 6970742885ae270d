import fs, { readdirSync, statSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { Disk, realDevice } from "../../../../bundles/platform/journal/disk.ts";
import { FileJournal } from "../../../../bundles/platform/journal/store.ts";

/** A journal with small segments, and what it reported. */
export function openJournal(folder, { segmentBytes = 4096, device = realDevice, reserveBytes = 8192 } = {}) {
  const reported = { damage: [], stalls: [] };
  const events = {
    damaged: (_store, problem) => reported.damage.push(problem),
    stalled: (_store, problem) => reported.stalls.push(problem),
    fault: (_store, error) =>
      queueMicrotask(() => {
        throw error;
      }),
  };
  return { journal: new FileJournal(new Disk(folder, device, reserveBytes), events, segmentBytes), ...reported };
}

export function segmentFiles(folder, store) {
  return readdirSync(join(folder, store))
    .filter((name) => name.endsWith(".log"))
    .sort()
    .map((name) => join(folder, store, name));
}

export const systemError = (code) => Object.assign(new Error(`${code}: simulated`), { code });

/** No segment can be opened while `action` runs. */
export async function withoutDescriptors(action) {
  const { openSync } = fs;
  fs.openSync = (path, ...rest) => {
    if (/\d{10}\.log$/.test(String(path))) throw systemError("EMFILE");
    return openSync(path, ...rest);
  };
  syncBuiltinESMExports();
  try {
    await action();
  } finally {
    fs.openSync = openSync;
    syncBuiltinESMExports();
  }
}

function bytesBelow(folder) {
  const sizes = readdirSync(folder, { recursive: true }).map((name) =>
    statSync(join(folder, name), { throwIfNoEntry: false }),
  );
  return sizes.reduce((sum, stat) => sum + (stat?.isFile() ? stat.size : 0), 0);
}

/** A device of `capacity` bytes, shared with `foreign` bytes of other programs. */
export function smallDevice(folder, capacity) {
  const device = {
    ...realDevice,
    foreign: 0,
    freeBytes: () => Math.max(0, capacity - device.foreign - bytesBelow(folder)),
    write(descriptor, bytes, position) {
      const free = device.freeBytes();
      realDevice.write(descriptor, bytes.subarray(0, free), position);
      if (bytes.length > free) throw systemError("ENOSPC");
    },
  };
  return device;
}
