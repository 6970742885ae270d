// The limits of both versions of AMQP.
import { Problem } from "caravanserai";

export const LARGEST_FRAME = 131_072;
export const MOST_CHANNELS = 2047;
export const MOST_CONSUMERS = 10_000;
/** What a consumer that sets no limit may hold. */
export const MOST_UNSETTLED = 65_535;

export function tooLarge(what: string, limit: number): Problem {
  return new Problem("FRAME_TOO_LARGE", { message: `${what} is larger than the limit of ${limit} bytes.` });
}
