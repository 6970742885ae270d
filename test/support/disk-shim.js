// Stands between the journal and the disk; see disk.ts. Plain JavaScript, since child processes preload it.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const SEGMENT = /\/journal\/[^/]+\/\d{10}\.log$/;

export const flushedSizeFile = (segment) => `${segment}.flushed`;

/** Every flush of a segment takes `flushMs`, and does not reach the real disk. Returns the undo. */
export function simulateDisk({ flushMs = 0, powerCuts = false }) {
  const { openSync, closeSync, fdatasync, fdatasyncSync, fsyncSync } = fs;
  const segments = new Map();
  const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

  /** Returns what to call when the flush ends. Only what was written before it began is safe then. */
  function beginFlush(descriptor) {
    if (!powerCuts) return () => undefined;
    const file = flushedSizeFile(segments.get(descriptor));
    const { size } = fs.fstatSync(descriptor);
    // Overwritten in place, so that a kill never finds it empty.
    const flag = fs.constants.O_WRONLY | fs.constants.O_CREAT;
    return () => fs.writeFileSync(file, String(size).padEnd(16), { flag });
  }

  const slowed = (flush) => (descriptor) => {
    if (!segments.has(descriptor)) return flush(descriptor);
    const end = beginFlush(descriptor);
    Atomics.wait(neverSignalled, 0, 0, flushMs);
    end();
  };

  Object.assign(fs, {
    openSync(path, ...rest) {
      const descriptor = openSync(path, ...rest);
      if (!SEGMENT.test(String(path))) return descriptor;
      segments.set(descriptor, String(path));
      if (powerCuts && !fs.existsSync(flushedSizeFile(path))) beginFlush(descriptor)();
      return descriptor;
    },
    closeSync(descriptor) {
      segments.delete(descriptor);
      closeSync(descriptor);
    },
    fdatasync(descriptor, done) {
      if (!segments.has(descriptor)) return fdatasync(descriptor, done);
      const end = beginFlush(descriptor);
      const due = performance.now() + flushMs;
      // A timer counts from the start of the loop's turn, and so may be early.
      const finish = () => {
        if (performance.now() < due) return setImmediate(finish);
        end();
        done(null);
      };
      if (flushMs >= 1) setTimeout(finish, flushMs);
      else setImmediate(finish);
    },
    fdatasyncSync: slowed(fdatasyncSync),
    fsyncSync: slowed(fsyncSync),
  });
  syncBuiltinESMExports();
  return () => {
    Object.assign(fs, { openSync, closeSync, fdatasync, fdatasyncSync, fsyncSync });
    syncBuiltinESMExports();
  };
}

const { search } = new URL(import.meta.url);
if (search !== "") simulateDisk(JSON.parse(decodeURIComponent(search.slice(1))));
