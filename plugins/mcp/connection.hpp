#pragma once

#include <confab/trace.hpp>
#include <map>

#include "param_headers.hpp"
#include "transport.hpp"

namespace confab::mcp {

/// The server answered with a JSON-RPC error, so the outcome is known.
struct Refusal : Error {
  Refusal(const Json& error, const Environment& environment);
};

/// Speaks the protocol to one run of a server, in the era that it has: modern (stateless) or legacy (a handshake).
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Environment& environment, TaskGroup& tasks, std::shared_ptr<Transport> transport)
      : environment_(environment), tasks_(tasks), transport_(std::move(transport)) {}

  /// Finds the era, or without `probe` takes it to be legacy.
  Task<> open(bool probe);
  /// By name, without those that cannot be called.
  Task<std::map<std::string, Json>> list_tools();
  /// Gives the result, which may say `isError`. Cancelling it tells the server.
  Task<Json> call(std::string tool, Json arguments, TraceContext trace);
  /// Whether it still answers anything within a moment.
  Task<bool> is_responsive();
  [[nodiscard]] bool has_stale_list() const;

  /// Empty unless it has ended.
  [[nodiscard]] const std::string& fault() const { return transport_->fault; }
  void break_off(const std::string& why);
  Task<> close();

 private:
  /// Gives the whole response, which may hold an `error`.
  Task<Json> exchange(std::string method, Json params, Headers headers = {});
  void tell_cancelled(std::int64_t id);

  /// Returns whether the server is modern.
  Task<bool> discover();
  /// Returns false for a server that is modern only.
  Task<bool> initialize();
  void take_capabilities(const Json& result);
  Task<> watch_for_changes();
  void take_tool(const Json& tool, std::map<std::string, Json>& tools);

  Environment& environment_;
  TaskGroup& tasks_;
  std::shared_ptr<Transport> transport_;
  bool is_modern_ = false;
  std::int64_t last_id_ = 0;
  std::map<std::string, std::vector<ParamHeader>> param_headers_;
  /// Nothing until the first list.
  std::optional<Time> list_expiry_;
  TaskGroup::Canceller stop_watching_;
};

}  // namespace confab::mcp
