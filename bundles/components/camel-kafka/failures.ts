// Reads the driver's errors, which wrap one another for each broker, try and partition.
import { messageOf, Outage } from "caravanserai/internal";

export interface DriverError {
  readonly message?: string;
  readonly code?: string;
  /** Kafka's name for it, such as `MESSAGE_TOO_LARGE`. */
  readonly apiId?: string;
  readonly serverErrorMessage?: string | null;
  readonly response?: unknown;
  readonly errors?: readonly unknown[];
  readonly cause?: unknown;
}

/** The error and all within it, outer and earlier ones first. */
export function partsOf(error: unknown): DriverError[] {
  if (typeof error !== "object" || error === null) return [];
  const { errors = [], cause } = error as DriverError;
  return [error, ...[...errors, cause].flatMap(partsOf)];
}

export function hasKafkaError(error: unknown, name: string): boolean {
  return partsOf(error).some(({ apiId }) => apiId === name);
}

export function refusesLogin(error: unknown): boolean {
  return hasKafkaError(error, "SASL_AUTHENTICATION_FAILED");
}

/** The root cause of the last try. */
export function causeOf(error: unknown): Error {
  const root = partsOf(error).at(-1);
  const text = root?.serverErrorMessage || messageOf(root ?? error).trim();
  return new Error(root?.apiId ? `${text.replace(/\.$/, "")} (${root.apiId})` : text, { cause: error });
}

/** `refusal` completes "SUBJECT …" for a broker that has answered. */
export function outageOf(subject: string, error: unknown, refusal: string, computed = false): Outage {
  const refusedLogin = refusesLogin(error);
  const isSilent = !refusedLogin && partsOf(error).some(({ code }) => code === "PLT_KFK_NETWORK");
  return new Outage(subject, causeOf(error), undefined, {
    refusedLogin,
    computed,
    trouble: isSilent ? undefined : refusal,
  });
}
