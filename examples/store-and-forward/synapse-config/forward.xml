<definitions xmlns="http://ws.apache.org/ns/synapse">
  <messageProcessor name="forwarder" messageStore="pending-orders" targetEndpoint="warehouse"
                    class="org.apache.synapse.message.processors.forward.ScheduledMessageForwardingProcessor"/>

  <endpoint name="warehouse">
    <address uri="http://localhost:9000/orders"/>
  </endpoint>
</definitions>
