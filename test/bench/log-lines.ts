// The performance log that several benchmarks read: lines of about 133 bytes, each with 11 fields after its prefix.
export const LINES_IN_50_MB = 392_492;

export const logLine = (i) =>
  `2024-03-09 14:05:07,${String(i % 1000).padStart(3, "0")} INFO  [worker-${i % 8}] perf.Timer []: ` +
  `2024-03-09 14:05:07 host${i % 4} OrderService method${i % 50} user${i % 1000} took ${i % 997} ms status OK`;

export const logText = (lines) => Array.from({ length: lines }, (_, index) => `${logLine(index)}\n`).join("");
