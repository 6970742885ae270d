import { Problem, type Place } from "caravanserai";

export function routeInvalid(message: string, hint?: string, at?: Place): Problem {
  return new Problem("ROUTE_INVALID", { message, hint, at });
}
