// How a host that knows what a template's output must be keeps printed values from changing its structure.

/** Where the output stands, such as within a string. Only the guard knows what it means. */
export type Position = string;

/** What the template's own text tells of one `${…}`. */
export interface Print {
  /** The expression, as it is written. */
  readonly expression: string;
  /** The whole file that it stands in. */
  readonly template: string;
}

export interface Guard {
  /** Where the output starts, and where the content of an `#assign` does. */
  readonly start: Position;
  readonly startOfCapture: Position;
  after(position: Position, text: string): Position;
  /** `isOwn` says that the template has put the text together, or has it as a literal. */
  writer(print: Print): (text: string, position: Position, isOwn: (text: string) => boolean) => string;
}
