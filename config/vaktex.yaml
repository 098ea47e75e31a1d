# A bot on the hosted Vaktex gateway. The key is read from the environment or a .env, so this file is safe to share.
# Some of the protocol's names are assumed, and the hosted service has not been tried: see docs/gateway.md.
name: vaktex
system: You are a friendly assistant. Answer clearly and briefly.
models:
  vaktex:
    provider: gateway
    url: wss://gateway.vaktex.com/vaktex/v1/stream
    api_key: ${VAKTEX_KEY}
    model: auto   # or PROVIDER/MODEL from the gateway's catalog, which also gives the window
