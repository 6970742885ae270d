// The data format hl7, and the language hl7terser.
import { flag, Problem } from "caravanserai";
import { dataFormat, JAVA_CLASSES, language, refused } from "caravanserai/camel-core";
import { javaError, sourceOption, sourceReader } from "caravanserai/values";
import { charsetFor, contentOf, encoded, messageIn } from "./bytes.ts";
import { hl7Error } from "./errors.ts";
import type { Hl7Message } from "./message.ts";
import { parsePath } from "./path.ts";

const HEADERS = Object.entries({
  CamelHL7SendingApplication: "MSH-3",
  CamelHL7SendingFacility: "MSH-4",
  CamelHL7ReceivingApplication: "MSH-5",
  CamelHL7ReceivingFacility: "MSH-6",
  CamelHL7Timestamp: "MSH-7",
  CamelHL7Security: "MSH-8",
  CamelHL7MessageType: "MSH-9-1",
  CamelHL7TriggerEvent: "MSH-9-2",
  CamelHL7MessageControl: "MSH-10",
  CamelHL7ProcessingId: "MSH-11",
  CamelHL7VersionId: "MSH-12",
  CamelHL7Charset: "MSH-18",
});
const TIMESTAMP = /^\d{4}(?:[01]\d(?:[0-3]\d(?:[0-2]\d(?:[0-5]\d(?:[0-5]\d(?:\.\d{1,4})?)?)?)?)?)?(?:[+-]\d{4})?$/;

function checkHeader(message: Hl7Message): void {
  const version = message.get("MSH-12");
  if (version === null) throw hl7Error("The message has no version in MSH-12.", "REQUIRED_FIELD_MISSING");
  if (!/^2\.\d(\.\d)?$/.test(version))
    throw hl7Error(`MSH-12 is "${version.slice(0, 20)}", which is no version of HL7 2.`, "UNSUPPORTED_VERSION_ID");
  if (message.get("MSH-9") === null) throw hl7Error("The message has no type in MSH-9.", "UNSUPPORTED_MESSAGE_TYPE");
}

function checkTimestamp(message: Hl7Message): void {
  if (TIMESTAMP.test(message.get("MSH-7") ?? "2000")) return;
  const reason = "MSH-7 is no time of the form YYYYMMDDHHMMSS.";
  throw hl7Error(reason, "DATA_TYPE_ERROR", javaError("ca.uhn.hl7v2.validation.ValidationException", reason));
}

export const hl7 = dataFormat({
  names: ["hl7"],
  summary: "A message of HL7 version 2, whose values are got and set by paths such as `PID-5-1`.",
  options: {
    validate: flag({ default: true, doc: "Checks the time in MSH-7. The data types of other fields are not checked." }),
  },
  omitted: [refused(JAVA_CLASSES, "parser hapiContext"), refused("Use xpath on HL7's XML encoding.", "targetFormat")],
  prepare({ validate }, site, direction) {
    if (!validate || direction === "marshal") return;
    const message =
      '"validate" checks the header only. HAPI would also refuse other fields that do not fit their data type.';
    const hint = 'Check the fields that you rely on with <validate>, and set validate="false".';
    site.report(new Problem("OPTION_IGNORED", { severity: "warning", message, hint }));
  },
  create: ({ validate }) => ({
    marshal(x) {
      const text = messageIn(x.body, x).toString();
      return encoded(text, charsetFor(text, x));
    },
    unmarshal(x) {
      const content = contentOf(x.body);
      const message = messageIn(content, x);
      message.checkSegments();
      checkHeader(message);
      if (validate) checkTimestamp(message);
      for (const [header, path] of HEADERS) x.headers.set(header, message.get(path));
      x.headers.set("CamelCharsetName", charsetFor(content, x));
      return message;
    },
  }),
});

export const terser = language({
  names: ["hl7terser", "terser"],
  summary: "A value of an HL7 message, by a path such as `PID-5-1`.",
  readsOnlyMessage: true,
  options: { source: sourceOption },
  expression({ text: path, options }) {
    parsePath(path);
    const source = sourceReader(options.source);
    return (x) => messageIn(source ? source.read(x) : x.body, x).get(path);
  },
});
