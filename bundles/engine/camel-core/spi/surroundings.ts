import type { Place } from "caravanserai";

export interface LibraryBean {
  readonly id: string;
  readonly className: string;
  readonly at: Place | undefined;
  /** Text with placeholders filled, or other beans. */
  readonly properties: Readonly<Record<string, unknown>>;
  readonly arguments: readonly unknown[];
  readonly factoryMethod?: string | undefined;
}

/** A bean as it is written. Its properties and arguments hold text, lists, tables and other such beans. */
export interface DeclaredBean extends LibraryBean {
  /** Whether a `LibraryClass` stands in for it, or it is the user's own class or a service. */
  readonly declaredBean: "library" | "user";
}

export function isDeclaredBean(value: unknown): value is DeclaredBean {
  return typeof (value as DeclaredBean | null | undefined)?.declaredBean === "string";
}

/** What a bundle holds beside its routes. All but `made` can be asked at `prepare`. */
export interface Surroundings {
  /** The top-level beans and values, by id. */
  readonly beans: ReadonlyMap<string, unknown>;
  /** The bundle's files, by the names that `Site.resource` takes. */
  readonly files: readonly string[];
  /** The bundle's TypeScript for a Java class, or for each class of a package, by class name. Empty if it has none. */
  classes(name: string): Promise<ReadonlyMap<string, unknown>>;
  /** The object that was made of a bean, once the bundle starts. */
  made(bean: DeclaredBean): unknown;
}
