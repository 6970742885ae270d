// A multipart form as XPath sees it, and XML as such a form, in Axis2's mapping.
import { randomUUID } from "node:crypto";
import { multipartEntries, type Attachment } from "caravanserai/camel-http";
import { encodeLast, encodersFor } from "caravanserai/charsets";
import { detached } from "caravanserai/soap";
import { charsetOfType, validationError } from "caravanserai/values";
import { appendAll, XmlNode } from "caravanserai/xml";
import { keyOf, xmlNameOf } from "./names.ts";

export const MULTIPART_FORM = /^\s*multipart\/form-data\b/i;
/** Axis2 names the root after the operation, and a proxy or an API has only this one. */
const ROOT = "mediate";
const FILE_NAMESPACE = "http://org.apache.axis2/xsd/form-data";

interface FormPart {
  readonly name: string;
  readonly fileName?: string;
  readonly type: string;
  readonly content: Buffer;
}

function fileElement({ field, fileName, contentType, body }: Attachment): XmlNode {
  return XmlNode.element(xmlNameOf(field), "", body.toString("base64"))
    .setAttribute("filename", fileName)
    .setAttribute("content-type", contentType);
}

export function multipartToXml(body: Buffer, contentType: string): XmlNode {
  const elements = multipartEntries(body, contentType).map((entry) =>
    "field" in entry
      ? fileElement(entry)
      : XmlNode.element(xmlNameOf(entry[0]), "", entry[1]).setAttribute("charset", "UTF-8"),
  );
  return appendAll(XmlNode.element(ROOT), elements);
}

/** Whether a form was read into this element, which so stays a form when a mediator has changed it. */
export function isReadForm({ name, namespace, elements }: XmlNode): boolean {
  const isPart = (child: XmlNode): boolean => (child.attribute("filename") ?? child.attribute("charset")) !== undefined;
  return name === ROOT && namespace === "" && elements.some(isPart);
}

function partOf(element: XmlNode, filesAreBase64: boolean): FormPart {
  const name = keyOf(element.name);
  if (element.elements.length > 0)
    return { name, type: "application/xml; charset=UTF-8", content: Buffer.from(detached(element).toString()) };
  const type = element.attribute("content-type") ?? "text/plain";
  const charset = charsetOfType(type) ?? element.attribute("charset");
  const withCharset = (chosen: string | undefined): string =>
    chosen === undefined || charsetOfType(type) ? type : `${type}; charset=${chosen}`;
  const isMarked = element.name === "file" && element.namespace === FILE_NAMESPACE;
  const fileName = element.attribute("filename") ?? (isMarked ? "esb-generated-file" : undefined);
  if (fileName === undefined) {
    const encoder = encodersFor(charset)(`The part "${name}"`);
    return { name, type: withCharset(charset ?? "UTF-8"), content: encodeLast(encoder, element.text) };
  }
  const content = isMarked || filesAreBase64 ? decodeFile(element.text, fileName) : Buffer.from(element.text);
  return { name: element.attribute("name") ?? name, fileName, type: withCharset(charset), content };
}

/** Node would skip what is no base64, and so send a spoilt file. */
function decodeFile(text: string, fileName: string): Buffer {
  if (/[^\w+/=\s-]/.test(text)) throw validationError(`The content of the file "${fileName}" is not base64.`);
  return Buffer.from(text, "base64");
}

/** As browsers do it, so that no name ends its header. */
function quoted(name: string): string {
  return `"${name.replaceAll(/["\r\n]/g, encodeURIComponent)}"`;
}

function headOf({ name, fileName, type }: FormPart): string {
  if (/[\r\n]/.test(type)) throw validationError(`The content type of the part "${name}" holds a line break.`);
  const file = fileName === undefined ? "" : `; filename=${quoted(fileName)}`;
  return `Content-Disposition: form-data; name=${quoted(name)}${file}\r\nContent-Type: ${type}\r\n\r\n`;
}

/** Each child of `root` becomes a part. */
export function xmlToMultipart(root: XmlNode, decodesFiles: boolean): { body: Buffer; contentType: string } {
  const boundary = `MIMEBoundary_${randomUUID()}`;
  const filesAreBase64 = decodesFiles || isReadForm(root);
  const pieces = root.elements.flatMap((element) => {
    const part = partOf(element, filesAreBase64);
    return [Buffer.from(`--${boundary}\r\n${headOf(part)}`), part.content, Buffer.from("\r\n")];
  });
  const body = Buffer.concat([...pieces, Buffer.from(`--${boundary}--\r\n`)]);
  return { body, contentType: `multipart/form-data; boundary=${boundary}` };
}
