<beans xmlns="http://www.springframework.org/schema/beans">
  <bean id="books" class="com.example.BookService"/>

  <camelContext id="books" xmlns="http://camel.apache.org/schema/spring">
    <route id="find-book">
      <from uri="jetty:http://localhost:{{env:PORT:8888}}/books?httpMethodRestrict=GET"/>
      <log message="Asked for book ${header.bookId}"/>
      <process ref="books"/>
    </route>
  </camelContext>
</beans>
