// What an endpoint knows of its service, be that from a WSDL or from a class.
import type { SoapVersion } from "caravanserai/soap";
import type { XmlNode } from "caravanserai/xml";
import type { Documents, Field, QName } from "caravanserai/xml-binding";

export interface Message {
  /** The elements in the SOAP body. */
  readonly parts: readonly Field[];
  /** Where the one part only wraps the parameters: its children. */
  readonly wrapped: readonly Field[] | undefined;
  /** The headers that the contract names. */
  readonly headers: readonly QName[];
  /** For WS-Addressing. */
  readonly action: string;
}

export interface DeclaredFault {
  /** The names by which a thrown error is this fault. The first is the class that JAX-WS has for it. */
  readonly names: readonly string[];
  readonly element: Field;
}

export interface Operation extends QName {
  readonly soapAction: string;
  readonly input: Message;
  /** Absent for a one-way operation. */
  readonly output: Message | undefined;
  readonly faults: readonly DeclaredFault[];
  /** Its wrapper is named after it, and is in no schema. */
  readonly isRpc: boolean;
}

export interface Contract {
  readonly documents: Documents;
  readonly service: QName;
  readonly port: QName;
  /** The port's `soap:address`. */
  readonly addressElement: XmlNode | undefined;
  readonly version: SoapVersion;
  readonly operations: readonly Operation[];
  /** The names of the assertions in the policies of its binding. */
  readonly assertions: readonly string[];
  /** It uses SOAP's old encoding, which only RAW passes. */
  readonly isEncoded: boolean;
}
