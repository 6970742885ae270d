import { BYTE_TABLES } from "./bytes.ts";
import { CAMEL_TABLES } from "./camel.ts";
import { COLLECTION_TABLES } from "./collections.ts";
import { DATE_TABLES } from "./dates.ts";
import { FORMAT_TABLES } from "./format.ts";
import { JSON_TABLES } from "./json.ts";
import { MAP_TABLES } from "./maps.ts";
import { NUMBER_TABLES } from "./numbers.ts";
import { OBJECT_TABLES } from "./objects.ts";
import { PATTERN_TABLES } from "./patterns.ts";
import { STRING_TABLES } from "./strings.ts";
import { TIME_TABLES } from "./time.ts";
import { XML_TABLES } from "./xml.ts";

/** Bytes come before strings, since they would also fit a parameter that takes text. */
export const LIBRARY = [
  ...BYTE_TABLES,
  ...PATTERN_TABLES,
  ...STRING_TABLES,
  ...FORMAT_TABLES,
  ...NUMBER_TABLES,
  ...COLLECTION_TABLES,
  ...MAP_TABLES,
  ...DATE_TABLES,
  ...TIME_TABLES,
  ...JSON_TABLES,
  ...XML_TABLES,
  ...OBJECT_TABLES,
  ...CAMEL_TABLES,
];
