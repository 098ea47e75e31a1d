system: |
  You are a friendly assistant. Prices are in $${currency}.
model: auto
max_steps: 10
hook_timeout: 45s
store: {type: rocksdb, path: data, compression: false}
models:
  chat:
    provider: openai-chat
    url: ${URL:-http://127.0.0.1:8080/v1}
    api_key: ${KEY}
    headers: {X-Team: "${KEY}"}
    model: small
    dialect: generic
    max_context: 8192
    max_output: 1024
    idle_timeout: 2m
    retries: 1
    cooldown: 10s
    vision: false
    tools: true
    options: {temperature: 0.3}
    price: {input: 1, cached_input: 0.5, output: 2}
    fallback: [responses, messages]
  responses:
    provider: openai-responses
    url: http://127.0.0.1:8081/v1
    model: large
    max_context: 128000
    state: conversation
    transport: websocket
    background: false
    store: true
    price: {input: 2.5, output: 10}
  messages:
    provider: anthropic
    url: http://127.0.0.1:8082/v1
    model: large
    max_context: 200000
    version: "2026-10-21"
    auth: bearer
    cache: 1h
    price: {input: 3, output: 15}
  hosted:
    provider: gateway
    url: ws://127.0.0.1:8700/v1/stream
    model: auto
    max_context: 32000
    ping_interval: 5s
    reconnect_timeout: 1m
    rename: {}
    price: {input: 3, output: 15}
plugins:
  - route:
      timezone: Europe/Madrid
      classifier: {model: chat, labels: {hard: Needs thought., easy: Small talk.}, timeout: 5s}
      rules:
        - {name: proofs, matches: "prove|debug", model: responses}
        - {above_tokens: 6000, images: true, tools: true, used_tools: false, users: [ana], model: messages}
        - {spent: {tokens: 1000000, per: day, for: user}, model: chat}
        - {spent: {money: 5, per: month}, model: chat}
        - {verdict: hard, model: hosted}
  - summarize: {above_tokens: 6000, keep_turns: 4, model: chat, prompt: Sum it up., max_backlog_tokens: 100000}
  - budget: {timezone: UTC, limits: [{money: 10, per: month, for: bot}, {tokens: 50000, per: day, for: user}]}
  - trim: {max_tokens: 7000, max_messages: 200, cut_to: 0.6}
  - rollback: false
users:
  ana: {ids: [local]}
