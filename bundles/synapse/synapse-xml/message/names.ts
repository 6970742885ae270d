// A key of JSON or of a form as the name of an element, in WSO2's spelling. Whatever the key is, it stays one name.

const MARK = "_JsonReader_";
const NAME_START = String.raw`A-Za-z_\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u02FF\u0370-\u037D\u037F-\u1FFF\u2070-\u218F\u2C00-\u2FEF\u3001-\uD7FF`;
/** A character that cannot stand there, or the start of a mark that the key itself holds. */
const UNFIT = new RegExp(String.raw`^[^${NAME_START}]|[^${NAME_START}\d.-]|_(?=${MARK.slice(1)})`, "g");
const ESCAPED = new RegExp(String.raw`${MARK}(PD|PS|\d{1,5})_`, "g");

export function xmlNameOf(key: string): string {
  if (key === "") return `${MARK}PD_`;
  return key.replace(UNFIT, (character, position: number) => {
    if (position === 0 && character === "$") return `${MARK}PS_`;
    return /\d/.test(character) ? `${MARK}PD_${character}` : `${MARK}${character.charCodeAt(0)}_`;
  });
}

export function keyOf(name: string): string {
  if (!name.includes(MARK)) return name;
  return name.replace(ESCAPED, (_all, code: string) => {
    if (code === "PD") return "";
    return code === "PS" ? "$" : String.fromCharCode(Number(code));
  });
}
