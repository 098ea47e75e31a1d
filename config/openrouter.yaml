# A bot on OpenRouter. The key is read from the environment or a .env, so this file is safe to share.
name: openrouter
system: You are a friendly assistant. Answer clearly and briefly.
models:
  openrouter:
    provider: openai-chat
    url: https://openrouter.ai/api/v1
    api_key: ${OPENROUTER_API_KEY}
    model: ${OPENROUTER_MODEL:-openai/gpt-6-luna}   # any name from openrouter.ai/models
    max_context: 128000   # at most the model's window; a lower one makes long conversations cheaper
    max_output: 16000     # the longest reply, with the reasoning before it
