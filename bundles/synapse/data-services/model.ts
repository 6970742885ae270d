// A data service as it has been read.
import type { XmlElement } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { DataSourceOpener } from "caravanserai/synapse-xml";

export const NAMESPACE = "http://ws.wso2.org/dataservice";
export const XSI = "http://www.w3.org/2001/XMLSchema-instance";
export const REQUEST_BOX = "request_box";
export const BATCH = "_batch_req";
export const STATUS = "REQUEST_STATUS";
export const BOX_RESPONSE = "DATA_SERVICE_REQUEST_BOX_RESPONSE";

/** As in WSO2, whatever passes between a request, a query and a result is text. */
export type Scalar = string | null;
export type Value = Scalar | Scalar[];

export interface Config {
  readonly id: string;
  readonly opener: DataSourceOpener;
}

export interface SqlType {
  readonly xsdType: string;
  /** What is bound for a text. Undefined if the text is not of this type. */
  convert(text: string): unknown;
}

export interface Validator {
  readonly expected: string;
  accepts(text: string): boolean;
}

export interface Parameter {
  readonly name: string;
  readonly type: SqlType;
  readonly isList: boolean;
  /** The position of its `?`, from 1. */
  readonly ordinal: number;
  readonly isOptional: boolean;
  readonly defaultValue: (() => Value) | undefined;
  /** The default also takes the place of a null. */
  readonly forcesDefault: boolean;
  readonly validators: readonly Validator[];
}

/** The text of a statement, cut at its parameters. */
export type Pieces = readonly (string | Parameter)[];

export interface Statement {
  readonly head: Pieces;
  /** Those of an UPDATE that has optional parameters. */
  readonly assignments: readonly Pieces[];
  readonly tail: Pieces;
}

export interface Named {
  readonly name: string;
  readonly namespace: string;
}

/** A column or a parameter, by its name in lower case. Where one is missing, the other of that name is taken. */
export interface Origin {
  readonly from: "column" | "parameter" | "constant";
  readonly key: string;
}

export interface Field extends Named, Origin {
  readonly kind: "element" | "attribute";
  readonly xsdType: string;
  readonly isOptional: boolean;
  /** The parameter that it sets for the later requests of a request box. */
  readonly exported?: { readonly name: string; readonly isList: boolean } | undefined;
}

export interface Group extends Named {
  readonly kind: "group";
  readonly content: readonly Content[];
}

export interface Argument extends Origin {
  /** The parameter of the query that is called. */
  readonly name: string;
  /** `key` as it was written. */
  readonly spelling: string;
}

export interface Call {
  readonly kind: "call";
  readonly element: XmlElement;
  readonly queryId: string;
  readonly arguments: readonly Argument[];
}

export type Content = Field | Group | Call;

export interface Mapping {
  readonly namespace: string;
  /** The element around all rows. Only a nested query may do without. */
  readonly wrapper: string | undefined;
  readonly rowName: string | undefined;
  readonly byNumber: boolean;
  /** Characters that XML cannot hold become question marks. */
  readonly replacesControls: boolean;
  readonly content: readonly Content[];
}

export interface Query {
  readonly id: string;
  readonly config: Config;
  readonly parameters: readonly Parameter[];
  readonly statement: Statement;
  readonly writes: boolean;
  readonly gives: "rows" | "keys" | "count";
  readonly keyColumns: string | undefined;
  readonly maxRows: number | undefined;
  /** In seconds. */
  readonly queryTimeout: number | undefined;
  readonly inputNamespace: string;
  readonly mapping: Mapping | undefined;
}

/** An operation or a resource. */
export interface Request {
  readonly name: string;
  readonly call: Call;
  readonly query: Query;
  readonly returnsStatus: boolean;
  /** For a batch, the name of each request in it. */
  readonly batchOf?: string;
}

export interface Resource {
  readonly method: string;
  readonly rank: number;
  match(x: Exchange): readonly (readonly [name: string, value: string])[] | undefined;
  readonly request: Request;
}

export interface Service {
  readonly name: string;
  readonly namespace: string;
  readonly defaultNamespace: string;
  /** Of `http` and `https`. Without a list, all that are configured. */
  readonly transports: readonly string[] | undefined;
  readonly isActive: boolean;
  readonly takesBoxes: boolean;
  readonly configs: readonly Config[];
  readonly queries: ReadonlyMap<string, Query>;
  /** Those that results call. */
  readonly nested: readonly Query[];
  /** Resources are among them, under names such as `_getorders_id`. */
  readonly requests: ReadonlyMap<string, Request>;
  readonly resources: readonly Resource[];
}
