<?xml version="1.0" encoding="UTF-8"?>
<!-- Real Flyway, which shares a history table with us in the tests. Maven only fetches it: nothing here is shipped. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>caravanserai</groupId>
  <artifactId>flyway-peer</artifactId>
  <version>0</version>
  <dependencies>
    <dependency><groupId>org.flywaydb</groupId><artifactId>flyway-database-postgresql</artifactId><version>13.13.0</version></dependency>
    <dependency><groupId>org.postgresql</groupId><artifactId>postgresql</artifactId><version>42.7.15</version></dependency>
  </dependencies>
</project>
