<camelContext id="partner-metrics" xmlns="http://camel.apache.org/schema/spring" errorHandlerRef="deadLetters">
  <errorHandler id="deadLetters" type="DeadLetterChannel" deadLetterUri="activemq:queue:ActiveMQ.DLQ" useOriginalMessage="true"/>

  <route id="store-report">
    <from uri="activemq:queue:partnerRequestQueue?concurrentConsumers={{consumers:4}}"/>
    <to uri="validator:report.xsd"/>
    <setHeader name="partner"><xpath resultType="Integer">/partner/@id</xpath></setHeader>
    <setHeader name="date"><xpath resultType="String">normalize-space(/partner/date)</xpath></setHeader>
    <setHeader name="code"><xpath resultType="Integer">/partner/code</xpath></setHeader>
    <setHeader name="time"><xpath resultType="Long">/partner/time</xpath></setHeader>

    <!-- The message's id, the row and the reply commit together, so a crash neither loses nor repeats a row. -->
    <idempotentConsumer id="once" idempotentRepository="jdbc:partners">
      <header>JMSMessageID</header>
      <to uri="sql:insert into PARTNER_METRIC (partner_id, time_occurred, status_code, perf_time)
               values (:#partner, to_timestamp(:#date, 'YYYYMMDDHH24MI'), :#code, :#time)?dataSource=#partners"/>
      <setBody><simple>&lt;stored partner="${header.partner}"/&gt;</simple></setBody>
      <to uri="activemq:queue:partnerReplyQueue" pattern="InOnly"/>
    </idempotentConsumer>
  </route>
</camelContext>
