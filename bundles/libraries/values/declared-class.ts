// The Java class that a plain object stands for. A large message has thousands of such objects, and a WeakMap of them
// is slow to fill and to collect. So the name is a private field of the object itself, which nothing else can see.

/** Its constructor gives the object back, so that the fields of a subclass are put on that. */
// oxlint-disable-next-line typescript/no-extraneous-class
class Given {
  constructor(value: object) {
    return value;
  }
}

class Declared extends Given {
  #className: string | undefined;

  static set(value: object, className: string): void {
    const declared = #className in value ? value : new Declared(value);
    declared.#className = className;
  }

  static get(value: object): string | undefined {
    return #className in value ? value.#className : undefined;
  }
}

/** Notes the Java class that a route says a plain object stands for, such as an `unmarshalType`. */
export function declareClass(value: object, className: string): void {
  Declared.set(value, className);
}

export function declaredClass(value: object): string | undefined {
  return Declared.get(value);
}
