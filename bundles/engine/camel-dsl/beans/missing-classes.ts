// What is said of a class that nothing stands for. A library's class is our lack, and any other is the project's own.
import { Unmet, type Place } from "caravanserai";
import { simpleName } from "caravanserai/camel-core";

const CAMEL = "builder component converter dataformat impl language management model processor spi spring support util";
const APACHE =
  "activemq aries axiom axis2 commons cxf derby geronimo http ibatis kafka karaf mina qpid shiro synapse tomcat velocity ws wss4j";
const OTHERS = `java javax jakarta oracle sun ca.uhn freemarker groovy io.micrometer io.netty io.swagger net.sf.ehcache net.sf.saxon
  com.amazonaws com.atomikos com.codahale com.fasterxml com.google.common com.google.gson com.hazelcast com.ibm.db2 com.ibm.mq
  com.mchange com.microsoft.sqlserver com.mongodb com.mysql com.rabbitmq com.sun com.thoughtworks.xstream com.tibco com.zaxxer
  org.activiti org.bouncycastle org.codehaus.jackson org.dozer org.drools org.eclipse.jetty org.h2 org.hibernate org.hsqldb
  org.infinispan org.jasypt org.kie org.mybatis org.osgi org.postgresql org.quartz org.restlet org.slf4j org.springframework
  software.amazon io.fabric8 io.hawt org.fusesource.camel.component org.fusesource.fabric org.fusesource.mq org.jboss.fuse.mq
  org.jboss.netty org.wso2.carbon org.wso2.micro org.wso2.integration.connector com.moesif com.solacesystems`;
const LIBRARY_PACKAGES = [
  ...CAMEL.split(" ").map((name) => `org.apache.camel.${name}`),
  ...APACHE.split(" ").map((name) => `org.apache.${name}`),
  ...OTHERS.split(/\s+/),
];
/** Projects that began as a library's example keep its package. */
const EXAMPLE = /\.(examples?|samples?|demos?|tutorials?|quickstarts?|archetypes?|custom)\./;

const OWN_METHODS_ONLY =
  "Only a method of your own class, or of your own bean by its ref, can be called. In place of a system property, set a placeholder in etc/BUNDLE.cfg or the endpoint's own option.";
const REMEDIES = new Map([
  ["MethodInvokingFactoryBean", OWN_METHODS_ONLY],
  ["MethodInvokingBean", OWN_METHODS_ONLY],
  [
    "AMQComponent",
    "Use org.apache.activemq.camel.component.ActiveMQComponent, with the broker's address as brokerURL.",
  ],
  ["JacksonDataFormat", "Set the format's own options, such as include and namingStrategy, in place of other beans."],
]);

export function isOfLibrary(className: string): boolean {
  return LIBRARY_PACKAGES.some((name) => className.startsWith(`${name}.`)) && !EXAMPLE.test(className);
}

/** Either way the bundle waits, since a service may yet stand for the class. */
export function missingClass(className: string, at: Place | undefined): Unmet {
  const name = simpleName(className);
  const supply = `"${name}" from ${className.replaceAll(".", "/")}.ts or ${name}.ts in the same bundle folder, or register a service named ${className}.`;
  if (!isOfLibrary(className))
    return new Unmet("CLASS_MISSING", {
      at,
      message: `The class ${className} has no TypeScript counterpart.`,
      hint: `Export ${supply}`,
    });
  return new Unmet("CLASS_UNSUPPORTED", {
    at,
    message: `The class ${className} is a Java library's, and nothing here stands for it as it is written.`,
    hint: REMEDIES.get(name) ?? `Do without it, or supply your own: export ${supply}`,
  });
}
