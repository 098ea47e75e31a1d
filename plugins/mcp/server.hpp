#pragma once

#include <confab/backoff.hpp>

#include "connection.hpp"
#include "oauth.hpp"

namespace confab::mcp {

struct ServerSettings {
  std::string name;
  /// Called anew after each failure.
  std::function<Task<std::shared_ptr<Transport>>()> connect;
  Duration timeout{};
  Duration start_timeout{};
};

/// Keeps one server usable: starts it when it is first needed, and again after it has died, hung or flooded.
class Server {
 public:
  Server(Environment& environment, TaskGroup& tasks, ServerSettings settings)
      : environment_(environment), tasks_(tasks), settings_(std::move(settings)) {
    refreshed_.set();
  }

  /// Its tools by name, if they have changed since the last call. They stay while the server is down, so that the
  /// prompt does too. Only the server's first start holds this up for long.
  Task<std::optional<std::map<std::string, Json>>> changed_tools();
  /// Waits for its start, and gives its tools by name. Throws why it failed.
  Task<std::map<std::string, Json>> try_out();
  /// Gives the result, unless that is an error. What it throws is `LoginNeeded`, or worded for the model.
  Task<Json> call(std::string tool, Json arguments, TraceContext trace = {});
  /// Set if that is why the last try to start it, or to list its tools, failed.
  [[nodiscard]] const std::optional<LoginNeeded>& needed_login() const { return needed_login_; }
  /// Ends this run of the server. Nothing of it reaches a later call, which starts another.
  Task<> start_afresh();
  Task<> close();

 private:
  [[nodiscard]] bool is_up() const { return connection_ && connection_->fault().empty(); }
  /// In a task of its own, since several turns may wait for it and any of them may be cancelled.
  void start_refresh();
  Task<> refresh();
  Task<> connect_and_list();
  Task<> list();
  Task<std::shared_ptr<Connection>> open(bool probe);
  Task<Json> call_once(const std::string& tool, const Json& arguments, const TraceContext& trace);
  [[nodiscard]] Error failure(std::string_view why, bool may_have_run) const;

  Environment& environment_;
  TaskGroup& tasks_;
  ServerSettings settings_;
  std::shared_ptr<Connection> connection_;
  std::optional<std::map<std::string, Json>> tools_;
  bool has_news_ = false;
  bool has_tried_ = false;
  Signal refreshed_;
  /// Of the last refresh that failed, and how long the next must wait.
  std::string fault_;
  std::optional<LoginNeeded> needed_login_;
  Time failed_at_;
  Backoff backoff_{Duration(500), std::chrono::minutes(1)};
  Duration pause_{};
};

}  // namespace confab::mcp
