<broker xmlns="http://activemq.apache.org/schema/core">
  <destinationInterceptors>
    <virtualDestinationInterceptor>
      <virtualDestinations>
        <!-- Each queue Desk.NAME.prices gets a copy of what its consumers' selectors match, and nothing else. -->
        <virtualTopic name="prices" prefix="Desk.*." selectorAware="true"/>
      </virtualDestinations>
    </virtualDestinationInterceptor>
  </destinationInterceptors>
</broker>
