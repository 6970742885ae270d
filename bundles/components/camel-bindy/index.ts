import { choice, flag, Problem, text, type BundleContext, type Values } from "caravanserai";
import { andThen, DataFormat, dataFormat, NO_CONTENT_TYPE, registerNamed, type Site } from "caravanserai/camel-core";
import { csvOptions, rowGiver, unreadable, type PieceReader, type TextRows } from "caravanserai/camel-csv";
import { csvFormat } from "./csv.ts";
import { fixedFormat } from "./fixed.ts";
import { flatpack } from "./flatpack.ts";
import { csvLayout, fixedLayout } from "./layout.ts";
import { keyedBy, layoutOfPackage, type NamedLayout } from "./packages.ts";
import type { RecordFormat } from "./records.ts";

export type { CsvRecord, DataField, FixedLengthRecord, RecordOf } from "./layout.ts";

const options = {
  type: choice(["Csv", "Fixed"], { required: true, doc: "Separated fields, or fields of fixed width." }),
  classType: text({ doc: "The name of the exported layout; in TypeScript, the layout itself." }),
  packages: text({ doc: "Camel 2's way: the package that holds the layout. Each record stands under its class name." }),
  locale: text({ doc: "Gives the separators of numbers that have a pattern, such as `de`." }),
  unwrapSingleInstance: flag({ default: true, doc: "A body of one record gives that record, and not a list." }),
  allowEmptyStream: flag({ doc: "A body with no record gives an empty list, instead of being refused." }),
  defaultValueStringAsNull: flag({ doc: "An empty text is null." }),
  lazyLoad: csvOptions.lazyLoad,
  rejectUri: csvOptions.rejectUri,
};

type BindyOptions = Values<typeof options>;

/** The builder names an object that it is given `#object:N`. */
const referenceTo = (classType: string): string => (classType.startsWith("#") ? classType : `#class:${classType}`);

function localeOf(written: string | undefined): string | undefined {
  if (written === undefined || written === "us") return undefined;
  if (written === "default") return new Intl.NumberFormat().resolvedOptions().locale;
  const tag = written.replaceAll("_", "-");
  const [known] = /^[a-z]{2,3}(?:-[a-z]{2})?$/i.test(tag) ? Intl.NumberFormat.supportedLocalesOf(tag) : [];
  if (known !== undefined) return known;
  throw new Problem("OPTION_INVALID", { message: `"${written}" is no locale.`, hint: "Write it as de or de-CH." });
}

/** The layout is undefined while it is a bean that has yet to be made. */
async function layoutOf({ classType, packages }: BindyOptions, site: Site): Promise<NamedLayout> {
  if (classType !== undefined && packages !== undefined)
    throw new Problem("OPTION_INVALID", { message: 'The format takes "classType" or "packages", not both.' });
  if (packages !== undefined) return layoutOfPackage(packages, site);
  if (classType === undefined) throw new Problem("OPTION_MISSING", { message: 'The format needs "classType".' });
  const reference = referenceTo(classType);
  const bean = await site.bean(reference);
  return { className: classType, layout: site.running ? bean() : site.exportOf(reference) };
}

function formatOf(
  { className, layout }: NamedLayout,
  { type, locale, defaultValueStringAsNull }: BindyOptions,
): RecordFormat {
  const name = className.startsWith("#") ? "Record" : className;
  const settings = { locale: localeOf(locale), emptyText: defaultValueStringAsNull ? null : ("" as const) };
  if (type === "Csv") return csvFormat(csvLayout(layout, name), name, settings);
  return fixedFormat(fixedLayout(layout, name), name, settings);
}

function nonEmpty(source: TextRows<object>): TextRows<object> {
  function newReader(): PieceReader<object> {
    const read = source.newReader();
    let count = 0;
    return (text, last) => {
      const batch = read(text, last);
      count += batch.rows.length + batch.bad.length;
      if (last && count === 0)
        throw unreadable(source.name, undefined, "it has no records", 'Set "allowEmptyStream" if that may be.');
      return batch;
    };
  }
  return { name: source.name, newReader };
}

const bindy = dataFormat({
  names: ["bindy"],
  summary: "Records with typed fields, in CSV or in fixed width, by a layout that is declared in TypeScript.",
  options,
  omitted: [NO_CONTENT_TYPE],
  async prepare(settings, site) {
    const found = await layoutOf(settings, site);
    if (found.layout !== undefined) formatOf(found, settings);
    if (settings.rejectUri !== undefined) await site.checkEndpoint(settings.rejectUri);
  },
  async create(settings, site) {
    const found = await layoutOf(settings, site);
    const format = formatOf(found, settings);
    const give = await rowGiver(settings, site);
    const mayBeEmpty = settings.allowEmptyStream || format.mayBeEmpty;
    const unwrapped = (records: unknown): unknown =>
      settings.unwrapSingleInstance && Array.isArray(records) && records.length === 1 ? records[0] : records;
    return {
      marshal: (x) => format.write(x),
      unmarshal(x) {
        const source = mayBeEmpty ? format.source(x) : nonEmpty(format.source(x));
        if (settings.packages !== undefined) return give(x, keyedBy(found.className, source));
        return andThen<unknown, unknown>(give(x, source), unwrapped);
      },
    };
  },
});

export function start(ctx: BundleContext): void {
  for (const format of [bindy, flatpack]) registerNamed(ctx.services, DataFormat, format);
}
