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
users:
  ana: {ids: [local, "telegram:111"], timezone: Europe/Madrid, admin: true}
retention: 36500d
plugins:
  - clock
  - memory
  - reminders
  - summarize: {above_tokens: 20000, keep_turns: 1}
  - budget: {limits: [{tokens: 100000000, per: month}, {tokens: 100000000, per: day, for: user}]}
  - trim: {max_messages: 12}
tools:
  - command: {name: tide, description: The tide., run: [echo, high], idempotent: true}
  - command: {name: foghorn, description: Sounds the horn., run: [echo, sounded], approve: ask}
channels:
  - telegram: {token: "${TOKEN}", url: "${TELEGRAM_URL}", allow: [111]}
schedule:
  - {when: "2099-03-08 14:30", prompt: Say good morning., to: "telegram:111"}
