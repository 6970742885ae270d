/** The groups whose descriptors list what is built in here, or means nothing without Java. */
const BUILT_IN =
  /^mvn:(?:org\.apache\.(?:karaf\.features|camel\.karaf|activemq|cxf\.karaf|servicemix(?:\.\w+)?)|org\.ops4j\.pax\.(?:jdbc|jms|web|transx)|io\.hawt)\//;
/** What `feature:repo-add NAME VERSION` takes for them. */
const SHORT_NAMES = new Set(
  "activemq camel cxf enterprise hawtio pax-jdbc pax-jms pax-web spring spring-legacy standard".split(" "),
);

/** Whether it names the descriptor of Karaf, Camel, ActiveMQ or CXF, for which the shipped features stand in. */
export function isBuiltInRepository(written: string): boolean {
  return BUILT_IN.test(written.trim());
}

export function isBuiltInShortName(name: string): boolean {
  return SHORT_NAMES.has(name);
}
