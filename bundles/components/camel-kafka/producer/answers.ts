// What became of each partition's part of a batch.
import type { ProduceResult, produceV9 } from "@platformatic/kafka";
import { partsOf } from "../failures.ts";

export interface Answer {
  /** Kafka's error code, or 0. */
  readonly code: number;
  readonly message?: string | null;
  /** Of the first record. */
  readonly offset: number;
}

export function placeOf(topic: string, partition: number): string {
  return `${topic}-${partition}`;
}

/** By place. A partition whose broker did not answer is missing. */
export function answersOf(result: ProduceResult | undefined, error?: unknown): Map<string, Answer> {
  const answers = new Map<string, Answer>();
  for (const { response } of partsOf(error)) {
    for (const { name, partitionResponses } of (response as Partial<produceV9.ProduceResponse>)?.responses ?? []) {
      for (const { index, errorCode, errorMessage, baseOffset, recordErrors } of partitionResponses) {
        const place = placeOf(name, index);
        // What one try has stored stays stored, whatever a later try was told.
        if (answers.get(place)?.code === 0) continue;
        const message = recordErrors[0]?.batchIndexErrorMessage ?? errorMessage;
        answers.set(place, { code: errorCode, message, offset: Number(baseOffset) });
      }
    }
  }
  for (const { topic, partition, offset } of result?.offsets ?? [])
    answers.set(placeOf(topic, partition), { code: 0, offset: Number(offset) });
  return answers;
}
