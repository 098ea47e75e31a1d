# A cheap model for most messages, and a strong one for those that need it. `confab explain` names the rule that chose.
name: routing
system: You are a friendly assistant. Answer clearly and briefly.
model: cheap
models:
  cheap:
    provider: openai-chat
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-4o-mini
    price: {input: 0.15, cached_input: 0.075, output: 0.6}   # per million tokens; check today's prices
  strong:
    provider: openai-chat
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-4o-2024-08-06
    price: {input: 2.5, cached_input: 1.25, output: 10}
    fallback: [cheap]
plugins:
  - route:
      rules:                # the first that matches wins; with none, `model` answers
        - {name: code and proofs, matches: '(?i)\b(prove|debug|refactor)\b|```', model: strong}
        - {name: pictures, images: true, model: strong}
        - {name: hard questions, verdict: hard, model: strong}
      classifier:           # asked only when no earlier rule has matched
        model: cheap
        labels:
          hard: It takes several steps of reasoning, mathematics, planning or expert knowledge.
          easy: Small talk, a simple fact, or rewording.
