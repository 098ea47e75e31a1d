# A bot on OpenAI. The key is read from the environment or a .env, so this file is safe to share.
name: openai
system: You are a friendly assistant. Answer clearly and briefly.
models:
  openai:
    provider: openai-responses
    url: https://api.openai.com/v1
    api_key: ${OPENAI_API_KEY}
    model: ${OPENAI_MODEL:-gpt-6-luna}
    max_context: 128000   # at most the model's window; a lower one makes long conversations cheaper
    max_output: 16000     # the longest reply, with the reasoning before it
