import { Problem } from "caravanserai";
import { LITERAL_NEXT } from "caravanserai/camel-core";

/** Cuts at white space. Quotes keep it, and are dropped. Nothing else means anything, since no shell is run. */
export function splitArguments(written: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote: string | undefined;
  for (let index = 0; index < written.length; index++) {
    const character = written[index]!;
    if (character === LITERAL_NEXT) {
      // Two of them stand for an empty value.
      word = (word ?? "") + written.charAt(++index).replace(LITERAL_NEXT, "");
    } else if (quote ? character === quote : character === '"' || character === "'") {
      quote = quote ? undefined : character;
      word ??= "";
    } else if (quote || !/[ \t\r\n]/.test(character)) {
      word = (word ?? "") + character;
    } else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  if (quote)
    throw new Problem("OPTION_INVALID", { message: `The arguments of exec: have a ${quote} that is not closed.` });
  return word === undefined ? words : [...words, word];
}
