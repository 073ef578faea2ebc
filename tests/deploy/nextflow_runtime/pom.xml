<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars of two versions of Nextflow, for the deployment tests. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>taxobayes</groupId>
  <artifactId>nextflow-runtime</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>nextflow</id>
      <dependencies>
        <dependency>
          <groupId>io.nextflow</groupId>
          <artifactId>nextflow</artifactId>
          <version>24.10.0</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <!-- The newest that Maven Central has, for the strict syntax. It lacks this version's parser,
           for which 25.04.0's stands in, and lib-trace, which only Seqera's services need. -->
      <id>nextflow-strict</id>
      <dependencies>
        <dependency>
          <groupId>io.nextflow</groupId>
          <artifactId>nextflow</artifactId>
          <version>25.04.4</version>
          <exclusions>
            <exclusion>
              <groupId>io.seqera</groupId>
              <artifactId>lib-trace</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>io.nextflow</groupId>
          <artifactId>nf-lang</artifactId>
          <version>25.04.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
