#pragma once

#include <list>
#include <map>

#include "bot/service/served_store.hpp"
#include "program/program.hpp"
#include "serve/front_desk.hpp"
#include "serve/health.hpp"
#include "serve/settings.hpp"
#include "store_socket/store_host.hpp"

namespace confab::serve {

/// The life of `confab serve`: starting, reloading and draining.
class Server : public Node {
 public:
  /// Reads the files, and throws `invalid_config`.
  Server(cli::Program& program, Settings settings, ApiKeys keys);

  /// Opens the stores and listens. Whether or not it throws, `drain` must follow.
  Task<> start(std::function<void(Routes&, Node&)> add_routes);
  /// Reads the files and the certificate again. What is bad is logged, and its last good version stays.
  void reload();
  /// Takes no new work, lets the rest finish, and closes everything. If that takes too long it ends the process, which
  /// leaves the turns open for the next start, or for another node.
  Task<> drain();
  [[nodiscard]] std::string listening_url() const;

  [[nodiscard]] Environment& environment() override { return program_.environment; }
  [[nodiscard]] bool is_draining() const override { return is_draining_; }
  [[nodiscard]] bool keeps_chats() const override { return settings_.keeps_chats; }
  [[nodiscard]] std::list<BotService>& bots() override { return bots_; }

 private:
  /// The same for two bots whose stores are one.
  [[nodiscard]] std::string identify_store(const Config& config);
  void reload(BotService& bot, const std::filesystem::path& file);
  void count_turn(std::string_view bot, const Outcome& outcome);
  Task<> open_bots();
  void warn_if_out_of_reach();
  void check_folder_is_free(const Config& config);
  void offer_to_commands(ServedStore& store, const Config& config);
  void load_certificate();
  Task<> report_health(Call& call);
  Task<> report_metrics(Call& call);

  cli::Program& program_;
  Settings settings_;
  ApiKeys keys_;
  Metrics metrics_;
  std::shared_ptr<server::TlsContext> tls_;
  /// By `identify_store`.
  std::map<std::string, ServedStore> stores_;
  /// One for each of `Settings::bot_files`.
  std::list<BotService> bots_;
  std::list<store_socket::StoreHost> store_hosts_;

  Routes routes_;
  FrontDesk desk_;
  std::optional<server::Listener> listener_;
  std::string url_;

  TaskGroup services_;
  Health health_{*this};
  /// Requests wait for it.
  Signal has_started_;
  bool is_draining_ = false;
};

}  // namespace confab::serve
