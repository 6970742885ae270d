<?xml version="1.0" encoding="UTF-8"?>
<!-- The embedded broker, in ActiveMQ's XML. A saved edit applies at once, or is refused: bundle:diag says why. -->
<broker xmlns="http://activemq.apache.org/schema/core" brokerName="localhost">

  <!-- At a limit a send waits this many milliseconds for room, and is then refused. -->
  <systemUsage>
    <systemUsage sendFailIfNoSpaceAfterTimeout="30000">
      <memoryUsage><memoryUsage limit="256 mb"/></memoryUsage>
      <storeUsage><storeUsage limit="100 gb"/></storeUsage>
      <tempUsage><tempUsage limit="1 gb"/></tempUsage>
    </systemUsage>
  </systemUsage>

  <!-- Each opens once its feature is installed: broker-openwire, broker-stomp, broker-mqtt, broker-amqp, broker-sqs.
       An address other than loopback needs an account first (jaas:user-add). -->
  <transportConnectors>
    <transportConnector name="openwire" uri="tcp://127.0.0.1:61616"/>
    <transportConnector name="stomp" uri="stomp://127.0.0.1:61613"/>
    <transportConnector name="mqtt" uri="mqtt://127.0.0.1:1883"/>
    <transportConnector name="amqp" uri="amqp://127.0.0.1:5672"/>
    <transportConnector name="sqs" uri="sqs://127.0.0.1:9324"/>
  </transportConnectors>

</broker>
