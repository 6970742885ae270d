// What a Java class offers, without its code.

export interface Annotation {
  readonly name: string;
  /** What stands in its brackets. */
  readonly text: string;
}

export interface Parameter {
  readonly name: string;
  readonly type: string;
  readonly annotations: readonly Annotation[];
}

export interface Method {
  /** `constructor` for one. */
  readonly name: string;
  readonly parameters: readonly Parameter[];
  readonly returns: string;
  readonly isStatic: boolean;
  readonly annotations: readonly Annotation[];
  readonly line?: number;
}

export interface Outline {
  readonly isInterface: boolean;
  /** As written, without type arguments. The superclass comes first. */
  readonly supertypes: readonly string[];
  readonly annotations: readonly Annotation[];
  /** The public ones. */
  readonly methods: readonly Method[];
  readonly line?: number;
}

export function simpleNameOf(name: string): string {
  return /[^.$/]*$/.exec(name)![0];
}

export function annotationOf(annotated: Pick<Outline, "annotations">, ...names: string[]): Annotation | undefined {
  return annotated.annotations.find(({ name }) => names.includes(name));
}

/** The texts in quotes within an annotation. */
export function stringsOf(annotation: Annotation | undefined): string[] {
  const quoted = annotation?.text.matchAll(/"((?:[^"\\]|\\.)*)"/g) ?? [];
  return [...quoted].map(([, text]) => text!.replaceAll(/\\(["\\])/g, "$1"));
}

export function buildsRoutes({ supertypes }: Outline): boolean {
  return supertypes.some((name) => /RouteBuilder$|RoutesBuilder$/.test(name));
}
