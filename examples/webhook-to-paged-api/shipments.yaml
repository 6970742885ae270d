- route:
    id: webhook
    from:
      uri: jetty:http://127.0.0.1:{{port}}/hooks/partner
      parameters:
        httpMethodRestrict: POST
        webhook: github
        webhookSecret: "{{webhookSecret}}"
      steps:
        - setBody:
            jsonpath: $.customer
        - removeHeaders: "*"
        # The hand-over is on disk before the partner is answered, and waits there while the API is down.
        - to:
            uri: seda:changed
            pattern: InOnly
        - setHeader:
            name: CamelHttpResponseCode
            constant: "202"

- route:
    id: shipments
    from:
      uri: seda:changed
      steps:
        - setProperty:
            name: customer
            simple: ${body}
        - circuitBreaker:
            resilience4jConfiguration:
              slidingWindowSize: 5
              waitDurationInOpenState: 30s
            steps:
              - toD:
                  uri: paged:{{partner}}/shipments?customer=${body}
                  parameters:
                    paging: cursor
                    pagingItems: $.shipments
                    pagingNext: $.next
                    rateLimit: partner
                    oauth2TokenEndpoint: "{{partner}}/token"
                    oauth2ClientId: shop
                    oauth2ClientSecret: "{{clientSecret}}"
              - split:
                  simple: ${body}
                  streaming: true
                  steps:
                    - log: Shipment ${body[id]} of ${exchangeProperty.customer} is ${body[state]}
        - log: All shipments of ${exchangeProperty.customer} are read
