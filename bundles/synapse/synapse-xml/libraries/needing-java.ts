// What in the vendors' libraries is known to need Java, so that `serai check` can say so without the zip.
import type { XmlElement } from "caravanserai/internal";
import { directory, type Kind } from "../directory.ts";
import { unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";

const NO_PASSWORD_LOGIN = "Use the REST operations and the connection type OAuth2, or version 2 of the connector.";

/** Operations, and templates by their full names. A project can write these classes itself, so their zips are read. */
const KNOWN: readonly (readonly [names: RegExp, instead: string])[] = [
  [/^gmail\.sendMailWithAttachment$/, "Use <email.send>."],
  [/^salesforce\.get(Failed|Successful|Unprocessed|QueryJob)Results$/, "Get the results with <call>."],
  [/^googleAds\.userDataMutate$/, "Hash the users' data in a script, and send it with <call>."],
  [/^(facebookAds|SalesforceMarketingCloud|amazonsns|amazondynamodb)\./, "Make the request with <call>."],
  [/^synapse\.lang\.eip\.callout_block$/, "Use <callout>."],
  [/^synapse\.lang\.eip\.(content_based_router|dynamic_router)$/, "Use <switch> or <conditionalRouter>."],
];

/** For the use of `name`, whose library is not among the files. With the zip, the error names the class. */
export function checkWithoutZip(name: string, missing: [Kind, string], element: XmlElement, reading: Reading): void {
  const [, instead] = KNOWN.find(([names]) => names.test(name)) ?? [];
  if (instead === undefined) return;
  const hint = `It needs a Java class of its library, so the zip alone would not make it run. ${instead}`;
  reading.lateChecks.push(() => (directory.find(...missing) ? undefined : unsupported(element, hint, `"${name}"`)));
}

/** In version 3 of Salesforce's connector, only that login gives the SOAP operations their session and address. */
export function refusePasswordLogin(operation: XmlElement): void {
  if (/^salesforce\.soap[A-Z]/.test(operation.name))
    throw unsupported(operation, NO_PASSWORD_LOGIN, `<${operation.name}>, which needs Salesforce's login by password,`);
  const type = operation.children.find(({ name }) => name === "connectionType");
  if (operation.name === "salesforce.init" && type?.text.trim().toLowerCase() === "basicauth")
    throw unsupported(type, NO_PASSWORD_LOGIN, "Salesforce's login by password");
}
