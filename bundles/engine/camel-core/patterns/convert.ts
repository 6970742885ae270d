import { flag, text } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import {
  bodyName,
  decodeText,
  isInstance,
  isLazyBody,
  javaError,
  statedCharset,
  undecodable,
} from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { converterOrSame } from "../spi/conversion.ts";
import { stepKind } from "../spi/step.ts";

export const CONVERSION = {
  type: text({ doc: "The Java type to convert to.", required: true }),
  charset: text({ doc: "The charset of bytes that become text." }),
  mandatory: flag({ doc: "Fails when the value cannot be converted.", default: true }),
};

export function conversion({
  type,
  charset,
  mandatory,
}: {
  type: string;
  charset: string | undefined;
  mandatory: boolean;
}): (value: unknown, x: RouteExchange) => unknown {
  const convert = converterOrSame(type);
  if (charset) new TextDecoder(charset).decode();
  return (value, x) => {
    try {
      // A charset that is written here stands before the one that a file's endpoint named.
      const source = charset && isLazyBody(value) && /string$/i.test(type) ? decodeText(value.bytes(), charset) : value;
      return convert(source, charset ?? (x.property("CamelCharsetName") as string | undefined));
    } catch (error) {
      if (mandatory) throw undecodable(error, bodyName(x), charset ?? statedCharset(x));
      return value;
    }
  };
}

export const convertBodyTo = stepKind({
  names: ["convertBodyTo"],
  summary: "Converts the body to another type.",
  shape: { shorthand: "type" },
  options: CONVERSION,
  compile(_step, options) {
    const convert = conversion(options);
    return (x) => {
      try {
        x.body = convert(x.body, x);
      } catch (error) {
        throw isInstance(error, "TypeConversionException")
          ? javaError("InvalidPayloadException", messageOf(error), error)
          : error;
      }
    };
  },
});
