import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { clock } from "caravanserai/internal";
import type { Credentials } from "caravanserai/broker-connectors";
import { fault } from "./faults.ts";

const AUTHORIZATION =
  /^AWS4-HMAC-SHA256 Credential=([^/,]+)\/(\d{8}\/[^/,]*\/sqs\/aws4_request), ?SignedHeaders=([^, ]+), ?Signature=([\da-f]{64})$/;
const MOST_SKEW_MS = 15 * 60_000;

const sha256 = (data: string | Buffer): string => createHash("sha256").update(data).digest("hex");
const hmac = (key: string | Buffer, data: string): Buffer => createHmac("sha256", key).update(data).digest();
const escape = (text: string): string =>
  encodeURIComponent(text).replaceAll(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

function canonicalRequest(request: IncomingMessage, signed: string, body: Buffer): string {
  const [path = "/", query] = request.url!.split("?");
  const parameters = [...new URLSearchParams(query)]
    .map((pair) => pair.map(escape).join("\0"))
    .sort()
    .join("&")
    .replaceAll("\0", "=");
  const headers = signed.split(";").map(
    (name) =>
      `${name}:${String(request.headers[name] ?? "")
        .trim()
        .replaceAll(/\s+/g, " ")}\n`,
  );
  return [
    request.method,
    path.split("/").map(escape).join("/"),
    parameters,
    headers.join(""),
    signed,
    sha256(body),
  ].join("\n");
}

/** AWS Signature Version 4. It is checked only if the broker has accounts, and holds for 15 minutes. */
export function credentialsOf(request: IncomingMessage, body: Buffer): Credentials {
  const { authorization, "x-amz-date": date } = request.headers;
  const [, accessKeyId, scope = "", signed = "", signature = ""] = AUTHORIZATION.exec(authorization ?? "") ?? [];
  if (accessKeyId === undefined) return {};
  const verify = (secret: string): boolean => {
    const time = Date.parse(String(date).replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z"));
    const key = scope.split("/").reduce<string | Buffer>(hmac, `AWS4${secret}`);
    const expected = hmac(
      key,
      ["AWS4-HMAC-SHA256", date, scope, sha256(canonicalRequest(request, signed, body))].join("\n"),
    );
    if (!timingSafeEqual(expected, Buffer.from(signature, "hex"))) return false;
    const needed = ["host", "x-amz-target"].filter((name) => name in request.headers);
    if (!needed.every((name) => signed.split(";").includes(name)))
      throw fault("IncompleteSignature", "Host and X-Amz-Target must be signed.");
    if (!(Math.abs(clock.now() - time) <= MOST_SKEW_MS))
      throw fault(
        "SignatureDoesNotMatch",
        `Signature expired: ${date} is more than 15 minutes from the broker's time.`,
      );
    return true;
  };
  return { accessKeyId, verify };
}
