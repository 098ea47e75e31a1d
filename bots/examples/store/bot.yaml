name: sqlite-example
load: [build/libsqlite_store.so]
store: {type: sqlite, path: history}
models:
  local:
    provider: openai-chat
    url: ${CONFAB_LOCAL_URL:-http://127.0.0.1:8080/v1}
    model: local
    max_context: 8192
