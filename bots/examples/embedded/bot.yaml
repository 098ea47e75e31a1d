name: embedded-example
system: You are a friendly assistant. Use your tool to count letters.
models:
  local:
    provider: openai-chat
    url: ${MODEL_URL:-http://127.0.0.1:8080/v1}
    model: ${MODEL:-local}
    max_context: 8192
store: memory
