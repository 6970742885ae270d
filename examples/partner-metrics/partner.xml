<!-- Stands in for the partners: sends the sample reports, and logs what comes of them. -->
<routes xmlns="http://camel.apache.org/schema/spring">
  <route id="send-samples">
    <from uri="file:samples?noop=true"/>
    <convertBodyTo type="String"/>
    <to uri="activemq:queue:partnerRequestQueue"/>
  </route>

  <route id="read-replies">
    <from uri="activemq:queue:partnerReplyQueue"/>
    <log message="Reply: ${body}"/>
  </route>

  <route id="read-dead-letters">
    <from uri="activemq:queue:ActiveMQ.DLQ"/>
    <log message="Dead letter ${header.CamelFileName}: ${header.dlqDeliveryFailureCause}"/>
  </route>
</routes>
