// Between an object and a message: Camel's headers.
import type { HeadObjectOutput, PutObjectRequest } from "@aws-sdk/client-s3";
import { ownHeader } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { charsetOfType, isNothing, toText, withCharset, type LazyBody } from "caravanserai/values";
import type { S3Options } from "./options.ts";

/** The value of `Headers.sourceOf`. */
const FROM_S3 = "s3";

/** Bodies that are still exactly an object's content. Only those keep its type and encoding when they are uploaded. */
const unchanged = new WeakSet<object>();

export function textOf(value: unknown): string | undefined {
  return isNothing(value) ? undefined : toText(value);
}

export function ownText(x: Exchange, name: string): string | undefined {
  return textOf(ownHeader(x.headers, name));
}

/** They replace those of an object that the message has met before. */
export function setFromS3({ headers }: Exchange, values: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined) headers.setFrom(FROM_S3, name, value);
    else if (headers.sourceOf(name) === FROM_S3) headers.delete(name);
  }
}

export function describeObject(x: Exchange, bucket: string, key: string, object: HeadObjectOutput): void {
  // A key or a bucket that the route has chosen stays its choice for the next step.
  if (ownHeader(x.headers, "CamelAwsS3Key") !== key) setFromS3(x, { CamelAwsS3Key: key });
  if (ownHeader(x.headers, "CamelAwsS3BucketName") !== bucket) setFromS3(x, { CamelAwsS3BucketName: bucket });
  setFromS3(x, {
    CamelAwsS3ETag: object.ETag,
    CamelAwsS3VersionId: object.VersionId,
    CamelAwsS3ContentLength: object.ContentLength,
    CamelAwsS3ContentType: object.ContentType,
    CamelAwsS3ContentEncoding: object.ContentEncoding,
    CamelAwsS3ContentDisposition: object.ContentDisposition,
    CamelAwsS3ContentControl: object.CacheControl,
    CamelAwsS3Metadata: object.Metadata,
    CamelAwsS3LastModified: object.LastModified,
    CamelAwsS3StorageClass: object.StorageClass,
    CamelAwsS3ServerSideEncryption: object.ServerSideEncryption,
    CamelAwsS3ExpirationTime: object.Expiration,
    CamelAwsS3ReplicationStatus: object.ReplicationStatus,
    CamelMessageTimestamp: object.LastModified?.getTime(),
  });
}

export function setContent(x: Exchange, content: Buffer | LazyBody, { ContentType }: HeadObjectOutput): void {
  const body = withCharset(content, charsetOfType(ContentType));
  unchanged.add(body);
  x.body = body;
}

function textsOf(map: unknown): Record<string, string> | undefined {
  if (isNothing(map)) return undefined;
  const entries = map instanceof Map ? [...map] : Object.entries(Object(map) as object);
  return Object.fromEntries(entries.map(([name, value]) => [toText(name), toText(value)]));
}

type Storage = Pick<PutObjectRequest, "StorageClass" | "ACL" | "ServerSideEncryption" | "SSEKMSKeyId">;
export type Attributes = Storage &
  Pick<
    PutObjectRequest,
    "ContentType" | "ContentEncoding" | "ContentDisposition" | "CacheControl" | "Metadata" | "Tagging"
  >;

function encryptionOf({ useAwsKMS, awsKMSKeyId, useSSES3 }: S3Options): string | undefined {
  if (useAwsKMS || awsKMSKeyId !== undefined) return "aws:kms";
  return useSSES3 ? "AES256" : undefined;
}

/** How an upload or a copy is kept. */
export function storageOf(x: Exchange, options: S3Options): Storage {
  return {
    StorageClass: ownText(x, "CamelAwsS3StorageClass") ?? options.storageClass,
    // Camel takes the name of Java's constant, such as PUBLIC_READ.
    ACL: ownText(x, "CamelAwsS3CannedAcl")?.toLowerCase().replaceAll("_", "-"),
    ServerSideEncryption: ownText(x, "CamelAwsS3ServerSideEncryption") ?? encryptionOf(options),
    SSEKMSKeyId: options.awsKMSKeyId,
  } as Storage;
}

export function attributesOf(x: Exchange, options: S3Options): Attributes {
  const isUnchanged = unchanged.has(Object(x.body) as object);
  const header = (name: string): unknown => (isUnchanged ? x.headers.get(name) : ownHeader(x.headers, name));
  const tags = textsOf(ownHeader(x.headers, "CamelAwsS3ObjectTags"));
  return {
    ...storageOf(x, options),
    ContentType: textOf(
      ownHeader(x.headers, "CamelAwsS3ContentType") ??
        ownHeader(x.headers, "Content-Type") ??
        header("CamelAwsS3ContentType"),
    ),
    ContentEncoding: textOf(header("CamelAwsS3ContentEncoding")),
    ContentDisposition: textOf(header("CamelAwsS3ContentDisposition")),
    CacheControl: textOf(header("CamelAwsS3ContentControl")),
    Metadata: textsOf(header("CamelAwsS3Metadata")),
    Tagging: tags && new URLSearchParams(tags).toString().replaceAll("+", "%20"),
  };
}
