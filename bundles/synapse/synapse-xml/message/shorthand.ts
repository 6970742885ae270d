// Those of WSO2's `${…}` expressions that only name a value. Each stands for an XPath or a json-eval.

const STEPS = String.raw`(?:\.\.?(?:\w+|\*)|\[(?![^\]]*(?<![.'"\w])(?:vars|params|headers|properties|props|configs|payload)\b)[^\]]*\])*`;
const NAME = String.raw`(?:\.([\w.-]+)|\[['"]([\w.-]+)['"]\])`;
const FORMS: readonly (readonly [RegExp, (part: string) => string])[] = [
  [new RegExp(String.raw`^(?:payload|\$)(${STEPS})$`), (path) => `json-eval($${path})`],
  [new RegExp(String.raw`^params\.(?:path|uri)Params${NAME}$`), (name) => `$ctx:uri.var.${name}`],
  [new RegExp(String.raw`^params\.queryParams${NAME}$`), (name) => `$url:${name}`],
  [new RegExp(String.raw`^params\.functionParams${NAME}$`), (name) => `$func:${name}`],
  [new RegExp(String.raw`^headers${NAME}$`), (name) => `$trp:${name}`],
  [new RegExp(String.raw`^prop(?:ertie)?s\.synapse${NAME}$`), (name) => `$ctx:${name}`],
  [new RegExp(String.raw`^prop(?:ertie)?s\.axis2${NAME}$`), (name) => `$axis2:${name}`],
  [/^xpath\((?:"([^"]*)"|'([^']*)')\)$/, (xpath) => xpath],
];

/** One of them inside a text. Other words in `${…}` are just text. */
export const INLINE_SHORTHAND =
  /\$\{\s*(?:(?:payload|vars|params|headers|properties|props|configs)\b|[$('"]|[\w-]+\()[^{}]*\}/;

/** Splits a text, and leaves its expressions at the odd positions. */
export const INLINE_EXPRESSION = new RegExp(`(${INLINE_SHORTHAND.source})`);

/** What stands inside `${…}`, if the expression has that form. */
export function insideBraces(written: string): string | undefined {
  return /^\$\{(.*)\}$/s.exec(written.trim())?.[1]?.trim();
}

/** Any other expression is returned as it is. */
export function fromShorthand(written: string): string {
  const inner = insideBraces(written);
  if (inner === undefined) return written;
  for (const [form, translate] of FORMS) {
    const found = form.exec(inner);
    if (found) return translate(found[1] ?? found[2]!);
  }
  return written;
}
