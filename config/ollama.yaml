# A bot on a running Ollama.
name: ollama
system: You are a friendly assistant. Answer clearly and briefly.
models:
  ollama:
    provider: openai-chat
    url: ${CONFAB_OLLAMA_URL:-http://127.0.0.1:11434}/v1   # confab sets the variable from OLLAMA_HOST
    model: ${OLLAMA_MODEL:-llama3.2}   # any name from `ollama list`
    max_context: 4096     # Ollama's default window; raise both this and its OLLAMA_CONTEXT_LENGTH for a longer memory
    max_output: 1024      # the longest reply
    idle_timeout: 300s    # loading a model can take minutes
