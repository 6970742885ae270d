<definitions xmlns="http://ws.apache.org/ns/synapse">
  <proxy name="Orders" transports="http">
    <target>
      <inSequence>
        <store messageStore="pending-orders"/>
      </inSequence>
    </target>
  </proxy>

  <messageStore name="pending-orders"/>
</definitions>
