import { choice, flag, integer, size, text, type Values } from "caravanserai";
import {
  noEffect,
  POLL_OPTIONS,
  POLLING_OMITTED,
  refused,
  RETRY_OPTIONS,
  type Endpoint,
  type Omitted,
} from "caravanserai/camel-core";
import { ACCOUNT_OMITTED, accountOptions } from "../account.ts";

export const OPERATIONS = [
  "getObject",
  "getObjectRange",
  "headObject",
  "listObjects",
  "copyObject",
  "deleteObject",
] as const;

export const s3Options = {
  ...accountOptions,
  forcePathStyle: flag({ doc: "Puts the bucket in the path, not in the host's name, as most other servers need." }),
  autoCreateBucket: flag({ doc: "Makes the bucket if it is missing." }),
  prefix: text({ doc: "Reading and listing: only the keys that start with this." }),
  delimiter: text({ doc: "Reading and listing: leaves the keys that hold this after the prefix, such as `/`." }),

  ...POLL_OPTIONS,
  ...RETRY_OPTIONS,
  maxMessagesPerPoll: integer({ default: 0, doc: "The most objects that one poll takes; 0 for all." }),
  fileName: text({ doc: "The only key to take." }),
  includeFolders: flag({ doc: "Takes the empty objects that stand for folders, too." }),
  ignoreBody: flag({ doc: "Fetches no content, so a message has only the headers." }),
  deleteAfterRead: flag({ default: true, doc: "Deletes a finished object. Without it, each version is read once." }),
  moveAfterRead: flag({ doc: "Copies a finished object to `destinationBucket` first." }),
  destinationBucket: text({ doc: "Where it is copied to. By default the same bucket." }),
  destinationBucketPrefix: text({ default: "", doc: "Put before the copy's key." }),
  destinationBucketSuffix: text({ default: "", doc: "Put after it." }),
  removePrefixOnMove: flag({ doc: "Drops `prefix` from the copy's key." }),

  operation: choice(OPERATIONS, { doc: "What to do instead of uploading the body." }),
  keyName: text({ doc: "The key, in Simple, unless the route sets `CamelAwsS3Key`. By default the file's name." }),
  partSize: size({ default: "8MB", doc: "A larger body is uploaded in parts of this size, 5 MB at least." }),
  conditionalWritesEnabled: flag({ doc: "Fails an upload whose key is taken." }),
  storageClass: text({ doc: "Such as `STANDARD_IA`." }),
  useSSES3: flag({ doc: "Has the server encrypt the object with its own key." }),
  useAwsKMS: flag({ doc: "Has it encrypted with a key in KMS." }),
  awsKMSKeyId: text({ doc: "That key. By default the account's." }),
};

export type S3Options = Values<typeof s3Options>;
export type S3Endpoint = Endpoint<typeof s3Options>;

export const S3_OMITTED: readonly Omitted[] = [
  ...ACCOUNT_OMITTED,
  ...POLLING_OMITTED,
  noEffect(
    "A large object is streamed to a temporary file, which lasts as long as its message.",
    "includeBody autocloseBody",
  ),
  noEffect("A body that is larger than partSize is always uploaded in parts.", "multiPartUpload"),
  noEffect("A source takes one object at a time.", "maxConnections inProgressRepository"),
  refused("An object appears whole, so it needs no second one to say so.", "doneFileName"),
  refused("Set delete=true on the file: source.", "deleteAfterWrite"),
  refused(
    "Collect the messages with aggregate, which stores them, and upload each group.",
    `streamingUploadMode streamingUploadTimeout batchMessageNumber batchSize bufferSize namingStrategy restartingPolicy
    timestampGroupingEnabled timestampHeaderName timestampWindowSizeMillis`,
  ),
  refused("Use useSSES3 or useAwsKMS.", "useCustomerKey customerAlgorithm customerKeyId customerKeyMD5"),
  refused("Call AWS's client from a bean.", "pojoRequest policy"),
];

export const S3_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect(
    "It belongs to an operation that is not offered.",
    `CamelAwsS3BucketExists CamelAwsS3DowloadLinkExpirationTime CamelAwsS3DownloadLinkBrowserCompatible
    CamelAwsS3DownloadLinkHttpRequestHeaders CamelAwsS3DownloadLinkSignedPayload CamelAwsS3KeysToDelete
    CamelAwsS3RestoreDays CamelAwsS3RestoreTier CamelAwsS3BucketTags CamelAwsS3BucketPolicy CamelAwsS3VersioningStatus
    CamelAwsS3MfaDelete CamelAwsS3UploadLinkExpirationTime CamelAwsS3UploadLinkBrowserCompatible
    CamelAwsS3UploadLinkHttpRequestHeaders CamelAwsS3UploadLinkSignedPayload`,
  ),
  noEffect("Each request is signed with the hash of its content, which the server checks.", "CamelAwsS3ContentMD5"),
  refused("Use CamelAwsS3CannedAcl.", "CamelAwsS3Acl"),
  refused(
    "Use headObject, or conditionalWritesEnabled.",
    `CamelAwsS3IfMatchCondition CamelAwsS3IfNoneMatchCondition CamelAwsS3IfModifiedSinceCondition
    CamelAwsS3IfUnmodifiedSinceCondition`,
  ),
];
