<features name="partner-metrics">
  <feature name="partner-metrics" version="1.0.0" description="Stores partners' reports and answers them">
    <feature>camel-jms</feature>
    <feature>camel-sql</feature>
    <configfile finalname="etc/datasource-partners.cfg">datasource-partners.cfg</configfile>
    <bundle>partner-metrics</bundle>
  </feature>
</features>
