import { choice, duration, flag, integer, list, size, text, type Values } from "caravanserai";
import { RETRY_OPTIONS } from "caravanserai/camel-core";
import { SCHEDULER_OPTIONS } from "caravanserai/camel-timer";
import { unmappableOption } from "caravanserai/charsets";

const LOCKS = [
  "changed",
  "none",
  "markerFile",
  "rename",
  "fileLock",
  "idempotent",
  "idempotent-changed",
  "idempotent-rename",
] as const;

const both = {
  fileName: text({
    doc: "Reading: the only file to take. Writing: the name to write, in Simple; by default the header `CamelFileName`.",
  }),
  charset: text({ doc: "The files' charset, such as `windows-1252`. UTF-8 by default." }),
  doneFileName: text({
    doc: "An empty file that says that another is complete, such as `${file:name}.done`: awaited on reading, made on writing.",
  }),
  autoCreate: flag({ default: true, doc: "Makes folders that are missing." }),
  flatten: flag({ doc: "Drops the folders from a file's name." }),
  jailStartingDirectory: flag({ default: true, doc: "Refuses names and links that lead out of the folder." }),
};

const scanning = {
  ...SCHEDULER_OPTIONS,
  startingDirectoryMustExist: flag({
    aliases: ["directoryMustExist"],
    doc: "A missing folder is an outage, and is not made.",
  }),
};

const choosing = {
  recursive: flag({ doc: "Looks in folders below, too." }),
  minDepth: integer({
    default: 0,
    min: 0,
    doc: "With `recursive`, the least depth of a file; 1 is the folder itself.",
  }),
  maxDepth: integer({ min: 1, doc: "With `recursive`, the greatest depth of a file." }),
  include: text({
    doc: "A regular expression that a file's whole name must match, in any letter case unless it starts with `(?-i)`.",
  }),
  exclude: text({ doc: "A regular expression for names to leave." }),
  includeExt: list({ doc: "The extensions to take, such as `csv,txt`." }),
  excludeExt: list({ doc: "The extensions to leave." }),
  antInclude: list({ doc: "Globs for the paths to take, such as `**/*.csv`." }),
  antExclude: list({ doc: "Globs for the paths to leave." }),
  antFilterCaseSensitive: flag({ doc: "Globs respect letter case." }),
  includeHiddenFiles: flag({ doc: "Takes files whose name starts with a dot." }),
  filter: text({ doc: "A bean with `accept(file)`, or a function, that picks files and folders." }),
  filterFile: text({ doc: "A Simple predicate that picks files, such as `${file:size} > 0`." }),
  filterDirectory: text({ doc: "A Simple predicate that picks folders." }),
  sortBy: text({
    default: "file:name",
    doc: "The order of a scan's files: keys joined by `;`, such as `reverse:file:modified;ignoreCase:file:name`.",
  }),
  sorter: text({ doc: "A bean with `compare(a, b)`, or a function, that orders files." }),
  shuffle: flag({ doc: "Takes a scan's files in random order." }),
  maxMessagesPerPoll: integer({ default: 0, doc: "The most files that one scan takes; 0 for all." }),
  idempotent: flag({ doc: "Takes no file whose key has been seen. It is on with `noop`." }),
  idempotentKey: text({
    doc: "The key, in Simple, such as `${file:name}-${file:modified}`. By default the file's path.",
  }),
  idempotentRepository: text({ doc: "A bean that keeps the keys. By default the journal does." }),
};

const claiming = {
  readLock: choice(LOCKS, {
    default: "changed",
    doc: "`none` takes files at once. Every other value waits until a file stops changing, and claims it.",
  }),
  readLockCheckInterval: duration({ default: "1s", doc: "How long a file must be seen unchanged." }),
  readLockMinAge: duration({ default: 0, doc: "The least age of a file's modification time, on top of that." }),
  readLockMinLength: size({ default: 0, doc: "Leaves smaller files." }),
  readLockMarkerFile: flag({
    default: true,
    doc: "Claims a file with `NAME.camelLock`, so that other processes leave it. Never with `noop`.",
  }),
  readLockOrphanAge: duration({
    default: "1m",
    doc: "How long a claim from another machine must go unrenewed to be broken.",
  }),
  readLockDeleteOrphanLockFiles: flag({ default: true, doc: "Breaks the claims of processes that have died." }),
};

const settling = {
  noop: flag({ doc: "Leaves files where they are, and takes each once." }),
  delete: flag({ doc: "Deletes a finished file." }),
  move: text({ doc: "Where a finished file goes: a folder, or a name in Simple. `.camel` by default." }),
  preMove: text({ doc: "Where a file stays while it is worked on." }),
  moveFailed: text({
    doc: "Where a file goes at its first failure. Without it, the file is tried again and then parked.",
  }),
  ...RETRY_OPTIONS,
};

const writing = {
  fileExist: choice(["Override", "Append", "Fail", "Ignore", "Move", "TryRename"], {
    default: "Override",
    doc: "What to do when the name is taken. The parts of one split replace each other's file only if `Override` is written.",
  }),
  moveExisting: text({ doc: "With `fileExist=Move`, where the old file goes: a folder, or a name in Simple." }),
  tempPrefix: text({
    doc: "Put before the name while the file is written. By default it has a hidden name until it is whole.",
  }),
  tempFileName: text({ doc: "The name, in Simple, while the file is written." }),
  writeInPlace: flag({
    doc: "Writes under the final name at once, for a server that does not allow renaming. A reader may then see half a file.",
  }),
  appendChars: text({ doc: "With `fileExist=Append`, written after each body, such as `\\n`." }),
  allowNullBody: flag({ doc: "Writes an empty file when there is no body." }),
  charsetUnmappable: unmappableOption,
  chmod: text({
    doc: "The permissions of written files, such as `640`. By default a file that is replaced keeps its own.",
  }),
  chmodDirectory: text({ doc: "The permissions of folders that are made, such as `750`." }),
  keepLastModified: flag({ doc: "Gives the file the time in the header `CamelFileLastModified`." }),
  forceWrites: flag({ default: true, doc: "Flushes to disk before the message's source is settled." }),
};

export const fileOptions = { ...both, ...scanning, ...choosing, ...claiming, ...settling, ...writing };

export type FileOptions = Values<typeof fileOptions>;
