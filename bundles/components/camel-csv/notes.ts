// The rows that a spreadsheet's author adds for the eye: totals below the data, and units below the header.

const TOTAL =
  /^\s*(?:(?:grand|sub)[ -]?|sous-)?(?:totals?|totale|totaal|totaux|sum|summa|(?:zwischen|gesamt)?summe|gesamt(?:ergebnis)?)\s*:?\s*$/i;
const AMOUNT = /^[\s\p{Sc}(+-]*\d[\d\s.,'’]*[\s\p{Sc}%)]*(?:[A-Z]{3})?$/u;
const UNIT = /^(?:\p{Sc}|%|\(.{1,12}\)|\[.{1,12}\]|EUR|USD|GBP|CHF|[km]?g|[kcm]m|ml|pcs|°[CF])$/u;

/** A dash is how people write that a cell has nothing. */
const isFilled = (field: string): boolean => !/^\s*(?:[-–—]\s*)?$/.test(field);

/** What the row is, if it looks like no data. Only the first row below the header can hold units. */
export function noteKind(fields: readonly string[], isFirst: boolean): "totals" | "units" | undefined {
  const start = fields.findIndex(isFilled);
  if (start < 0) return undefined;
  if (TOTAL.test(fields[start]!)) {
    const others = fields.slice(start + 1).filter(isFilled);
    return others.length > 0 && others.every((field) => AMOUNT.test(field)) ? "totals" : undefined;
  }
  return isFirst && start > 0 && fields.filter(isFilled).every((field) => UNIT.test(field.trim()))
    ? "units"
    : undefined;
}
