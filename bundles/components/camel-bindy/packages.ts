// Camel 2's first way to name a layout: by the package that holds it.
import { Unmet } from "caravanserai";
import type { Site } from "caravanserai/camel-core";
import type { PieceReader, TextRows } from "caravanserai/camel-csv";
import { invalidLayout, isLayout } from "./layout.ts";

export interface NamedLayout {
  readonly className: string;
  readonly layout: unknown;
}

export async function layoutOfPackage(name: string, site: Site): Promise<NamedLayout> {
  const joinThem = "Declare all the fields of a record in one layout.";
  if (/[\s,]/.test(name)) throw invalidLayout(`"packages" names more than one package: ${name}.`, joinThem);
  const layouts = [...(await site.surroundings.classes(name))].filter(([, exported]) => isLayout(exported));
  // Bindy would fill an object of each from one line.
  if (layouts.length > 1)
    throw invalidLayout(`${name} has several layouts: ${layouts.map(([one]) => one).join(", ")}.`, joinThem);
  if (layouts[0]) return { className: layouts[0][0], layout: layouts[0][1] };
  throw new Unmet("CLASS_MISSING", {
    message: `No class of ${name} has a layout.`,
    hint: `Export one, such as { fields: { id: { pos: 1 } } }, from a file in the folder ${name.replaceAll(".", "/")}/.`,
  });
}

/** With no `classType`, Bindy gives each line as a map from the class's name to the record. */
export function keyedBy(className: string, source: TextRows<object>): TextRows<object> {
  function newReader(): PieceReader<object> {
    const read = source.newReader();
    return (text, last) => {
      const { rows, bad } = read(text, last);
      return { rows: rows.map((row) => ({ [className]: row })), bad };
    };
  }
  return { name: source.name, newReader };
}
