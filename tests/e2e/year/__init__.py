"""A year of one person's assistant: the real `confab serve`, on a clock that jumps. See docs/simulation.md.

`machine` is its clock and disk, `site` runs it, and `services` are what it calls. `scenes` is what the person does,
`ledger` what they know to have happened, and `audit` compares that with the store. `life` puts the days together.
"""
