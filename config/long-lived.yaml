# One conversation for months, on a budget. Old turns become a summary, and come back when they matter.
name: long-lived-assistant
system: You are a personal assistant in one long conversation. Answer clearly and briefly.
models:
  strong:
    provider: openai-responses
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-6.2-sol
    max_context: 40000      # well under the model's own, which bounds the price of a turn
    max_output: 8000        # with its reasoning; each call reserves this much until its usage is known
    price: {input: 2, cached_input: 0.1, output: 10}   # dollars per million tokens, in December 2026
    fallback: [cheap]
  cheap:
    provider: openai-responses
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-6-luna
    max_context: 40000
    max_output: 8000        # the longest reply, with the reasoning before it
    options: {reasoning: {effort: low}}
    price: {input: 0.1, cached_input: 0.01, output: 0.5}
plugins:
  - clock
  - memory                  # brings back the very words that the summary has lost
  - route:
      rules:                # go on cheaply rather than run into a limit
        - {name: the day's share is spent, spent: {money: 0.75, per: day}, model: cheap}
        - {name: the month's share is spent, spent: {money: 12, per: month}, model: cheap}
  - summarize: {above_tokens: 12000, keep_turns: 6, model: cheap}
  - budget:
      limits:
        - {money: 1, per: day}
        - {money: 15, per: month}
