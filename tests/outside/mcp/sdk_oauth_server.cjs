// A server behind the official SDK's own authorization server, which lets everyone in.
const { DemoInMemoryAuthProvider } = require("@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js");
const { requireBearerAuth } = require("@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js");
const { mcpAuthRouter } = require("@modelcontextprotocol/sdk/server/auth/router.js");
const { createMcpExpressApp } = require("@modelcontextprotocol/sdk/server/express.js");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const app = createMcpExpressApp();
const issuerUrl = new URL(`http://127.0.0.1:${app.listen(0).address().port}`);
const resourceServerUrl = new URL("/mcp", issuerUrl);
const provider = new DemoInMemoryAuthProvider((resource) => resource?.href === resourceServerUrl.href);

// The demonstration lacks these two. Here each access token is its own refresh token.
const exchangeCode = provider.exchangeAuthorizationCode.bind(provider);
provider.exchangeAuthorizationCode = async (...given) => {
  const tokens = await exchangeCode(...given);
  return { ...tokens, refresh_token: tokens.access_token, expires_in: 0.002 };
};
provider.exchangeRefreshToken = async (_, token) => {
  provider.tokens.set(`${token}-renewed`, provider.tokens.get(token));
  provider.tokens.delete(token);
  return { access_token: `${token}-renewed`, token_type: "bearer" };
};
provider.revokeToken = async (_, { token }) => void provider.tokens.delete(token);

app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl, scopesSupported: ["notes"] }));
app.post("/mcp", requireBearerAuth({ verifier: provider }), async (request, response) => {
  const server = new McpServer({ name: "fixture", version: "1.0.0" });
  server.registerTool("whoami", {}, ({ authInfo }) => ({
    content: [{ type: "text", text: `${authInfo.scopes}, renewed: ${authInfo.token.endsWith("-renewed")}` }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
