// A driver is a heavy library that npm fetches when a bundle first needs it. Its feature holds nothing else.
import type { Revision } from "../bundles/revision.ts";
import { satisfies } from "../bundles/versions.ts";
import type { Installation } from "../lifecycle/installation.ts";
import type { Feature } from "./descriptor.ts";

const NPM_LOCATION = /^npm:(@?[^@]+)(?:@(.+))?$/;

export function isDriver({ bundles }: Feature): boolean {
  return bundles.length > 0 && bundles.every(({ location }) => NPM_LOCATION.test(location));
}

function isFoundAt(location: string, revision: Revision): boolean {
  const [, name, range = "*"] = NPM_LOCATION.exec(location)!;
  return revision.name === name && satisfies(revision.version, range);
}

/** Whether the user has supplied its packages some other way, as on a machine that reaches no registry. */
export function isSuppliedByUser(driver: Feature, installations: readonly Installation[]): boolean {
  const own = installations.filter(({ record }) => !record.shipped);
  return driver.bundles.every(({ location }) => own.some(({ revision }) => isFoundAt(location, revision)));
}
