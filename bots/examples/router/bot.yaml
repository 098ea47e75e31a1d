name: router-example  # the history is kept under this name
load: [build/librouter.so]
models:
  fast: &local        # llama.cpp on this computer; `confab init` writes entries for other services
    provider: openai-chat
    url: ${CONFAB_LOCAL_URL:-http://127.0.0.1:8080/v1}
    model: local
    max_context: 8192
  careful:
    <<: *local
    options: {temperature: 0}
plugins:
  - router: {model: careful}
