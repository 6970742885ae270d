const MILLISECONDS: Record<string, number> = {
  ms: 1,
  millis: 1,
  s: 1e3,
  sec: 1e3,
  second: 1e3,
  seconds: 1e3,
  m: 6e4,
  min: 6e4,
  minute: 6e4,
  minutes: 6e4,
  h: 36e5,
  hour: 36e5,
  hours: 36e5,
  d: 864e5,
  day: 864e5,
  days: 864e5,
};

/** Milliseconds from `500`, `500ms`, `5s` or `1h30m`. */
export function parseDuration(written: string): number {
  const compact = written.toLowerCase().replaceAll(/\s/g, "");
  if (/^-?\d+$/.test(compact)) return Number(compact);
  const parts = /^(\d+(\.\d+)?[a-z]+)+$/.test(compact) ? [...compact.matchAll(/([\d.]+)([a-z]+)/g)] : [];
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (MILLISECONDS[unit!] ?? NaN), 0);
  if (parts.length === 0 || Number.isNaN(total)) throw new Error("a duration such as 500ms, 5s or 1h30m");
  return Math.round(total);
}

/** Bytes from `1024`, `64kb` or `1 GB`, in powers of 1024. */
export function parseSize(written: string): number {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/i.exec(written.trim());
  if (!match) throw new Error("a size such as 512kb or 16mb");
  return Math.round(Number(match[1]) * 1024 ** " kmgt".indexOf(match[2]?.toLowerCase() ?? " "));
}
