# A bot on Anthropic. The key is read from the environment or a .env, so this file is safe to share.
name: anthropic
system: You are a friendly assistant. Answer clearly and briefly.
models:
  anthropic:
    provider: anthropic
    url: https://api.anthropic.com/v1
    api_key: ${ANTHROPIC_API_KEY}
    model: ${ANTHROPIC_MODEL:-claude-sonnet-5-6}
    max_context: 200000   # at most the model's window; a lower one makes long conversations cheaper
    max_output: 16000     # the longest reply, with the model's thinking
