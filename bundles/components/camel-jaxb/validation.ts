import type { RunningSite, Site } from "caravanserai/camel-core";
import { compileXsd } from "caravanserai/camel-validator";
import { validationError } from "caravanserai/values";
import { schemaSetOf, type Documents } from "caravanserai/xml-binding";

const FIELDS_IN_MESSAGE = 5;
const MAX_FIELDS = 100;

/** Throws a validation error that names the elements at fault. `subject` starts its message. */
export type Validator = (xml: string, subject: string) => void;

/** At `prepare` it only proves that the schemas compile. */
export async function validatorOf(documents: Documents, site: Site): Promise<Validator> {
  const xsd = await compileXsd(schemaSetOf(documents));
  if (site.running) (site as RunningSite).scope.own("XML Schema", () => xsd.dispose());
  else xsd.dispose();
  return (xml, subject) => {
    const fields = xsd.check(xml);
    if (fields.length === 0) return;
    const listed = fields.slice(0, FIELDS_IN_MESSAGE).map(({ path, message }) => `${path} ${message}`.trim());
    throw validationError(
      `${subject} does not fit its schema: ${listed.join("; ")}`,
      fields.slice(0, MAX_FIELDS),
      "org.apache.camel.support.processor.validation.SchemaValidationException",
    );
  };
}
