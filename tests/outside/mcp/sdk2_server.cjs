// A server on version 2 of the official SDK. Usage: sdk2_server.cjs stdio|http [reject]; `reject` makes it modern only.
const http = require("node:http");
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { McpServer, createMcpHandler } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const text = (words) => ({ content: [{ type: "text", text: words }] });

function makeServer() {
  const server = new McpServer({ name: "fixture", version: "1.0.0" });
  const city = z.string().meta({ "x-mcp-header": "City" });
  server.registerTool("greet", { inputSchema: z.object({ city }) }, (given) => text(`Hello, ${given.city}`));
  server.registerTool("fail", {}, () => {
    throw new Error("out of order");
  });
  server.registerTool("grow", {}, () => {
    server.registerTool("grown", {}, () => text("new"));
    return new Promise((resolve) => setTimeout(() => resolve(text("grew")), 100));
  });
  return server;
}

const [transport, legacy] = process.argv.slice(2);
const options = legacy ? { legacy } : {};
if (transport === "stdio") {
  serveStdio(makeServer, options);
} else {
  http.createServer(toNodeHandler(createMcpHandler(makeServer, options))).listen(0);
}
