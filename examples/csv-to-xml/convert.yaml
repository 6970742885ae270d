- route:
    id: csv-to-xml
    from:
      uri: file:inbox
      parameters: { antInclude: "*.csv", antFilterCaseSensitive: false, noop: true }
      steps:
        # Rows are read as the XML is written, so a file of any size fits.
        - unmarshal:
            csv: { useMaps: true, lazyLoad: true, rejectUri: "direct:bad-row" }
        - marshal:
            jacksonXml: { rootName: articles, itemName: article, prettyPrint: true }
        - to: "file:data/outbox?fileName=${file:name.noext.single}.xml"
        - log: "Wrote ${header.CamelFileNameProduced}"

- route:
    id: bad-row
    from:
      uri: direct:bad-row
      steps:
        - log:
            loggingLevel: WARN
            message: "Left out line ${header.CamelCsvLine} of ${header.CamelCsvFile}: ${header.CamelCsvReason}"
