import type { Awaitable, FieldError } from "caravanserai/camel-core";
import type { HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { declaredFor, producedFor } from "../media-types.ts";
import { replyTypeOf, statusOf } from "../response.ts";
import type { Binding } from "../service.ts";
import type { Operation } from "./operations.ts";

function faultsOfReply({ values, checkReply }: Operation, x: Exchange, { request }: HttpCall): readonly FieldError[] {
  const { produces } = values;
  const type = replyTypeOf(x, producedFor(produces, request.headers.accept));
  if (checkReply) return checkReply(x, type);
  if (type === undefined || produces.length === 0 || statusOf(x) >= 300 || declaredFor(produces, type)) return [];
  return [{ path: "Content-Type", message: `must be ${produces.join(" or ")}` }];
}

/** Checks the request before it is bound, and the reply after. */
export function withChecks(binding: Binding, operation: Operation): Binding {
  const { checkRequest, values, verb, service } = operation;
  const before = (x: Exchange, call: HttpCall): Awaitable<boolean> => {
    const passed = checkRequest!(x, call);
    if (typeof passed === "boolean") return passed && binding.before(x, call);
    return passed.then((fits) => fits && binding.before(x, call));
  };
  const after = async (x: Exchange, call: HttpCall): Promise<void> => {
    await binding.after(x, call);
    const faults = faultsOfReply(operation, x, call).map(({ path, message }) => `${path || "body"} ${message}`);
    // The server logs this, and tells the caller no more than 500.
    if (faults.length > 0)
      throw new Error(
        `The reply to ${verb.method.toUpperCase()} ${service.path} is not valid: ${faults.slice(0, 5).join("; ")}`,
      );
  };
  return { ...binding, ...(checkRequest && { before }), ...(values.clientResponseValidation && { after }) };
}
