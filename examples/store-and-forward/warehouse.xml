<route xmlns="http://camel.apache.org/schema/spring" id="warehouse">
  <from uri="jetty:http://localhost:9000/orders"/>
  <log message="The warehouse has ${body}"/>
</route>
