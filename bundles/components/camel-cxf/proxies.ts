// What a `jaxws:client` or a `jaxrs:client` is to the beans that are given it.
import type { BundleContext } from "caravanserai";
import { CamelAdmin } from "caravanserai/camel-core";
import { asParameters, isParameters } from "caravanserai/values";

/** What is asked of any object that is awaited, printed or set up, and so names no operation. */
const NO_OPERATION = /^(then|toJSON|toString|valueOf|constructor|parameters|__.*)$/;

/** Each method calls the operation of its name, through the route at `entrance`, and gives a promise of the result. */
export function clientProxy(entrance: string, ctx: BundleContext): object {
  const call = async (operationName: string, values: unknown[]): Promise<unknown> => {
    const request = { body: asParameters(values), headers: { operationName } };
    const { body } = await ctx.services.get(CamelAdmin)!.send(entrance, request, { pattern: "InOut" });
    // A one-way call leaves the message as it was.
    if (body === request.body) return undefined;
    return isParameters(body) && body.length <= 1 ? body[0] : body;
  };
  return new Proxy(
    {},
    {
      get(target, name) {
        if (typeof name !== "string" || NO_OPERATION.test(name)) return Reflect.get(target, name) as unknown;
        return (...values: unknown[]) => call(name, values);
      },
    },
  );
}
