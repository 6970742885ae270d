import { Problem } from "caravanserai";
import { permanent, splitList } from "caravanserai/internal";
import { javaRegExp } from "caravanserai/values";

const TOPIC_NAME = /^(?!\.\.?$)[\w.-]{1,249}$/;

export function checkTopic(topic: string): string {
  if (TOPIC_NAME.test(topic)) return topic;
  const problem = new Problem("DESTINATION_INVALID", {
    message: `"${topic.slice(0, 260)}" is not a Kafka topic's name.`,
    hint: "It has up to 249 letters, digits, dots, hyphens and underscores.",
  });
  throw permanent(problem);
}

/** The topics that a consumer's path names, or the pattern that their names match. */
export function subscriptionOf(path: string, isPattern: boolean): readonly string[] | RegExp {
  if (isPattern) return javaRegExp(`^(?:${path})$`);
  const topics = splitList(path);
  return topics.length === 0 ? [checkTopic("")] : [...new Set(topics.map(checkTopic))];
}
