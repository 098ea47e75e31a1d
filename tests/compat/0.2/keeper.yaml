name: keeper
system: You keep a lighthouse.
model: main
models:
  main:
    provider: openai-chat
    url: ${CHAT_URL}
    model: main
    max_context: 32768
    max_output: 256
    retries: 0
    price: {input: 2, cached_input: 1, output: 8}
    fallback: [spare]
  spare: {provider: openai-chat, url: "${CHAT_URL}", model: spare, max_context: 32768, max_output: 256, retries: 0}
  chained:
    provider: openai-responses
    url: ${RESPONSES_URL}
    model: chained
    max_context: 32768
    state: chain
    background: true
  scribe: {provider: openai-chat, url: "${SCRIBE_URL}", model: scribe, max_context: 32768, max_output: 256}
embeddings: {url: "${EMBEDDINGS_URL}", model: sextant, prefixes: {query: "Q: ", passage: "P: "}, timeout: 20s}
transcription: {url: "${TRANSCRIPTION_URL}", model: ear, price: 0.006}
users:
  ana: {ids: [local, "telegram:111"], timezone: Europe/Madrid, admin: true}
  olga: {operator: true}
visitors: {origins: ["https://shop.example"], site_secret: "${SITE_SECRET}", anonymous: false}
retention: 36500d
plugins:
  - clock
  - memory: {learn: scribe, learn_every: 2}
  - knowledge: {path: pages}
  - handoff
  - reminders
  - summarize: {above_tokens: 20000, keep_turns: 1}
  - budget: {limits: [{tokens: 100000000, per: month}, {tokens: 100000000, per: day, for: user}]}
  - trim: {max_messages: 12}
tools:
  - command: {name: tide, description: The tide., run: [echo, high], idempotent: true}
  - command: {name: foghorn, description: Sounds the horn., run: [echo, sounded], approve: ask}
  - command: {name: chart, description: Draws the coast., run: [echo, "Rocks to the west."], file: coast.txt}
channels:
  - telegram: {token: "${TOKEN}", url: "${TELEGRAM_URL}", allow: [111]}
schedule:
  - {when: "2099-03-08 14:30", prompt: Say good morning., to: "telegram:111"}
