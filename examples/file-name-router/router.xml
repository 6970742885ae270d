<!-- No step asks for the body, so no file is opened, however large it is. -->
<route id="announce-files" xmlns="http://camel.apache.org/schema/spring">
  <from uri="file:inbox?noop=true"/>
  <setBody><simple>${file:name} is ready: ${file:size} bytes\n</simple></setBody>
  <choice>
    <when>
      <simple>${file:name} regex '(?i)uk-.*'</simple>
      <setHeader name="desk"><constant>uk</constant></setHeader>
    </when>
    <when>
      <simple>${file:name} regex '(?i).*\.csv'</simple>
      <setHeader name="desk"><constant>accounts</constant></setHeader>
    </when>
    <otherwise>
      <setHeader name="desk"><constant>others</constant></setHeader>
    </otherwise>
  </choice>
  <to uri="file:data/notices?fileName=${header.desk}/${file:name}.txt"/>
  <log message="Told ${header.desk} of ${file:name}"/>
</route>
