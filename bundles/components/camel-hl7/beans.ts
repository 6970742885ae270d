// Stands in for the classes of Camel's HL7 component.
import { Problem } from "caravanserai";
import type { Evaluator, LibraryBean, LibraryClass } from "caravanserai/camel-core";
import { messageOf } from "caravanserai/internal";
import { messageIn } from "./bytes.ts";
import { ERROR_CODES, type ErrorCode } from "./errors.ts";
import { ACK_CODES } from "./message.ts";
import { mllpDecoder, mllpEncoder } from "./mllp.ts";
import { parsePath } from "./path.ts";

const PACKAGE = "org.apache.camel.component.hl7";

function oneOf<T extends string>(given: unknown, allowed: readonly T[]): T | undefined {
  if (given === undefined || given === null || allowed.includes(given as T))
    return (given ?? undefined) as T | undefined;
  throw new Problem("OPTION_INVALID", { message: `"${String(given)}" is none of ${allowed.join(", ")}.` });
}

/** In an error handler it answers with the failure. */
function acknowledgement([givenCode, givenReason, givenError]: readonly unknown[]): Evaluator {
  const code = oneOf(givenCode, ACK_CODES);
  const errorCode = oneOf(givenError, Object.keys(ERROR_CODES) as ErrorCode[]);
  const reason = (givenReason ?? undefined) as string | undefined;
  return (x) => {
    const message = messageIn(x.body, x);
    const caught = x.properties.get("CamelExceptionCaught") as { hl7Code?: ErrorCode } | null | undefined;
    if (!caught) return message.ack(code, code === undefined || code.endsWith("A") ? undefined : reason, errorCode);
    const told = caught.hl7Code === undefined ? reason : undefined;
    return message.ack(code ?? "AE", told ?? messageOf(caught), caught.hl7Code ?? errorCode);
  };
}

function expressionOf({ factoryMethod, arguments: given }: LibraryBean): Evaluator {
  if (factoryMethod === "ack") return acknowledgement(given);
  if (factoryMethod === "convertLFToCR") return (x) => x.text().replaceAll("\n", "\r");
  if (factoryMethod !== "hl7terser" && factoryMethod !== "terser")
    throw new Problem("OPTION_INVALID", {
      message: `${PACKAGE}.HL7 cannot be made like this.`,
      hint: "Its factory methods are ack, convertLFToCR and hl7terser.",
    });
  const path = String(given[0]);
  parsePath(path);
  return (x) => messageIn(x.body, x).get(path);
}

export const LIBRARY_CLASSES: readonly LibraryClass[] = [
  {
    names: [`${PACKAGE}.HL7MLLPNettyDecoderFactory`, `${PACKAGE}.HL7MLLPNettyDecoder`],
    summary: "Reads MLLP's frames, in the decoders of netty:.",
    create: mllpDecoder,
  },
  {
    names: [`${PACKAGE}.HL7MLLPNettyEncoderFactory`, `${PACKAGE}.HL7MLLPNettyEncoder`],
    summary: "Writes MLLP's frames, in the encoders of netty:.",
    create: mllpEncoder,
  },
  {
    names: [`${PACKAGE}.HL7MLLPCodec`],
    summary: "Reads and writes MLLP's frames, as the codec of mina:.",
    create: (bean) => ({ ...mllpDecoder(bean), ...mllpEncoder(bean) }),
  },
  {
    names: [`${PACKAGE}.HL7`],
    summary: "Makes an expression for <ref> by a factory method: ack, convertLFToCR or hl7terser.",
    create: expressionOf,
  },
  {
    names: [`${PACKAGE}.AckExpression`],
    summary: "An expression for <ref> that gives the message's acknowledgement.",
    create: (bean) => acknowledgement(bean.arguments),
  },
];
