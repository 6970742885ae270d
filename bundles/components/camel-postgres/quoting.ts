// For the statements that take no parameters: those of a replication connection.

/** It means the same under either setting of `standard_conforming_strings`. */
export function quoteText(text: string): string {
  return `E'${text.replaceAll(/['\\]/g, "$&$&")}'`;
}
