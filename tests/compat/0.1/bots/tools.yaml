name: helper
models:
  main: {provider: openai-chat, url: "http://127.0.0.1:8080/v1", model: small, max_context: 8192}
store: {type: postgres, url: "postgresql://bot@127.0.0.1/history", schema: helper, connections: 4, lease: 5s, timeout: 10s}
retention: 90d
users:
  ana: {ids: [local, "telegram:111", "matrix:@ana:example.org"], timezone: Europe/Madrid, admin: true}
plugins:
  - clock
  - approvals
  - memory: {max_facts: 50, max_note_bytes: 2000, search: false}
  - reminders: {max_reminders: 20}
  - record_tools: {max_result_bytes: 4096, exclude: [now]}
tools:
  - command:
      name: now
      description: The time.
      run: [date]
      parameters: {type: object, properties: {zone: {type: string}}}
      timeout: 5s
      max_output_bytes: 1000
      env: {TZ: UTC}
      idempotent: true
      approve: none
  - mcp: {name: files, run: [cat], env: {MODE: safe}, start_timeout: 10s, approve: ask, preapproved: [read]}
  - mcp:
      name: wiki
      url: http://127.0.0.1:8090/mcp
      headers: {Authorization: "Bearer ${KEY}"}
      timeout: 30s
      only: [search, edit]
      idempotent: [search]
      approve: admin
channels:
  - telegram: {token: "${KEY}", url: "http://127.0.0.1:8091", allow: [111]}
  - matrix: {token: "${KEY}", url: "http://127.0.0.1:8008", allow: ["@ana:example.org"]}
schedule:
  - {when: "every weekday at 7:30", prompt: Wish me a good morning., to: "telegram:111", timezone: UTC}
