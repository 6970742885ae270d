<definitions xmlns="http://ws.apache.org/ns/synapse">
  <proxy name="Orders" transports="http">
    <target>
      <inSequence>
        <property name="OUT_ONLY" value="true"/>
        <property name="FORCE_SC_ACCEPTED" value="true" scope="axis2"/>
      </inSequence>
      <endpoint>
        <address uri="jms:/incoming"/>
      </endpoint>
    </target>
  </proxy>

  <!-- Stands in for whoever reads the queue. -->
  <proxy name="Warehouse" transports="jms">
    <target>
      <inSequence>
        <log level="custom">
          <property name="picking" expression="$body/order/@id"/>
        </log>
      </inSequence>
    </target>
    <parameter name="transport.jms.Destination">incoming</parameter>
  </proxy>
</definitions>
