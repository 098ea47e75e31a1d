#include <doctest/doctest.h>

#include <confab/testing/fake_environment.hpp>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "mcp/discovery.hpp"
#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

struct Page {
  int status = 404;
  Json body;
  std::string location;
};

class PageResponse : public HttpResponse {
 public:
  explicit PageResponse(Page page) : page_(std::move(page)), text_(dump_json(page_.body)), unread_(text_) {}

  [[nodiscard]] int status() const override { return page_.status; }
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const override {
    if (name == "location" && !page_.location.empty()) return page_.location;
    return std::nullopt;
  }
  Task<std::string_view> read(Duration) override { co_return std::exchange(unread_, {}); }

 private:
  Page page_;
  std::string text_;
  std::string_view unread_;
};

/// An MCP server on another machine, with its authorization server. It is the whole network, and opens no socket.
struct RemoteServer : Network {
  RemoteServer() {
    environment.given_network = this;
    resource = {200, {{"resource", settings.server.url}, {"authorization_servers", Json::array({issuer})}}};
    metadata = {200,
                {{"issuer", issuer},
                 {"code_challenge_methods_supported", Json::array({"S256"})},
                 {"authorization_endpoint", issuer + "/authorize"},
                 {"token_endpoint", issuer + "/token"}}};
  }

  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override {
    CHECK((request.url.starts_with("https://mcp.invalid/") || request.url.starts_with(issuer + '/')));
    co_return std::make_unique<PageResponse>(pages[request.url]);
  }
  Task<Upgrade> open_websocket(const HttpRequest&, std::size_t) override { throw std::logic_error("it has none"); }

  /// The token endpoint, or why there is none.
  std::string discover() {
    try {
      return environment.run(mcp::discover_authority(environment, settings, challenge)).token_endpoint;
    } catch (const Error& error) {
      CHECK(error.code() == Errc::bad_response);
      return error.what();
    }
  }

  FakeEnvironment environment;
  const std::string issuer = "https://login.invalid";
  mcp::OAuthSettings settings{.server = {.url = "https://mcp.invalid/mcp"}};
  mcp::Challenge challenge;
  std::map<std::string, Page> pages;
  Page& resource = pages["https://mcp.invalid/.well-known/oauth-protected-resource/mcp"];
  Page& metadata = pages[issuer + "/.well-known/oauth-authorization-server"];
};

TEST_CASE("a remote MCP server cannot send a login to this machine") {
  CHECK(RemoteServer().discover() == "https://login.invalid/token");

  for (const std::string local : {"http://127.0.0.1:1/a", "https://LOCALHOST:1/a", "http://[::1]:1/a"}) {
    CAPTURE(local);
    std::vector<RemoteServer> servers(7);
    servers[0].challenge.resource_metadata = local;
    servers[1].resource = {.status = 302, .location = local};
    servers[2].resource.body["authorization_servers"][0] = local;
    servers[3].metadata.body["authorization_endpoint"] = local;
    servers[4].metadata.body["token_endpoint"] = local;
    servers[5].metadata.body["registration_endpoint"] = local;
    servers[6].metadata.body["revocation_endpoint"] = local;
    for (RemoteServer& server : servers) CHECK(holds(server.discover(), "which is on this machine"));
  }
}

TEST_CASE("a host whose name only begins like this machine's gets no token in the clear") {
  CHECK(mcp::is_confidential("http://127.0.0.1:1/token"));
  CHECK_FALSE(mcp::is_confidential("http://127.0.0.1.login.invalid/token"));
  CHECK_FALSE(mcp::is_confidential("http://localhost.login.invalid/token"));
}

}  // namespace
}  // namespace confab::testing
