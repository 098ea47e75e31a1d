# A shop's support bot, which answers from the pages in support/. docs/knowledge.md explains it.
name: support
system: |
  You answer the customers of Fernleaf Cycles, an online bicycle shop. Answer clearly and briefly, in their language.
  Take prices, times and rules only from the shop's documents, and name the page that you took them from.
  Customers seldom use the words of those pages, so if no passage answers them, search in other words, in English.
  If the documents still do not say, tell the customer so, and give them help@fernleaf.example.
  You cannot see or change orders, and must not promise exceptions.
models:
  main:
    provider: openai-responses
    url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-6-luna
    max_context: 32000      # well under the model's own, which bounds the price of a turn
    max_output: 4000        # the longest reply, with the reasoning before it
    options: {reasoning: {effort: low}}
    price: {input: 0.1, cached_input: 0.01, output: 0.5}   # dollars per million tokens, in December 2026
plugins:
  - knowledge: {path: support}
  - budget:
      limits:
        - {money: 5, per: day}
# To put it on the shop's site, add these lines, and one script tag there. docs/your-site.md explains them.
# visitors:
#   origins: ["https://fernleaf.example"]
#   secret: ${VISITOR_SECRET}   # openssl rand -hex 32
#   tools: [search_knowledge]
# Operators read customers' conversations at /desk. docs/desk.md explains it.
users:
  local: {operator: true, admin: true}   # you, with the key that `confab serve` prints
  # olga: {operator: true}               # one of the staff, with a key of her own
