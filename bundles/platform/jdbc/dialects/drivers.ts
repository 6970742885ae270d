import { isUnmet, Unmet, type BundleContext } from "caravanserai";

/** `needs` is as in "Oracle needs", and `command` what installs the package. Throws `Unmet` while no bundle offers it. */
export function importDriver<Driver>(
  ctx: BundleContext,
  name: string,
  needs: string,
  command: string,
): Promise<Driver> {
  return ctx.import<Driver>(name).catch((error: unknown) => {
    if (!isUnmet(error)) throw error;
    throw new Unmet("MODULE_NOT_FOUND", {
      message: `${needs} the driver ${name}, and no bundle offers it.`,
      hint: `Run: ${command}, or copy that package into deploy/.`,
      chain: error.message.startsWith(`${name} `) ? [] : [error.message],
    });
  });
}
