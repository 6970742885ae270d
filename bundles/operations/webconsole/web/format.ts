const WHOLE = new Intl.NumberFormat("en");
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat("sv", { timeStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });

export const count = (value: number): string => WHOLE.format(value);
export const brief = (value: number): string => BRIEF.format(value);
export const clock = (time: number | string): string => CLOCK.format(new Date(time));
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const milliseconds = (value: number): string => {
  if (value >= 1000) return `${brief(value / 1000)} s`;
  return value > 0 && value < 1 ? `${brief(value * 1000)} µs` : `${brief(value)} ms`;
};

export function moment(time: number | string | undefined): string {
  const date = new Date(time ?? NaN);
  return Number.isNaN(date.getTime()) ? "–" : MOMENT.format(date);
}

export function bytes(value: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  const amount = value / 1024 ** power;
  return `${count(Number(amount.toFixed(amount < 100 ? 1 : 0)))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export function asText(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (Array.isArray(value)) return value.map(asText).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** `clientId` as `Client id`. */
export function heading(key: string): string {
  return (
    key.charAt(0).toUpperCase() + key.slice(1).replaceAll(/(?<=[a-z])[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
  );
}

/** A step's label is `kind[details]`. */
export function detailsOf(label: string): string {
  return /^\w+\[(.*)\]$/s.exec(label)?.[1] ?? "";
}

export function lines(text: string | undefined): string[] {
  return (text ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}
