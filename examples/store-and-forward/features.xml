<features name="store-and-forward">
  <feature name="store-and-forward" install="auto">
    <feature>synapse</feature>
  </feature>
</features>
