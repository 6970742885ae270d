import { validationError } from "caravanserai/values";

/** What is wrong with a request. Its caller may be told all of it. */
export function requestFault(code: "VALIDATION_ERROR" | "INCOMPATIBLE_PARAMETERS_ERROR", message: string): Error {
  return Object.assign(validationError(message), { faultCode: code });
}

export function incompatible(message: string): Error {
  return requestFault("INCOMPATIBLE_PARAMETERS_ERROR", message);
}
