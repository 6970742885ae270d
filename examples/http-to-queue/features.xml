<features name="http-to-queue">
  <feature name="http-to-queue" install="auto">
    <feature>synapse</feature>
  </feature>
</features>
