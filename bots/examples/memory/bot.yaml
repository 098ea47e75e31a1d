name: notebook-example
load: [build/libnotebook.so]
models:
  local:
    provider: openai-chat
    url: ${CONFAB_LOCAL_URL:-http://127.0.0.1:8080/v1}
    model: local
    max_context: 8192
plugins:
  - notebook: {max_facts: 10}
