import type { _Object, HeadObjectOutput } from "@aws-sdk/client-s3";
import { Problem } from "caravanserai";
import { fetchingSource, stepState, type Consumer, type Inlet, type ListedMessage } from "caravanserai/camel-core";
import { permanent } from "caravanserai/internal";
import { refusedWith } from "../failures.ts";
import { bucketMaker, ifGone, type Bucket } from "./bucket.ts";
import { describeObject, setContent } from "./headers.ts";
import type { S3Endpoint } from "./options.ts";

const LARGEST_COPY = 5 * 1024 ** 3;
const NOT_IMPLEMENTED = 501;

function isSame(read: HeadObjectOutput, now: HeadObjectOutput | undefined): boolean {
  const stamp = ({ ETag, LastModified, VersionId }: HeadObjectOutput): string =>
    `${ETag} ${LastModified?.getTime()} ${VersionId}`;
  return now !== undefined && stamp(now) === stamp(read);
}

export function consumeBucket({ options, written }: S3Endpoint, bucket: Bucket, inlet: Inlet): Consumer {
  const { prefix = "", delimiter, fileName, destinationBucketPrefix, destinationBucketSuffix } = options;
  const origin = `s3://${bucket.name}/${fileName ?? prefix}`;
  const archive = options.moveAfterRead ? bucket.other(options.destinationBucket ?? bucket.name, false) : undefined;
  /** Format 1: the version of each key that has been read and left. */
  const read = stepState<string>(inlet, `s3-read/1 ${origin}`);
  const makeBucket = bucketMaker(bucket, options.autoCreateBucket);

  function isWanted(key: string, size: number | undefined): boolean {
    const isOwnCopy =
      archive === bucket &&
      key.startsWith(destinationBucketPrefix) &&
      key.endsWith(destinationBucketSuffix) &&
      (destinationBucketSuffix !== "" || destinationBucketPrefix.startsWith(prefix));
    const isFolder = key.endsWith("/") && size === 0;
    return !isOwnCopy && (options.includeFolders || !isFolder) && (fileName ?? key) === key;
  }

  /** An older copy of another content stays, and the new one gets its time added. */
  async function copyTo(target: Bucket, key: string, object: HeadObjectOutput): Promise<void> {
    const stem = destinationBucketPrefix + (options.removePrefixOnMove ? key.slice(prefix.length) : key);
    const older = await target.head(stem + destinationBucketSuffix);
    const time = object.LastModified?.toISOString().replaceAll(/[-:]|\.\d+/g, "");
    const mark =
      older && older.ETag !== object.ETag ? `.${time}-${object.ETag?.replaceAll(/\W/g, "").slice(0, 8)}` : "";
    const request = {
      Bucket: target.name,
      Key: stem + mark + destinationBucketSuffix,
      CopySource: bucket.sourceOf(key),
    };
    await target.call(undefined, (s3) => s3.copyObject({ ...request, CopySourceIfMatch: object.ETag }));
  }

  /** The look comes first since some servers pass over the condition, which alone is free of a race. */
  async function removeIfUnchanged(Key: string, object: HeadObjectOutput): Promise<void> {
    const remove = (IfMatch?: string): Promise<unknown> =>
      bucket.call(undefined, (s3) => s3.deleteObject({ Bucket: bucket.name, Key, IfMatch }));
    if (!isSame(object, await bucket.head(Key))) return;
    await remove(object.ETag).catch((failure: unknown) =>
      refusedWith(failure) === NOT_IMPLEMENTED ? remove() : ifGone(failure),
    );
  }

  async function putAway(key: string, version: string, object: HeadObjectOutput): Promise<void> {
    if (archive) {
      // What has taken its place has not been read.
      if (!isSame(object, await bucket.head(key))) return;
      await copyTo(archive, key, object);
    }
    if (options.deleteAfterRead) return removeIfUnchanged(key, object);
    read.map.set(key, version);
    await read.flushed();
  }

  function listed({ ETag, Size = 0 }: _Object, key: string, version: string): ListedMessage {
    const request = { Bucket: bucket.name, Key: key, IfMatch: ETag };
    let object: (HeadObjectOutput & { readonly Body?: unknown }) | undefined;
    return {
      key: `${key}\n${version}`,
      name: key,
      location: `s3://${bucket.name}/${key}`,
      async fill(x, { signal, keep }) {
        if (archive && Size > LARGEST_COPY) {
          const message = "moveAfterRead cannot copy an object of more than 5 GB.";
          throw permanent(new Problem("AWS_REFUSED", { message, hint: "Use deleteAfterRead=false without it." }));
        }
        object = await bucket
          .call(signal, (s3, how) => (options.ignoreBody ? s3.headObject(request, how) : s3.getObject(request, how)))
          .catch(ifGone);
        if (!object) return false;
        describeObject(x, bucket.name, key, object);
        x.headers.set("CamelFileName", key);
        if (object.Body) setContent(x, await keep(bucket.content(object.Body, signal)), object);
        return true;
      },
      acknowledge: () => putAway(key, version, object!),
    };
  }

  async function* list(signal: AbortSignal): AsyncIterable<ListedMessage> {
    await makeBucket(signal);
    const gone = new Set(read.map.keys());
    for await (const object of bucket.objects({ prefix: fileName ?? options.prefix, delimiter }, signal)) {
      const key = object.Key!;
      const version = `${object.ETag} ${object.LastModified?.getTime()}`;
      gone.delete(key);
      if (isWanted(key, object.Size) && read.map.get(key) !== version) yield listed(object, key, version);
    }
    for (const key of gone) read.map.delete(key);
  }

  return fetchingSource(inlet, { kind: "object", origin, options, written, list });
}
