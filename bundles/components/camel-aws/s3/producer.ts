import { Problem } from "caravanserai";
import { ownHeader, type Processor, type Site } from "caravanserai/camel-core";
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody, keepStream } from "caravanserai/values";
import { refusedWith } from "../failures.ts";
import { bucketMaker, type Bucket } from "./bucket.ts";
import { attributesOf, describeObject, ownText, setContent, setFromS3, storageOf, textOf } from "./headers.ts";
import { OPERATIONS, type S3Endpoint, type S3Options } from "./options.ts";
import { uploadContent } from "./upload.ts";

const KEY_TAKEN = 412;

interface Call {
  readonly x: Exchange;
  readonly bucket: Bucket;
  readonly options: S3Options;
  key(): string;
}

function refuse(message: string, hint?: string): never {
  throw permanent(new Problem("AWS_REFUSED", { message, hint }));
}

function needed(x: Exchange, name: string): string {
  return ownText(x, name) ?? refuse(`This operation needs the header ${name}.`);
}

async function getObject({ x, bucket, key }: Call, Range?: string): Promise<void> {
  const request = { Bucket: bucket.name, Key: key(), VersionId: ownText(x, "CamelAwsS3VersionId"), Range };
  const object = await bucket.call(x.signal, (s3, how) => s3.getObject(request, how));
  setContent(x, await keepStream(bucket.content(object.Body, x.signal), x), object);
  describeObject(x, bucket.name, request.Key, object);
}

async function upload({ x, bucket, options, key }: Call): Promise<void> {
  const Key = key();
  if (x.body === null || x.body === undefined) refuse(`${Key} is not uploaded: the message has no body.`);
  const { partSize, conditionalWritesEnabled: onlyIfNew } = options;
  const settings = { key: Key, attributes: attributesOf(x, options), partSize, onlyIfNew, signal: x.signal };
  const content = isLazyBody(x.body) ? x.body : x.bytes();
  const refuseTaken = (): never => refuse(`s3://${bucket.name}/${Key} exists already.`);
  // Some servers pass over the condition when an upload has parts.
  if (onlyIfNew && (await bucket.head(Key, x.signal).catch(() => undefined))) refuseTaken();
  const { ETag, VersionId } = await uploadContent(bucket, content, settings).catch((failure: unknown) =>
    refusedWith(failure) === KEY_TAKEN ? refuseTaken() : Promise.reject(failure),
  );
  setFromS3(x, {
    CamelAwsS3ProducedKey: Key,
    CamelAwsS3ProducedBucketName: bucket.name,
    CamelAwsS3ETag: ETag,
    CamelAwsS3VersionId: VersionId,
  });
}

const OPERATE: Readonly<Record<(typeof OPERATIONS)[number], (call: Call) => Promise<void>>> = {
  getObject: (call) => getObject(call),
  getObjectRange: (call) =>
    getObject(call, `bytes=${needed(call.x, "CamelAwsS3RangeStart")}-${needed(call.x, "CamelAwsS3RangeEnd")}`),
  async headObject({ x, bucket, key }) {
    const request = { Bucket: bucket.name, Key: key(), VersionId: ownText(x, "CamelAwsS3VersionId") };
    describeObject(x, bucket.name, request.Key, await bucket.call(x.signal, (s3, how) => s3.headObject(request, how)));
  },
  async listObjects({ x, bucket, options }) {
    const prefix = ownText(x, "CamelAwsS3Prefix") ?? options.prefix;
    const delimiter = ownText(x, "CamelAwsS3Delimiter") ?? options.delimiter;
    const objects = [];
    for await (const { Key, Size, ETag, LastModified } of bucket.objects({ prefix, delimiter }, x.signal))
      objects.push({ key: Key, size: Size, eTag: ETag, lastModified: LastModified });
    x.body = objects;
  },
  async copyObject({ x, bucket, options, key }) {
    const target = bucket.other(ownText(x, "CamelAwsS3BucketDestinationName") ?? bucket.name, true);
    const request = {
      Bucket: target.name,
      Key: needed(x, "CamelAwsS3DestinationKey"),
      CopySource: bucket.sourceOf(key()),
    };
    const copy = await target.call(x.signal, (s3, how) => s3.copyObject({ ...request, ...storageOf(x, options) }, how));
    setFromS3(x, { CamelAwsS3VersionId: copy.VersionId });
  },
  async deleteObject({ x, bucket, key }) {
    const request = { Bucket: bucket.name, Key: key(), VersionId: ownText(x, "CamelAwsS3VersionId") };
    await bucket.call(x.signal, (s3, how) => s3.deleteObject(request, how));
  },
};

/** A key that the route has set comes first. That of an object which the message came from is only a last resort. */
export function keyMaker({ options, dynamic }: S3Endpoint, site: Site): (x: Exchange) => string {
  const { keyName } = options;
  // What a message has put into an endpoint is never run as Simple.
  const fromOption = keyName === undefined || dynamic ? () => keyName : site.simple(keyName);
  return (x) => {
    const chosen = ownHeader(x.headers, "CamelAwsS3Key") ?? fromOption(x);
    const key = textOf(chosen ?? x.headers.get("CamelFileName") ?? x.headers.get("CamelAwsS3Key"));
    if (!key) refuse("The message names no key.", 'Set the option "keyName", or the header CamelAwsS3Key.');
    // HTTP would take them for steps in the path, which could lead to another prefix or bucket.
    if (key.split("/").some((step) => step === "." || step === "..")) refuse(`The key "${key}" holds "." or "..".`);
    return key;
  };
}

export function produceToBucket(endpoint: S3Endpoint, usual: Bucket, site: Site): Processor {
  const { options } = endpoint;
  const keyOf = keyMaker(endpoint, site);
  const makeBucket = bucketMaker(usual, options.autoCreateBucket);
  return async (x) => {
    const written = ownText(x, "CamelAwsS3Operation") ?? options.operation;
    const operation = OPERATIONS.find((name) => name === written);
    if (written !== undefined && !operation)
      refuse(`There is no operation "${written}".`, `Use ${OPERATIONS.join(", ")}.`);
    const bucket = usual.other(
      ownText(x, "CamelAwsS3OverrideBucketName") ?? ownText(x, "CamelAwsS3BucketName") ?? usual.name,
      true,
    );
    await makeBucket(x.signal);
    await (operation ? OPERATE[operation] : upload)({ x, bucket, options, key: () => keyOf(x) });
  };
}
