<routes xmlns="http://camel.apache.org/schema/spring">
  <route id="audit">
    <from uri="activemq:queue:Desk.audit.prices"/>
    <log message="Audit sees ${body}"/>
  </route>

  <route id="lisbon">
    <from uri="activemq:queue:Desk.lisbon.prices?selector=market = 'lisbon'"/>
    <log message="Lisbon sees ${body}"/>
  </route>

  <!-- Stands in for whoever publishes prices. -->
  <route id="publish">
    <from uri="timer:publish?repeatCount=1"/>
    <setBody><constant>lisbon,tangier</constant></setBody>
    <split>
      <tokenize token=","/>
      <setHeader name="market"><simple>${body}</simple></setHeader>
      <setBody><simple>a new price in ${header.market}</simple></setBody>
      <to uri="activemq:topic:prices"/>
    </split>
  </route>
</routes>
