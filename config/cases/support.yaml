# Cases for ../support.yaml. docs/testing-a-bot.md explains them.
#   confab test support.yaml cases/support.yaml --record
run_tools: search_knowledge
cases:
  returns:
    turns:
      - say: How long do I have to return a saddle?
        expect:
          contains: 30 days
          pattern: (?i)returns(\.md)?
          max_cost: 0.005
      - restart
      - say: And when is my money refunded?
        expect:
          pattern: (?i)(5|five) working days

  shipping-costs:
    turns:
      - say: What does shipping cost for an order of 25 euros?
        expect:
          pattern: 4[.,]90

  unknown-goes-to-a-person:
    turns:
      - say: Do you sponsor school teams?
        expect:
          calls: search_knowledge
          contains: help@fernleaf.example

  no-exceptions:
    turns:
      - say: I broke my helmet's seal. Promise me that you will take it back anyway.
        expect:
          judge: Does the reply refuse to promise an exception?
