name: shop
system_file: shop.md
output: {schema: {type: object, properties: {reply: {type: string}}, required: [reply]}}
models:
  main:
    provider: openai-chat
    url: http://127.0.0.1:8080/v1
    model: small
    dialect: mistral
    max_context: 400000
    pdf: false
    price: {input: 1, output: 2, cache_write: 1.25, long_prompt: {above_tokens: 200000, input: 2, output: 3}}
embeddings:
  url: http://127.0.0.1:8081/v1
  model: e5-small-v2
  api_key: ${KEY}
  price: {input: 0.02, output: 0}
  prefixes: {query: "query: ", passage: "passage: "}
  timeout: 2s
  idle_timeout: 1m
  options: {dimensions: 384}
  headers: {X-Team: "${KEY}"}
transcription:
  url: http://127.0.0.1:8082/v1
  model: whisper
  api_key: ${KEY}
  language: en
  price: {per_minute: 0.006}
  timeout: 1m
  retries: 1
  options: {prompt: Lighthouses.}
  headers: {X-Team: "${KEY}"}
tracing: {url: "http://127.0.0.1:4318", headers: {X-Key: "${KEY}"}, service: shop, sample: 0.5, content: false}
users:
  olga: {operator: true, ids: ["discord:123456789012345678", "slack:U012AB3CD"]}
visitors:
  origins: ["https://shop.example"]
  tools: [order, handoff]
  secret: signs-the-identities-of-visitors-0123
  site_secret: only-the-shop-and-its-bot-know-this-0123
  anonymous: true
  budget: [{tokens: 200000, per: day, for: each}, {money: 20, per: month, for: all}]
  messages_per_minute: 5
  messages_per_day: 500
  max_message_bytes: 2000
plugins:
  - memory: {recall: true, max_recall_bytes: 2000, learn: main, learn_every: 4}
  - knowledge: {path: ../pages, max_bytes: 2000, search: false}
  - handoff: {tool: true, notice_interval: 5m, say_waiting: One moment., say_taken: Here we are., say_ended: Goodbye.}
tools:
  - command: {name: chart, description: Draws the sales., run: [cat], file: sales.png}
  - http:
      name: order
      description: Changes an order.
      method: PATCH
      url: "https://shop.example/orders/{id}"
      headers: {Authorization: "Bearer ${KEY}", X-Customer: "{confab.user}"}
      body: {note: "{note}"}
      parameters: {type: object, properties: {id: {type: string}, note: {type: string}}, required: [id]}
      timeout: 5s
      max_response_bytes: 10000
      idempotent: true
      approve: ask
  - mcp: {name: files, run: [cat], shared: true}
  - mcp:
      name: tickets
      url: https://tickets.example/mcp
      max_people: 8
      oauth:
        share: olga
        scopes: [read]
        issuer: https://login.example
        client_id: confab
        client_secret: ${KEY}
        redirect_url: http://127.0.0.1:8765/callback
  - mcp: {name: wiki, url: "https://wiki.example/mcp", oauth: {client_metadata_url: "https://shop.example/client.json"}}
channels:
  - telegram: {token: "${KEY}", allow: [111], stream: false, remove_webhook: true}
  - matrix: {token: "${KEY}", url: "http://127.0.0.1:8008", stream: true}
  - discord: {token: "${KEY}", url: "http://127.0.0.1:8092", allow: ["123456789012345678"], stream: true}
  - slack: {token: "xoxb-${KEY}", app_token: "xapp-${KEY}", url: "http://127.0.0.1:8093", allow: [U012AB3CD], stream: true}
