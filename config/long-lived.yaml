# One conversation for months, on a budget. Old turns become a summary, and the history keeps them all.
name: long-lived-assistant
system: You are a personal assistant in one long conversation. Answer clearly and briefly.
models:
  strong:
    provider: openai-chat
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-4o-2024-08-06
    max_context: 32000      # well under the model's own, which bounds the price of a turn
    max_output: 2048        # each call reserves this much until its usage is known
    price: {input: 2.5, cached_input: 1.25, output: 10}      # per million tokens; check today's prices
    fallback: [cheap]
  cheap:
    provider: openai-chat
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-4o-mini
    max_context: 32000
    max_output: 2048
    price: {input: 0.15, cached_input: 0.075, output: 0.6}
plugins:
  - clock
  - route:
      rules:                # go on cheaply rather than run into a limit
        - {name: the day's share is spent, spent: {money: 0.75, per: day}, model: cheap}
        - {name: the month's share is spent, spent: {money: 12, per: month}, model: cheap}
  - summarize: {above_tokens: 12000, keep_turns: 6, model: cheap}
  - budget:
      limits:
        - {money: 1, per: day}
        - {money: 15, per: month}
