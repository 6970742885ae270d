// WSO2's CSV module, on the scanner and the writer of the csv format.
import type { Options, Values } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { Value } from "../../message/fragment.ts";
import { invalid } from "../../read/elements.ts";
import { builtIn, type Operation } from "../connector.ts";
import type { Parameters } from "../parameters.ts";
import { namesOf, typed } from "../typed.ts";
import { checkColumn, checkSelection } from "./columns.ts";
import { csvToCsv, csvToJson, csvToXml, readDataTypes, TO_CSV, TO_JSON, TO_XML } from "./from-csv.ts";
import { separatorOf, WRITING } from "./table.ts";
import { FROM_JSON, jsonToCsv, xmlToCsv } from "./to-csv.ts";

const CHECKS: Readonly<Record<string, (written: string) => unknown>> = {
  valueSeparator: separatorOf,
  customValueSeparator: separatorOf,
  columnsToSkip: checkSelection,
  orderByColumn: checkColumn,
  dataTypes: readDataTypes,
};

function checkLiterals(parameters: Parameters): void {
  for (const [name, check] of Object.entries(CHECKS)) {
    const written = parameters.literal(name);
    try {
      if (written !== undefined) check(written);
    } catch (error) {
      throw invalid(parameters.at(name), messageOf(error));
    }
  }
}

function converting<O extends Options>(options: O, convert: (x: Exchange, values: Values<O>) => Value): Operation {
  return {
    ...namesOf(options),
    read({ parameters }) {
      const valuesOf = typed(options, parameters);
      checkLiterals(parameters);
      return { create: () => (x, given) => ({ payload: convert(x, valuesOf(given)) }) };
    },
  };
}

export const csvModule = builtIn("CSV", {
  operations: {
    csvToJson: converting(TO_JSON, csvToJson),
    csvToXml: converting(TO_XML, csvToXml),
    csvToCsv: converting(TO_CSV, csvToCsv),
    jsonToCsv: converting(FROM_JSON, jsonToCsv),
    xmlToCsv: converting(WRITING, xmlToCsv),
  },
});
