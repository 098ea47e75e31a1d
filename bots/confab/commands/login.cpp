#include "commands/login.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/url/url.hpp>
#include <confab/async.hpp>
#include <confab/login.hpp>
#include <optional>
#include <vector>

#include "base/strings.hpp"
#include "console/line_reader.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "io/server/listener.hpp"

namespace confab::cli {
namespace {

constexpr Duration time_to_log_in = std::chrono::minutes(15);

/// Takes the redirect on loopback, or its address from stdin, whichever comes first.
class PersonsBrowser : public Browser {
 public:
  explicit PersonsBrowser(Environment& environment) : environment_(environment), reading_(environment) {}

  std::string listen(const std::string& url) override {
    boost::urls::url place(url);
    const auto address = server::ListenAddress::parse(
        fmt::format("{}:{}", std::string(place.encoded_host()), place.has_port() ? place.port_number() : 80));
    listener_.emplace(environment_, address, 16, server::RequestLimits(),
                      [this](server::Exchange& exchange) { return answer(exchange); });
    return address.port != 0 ? url : std::string(place.set_port_number(listener_->address().port).buffer());
  }

  Task<std::string> visit(std::string url, std::function<bool(const std::string&)> is_awaited) override {
    is_awaited_ = std::move(is_awaited);
    write_err("Open this address in a browser:\n\n");
    write_out(printable(url) + "\n");
    write_err(
        "\nIf the browser is on another machine, it ends at a page that does not load. Paste its address here.\n");
    reading_.spawn([this] { return read_pasted(); });
    if (!co_await within(environment_, time_to_log_in, [this] { return arrived_.wait(); }))
      throw Error(Errc::timeout, "the browser did not come back in 15 minutes; run the command again");
    co_return query_;
  }

  Task<> close() {
    reading_.cancel_all();
    co_await reading_.join();
    if (listener_) co_await listener_->close();
  }

 private:
  [[nodiscard]] bool awaits(const std::string& query) const {
    return is_awaited_ && !arrived_.is_set() && is_awaited_(query);
  }

  void take(std::string query) {
    query_ = std::move(query);
    arrived_.set();
  }

  Task<> answer(server::Exchange& exchange) {
    std::string query = exchange.request().query;
    const bool is_ours = awaits(query);
    std::string words = is_ours ? "confab has the answer. Close this page, and go back to the terminal.\n"
                                : "This is not the login that confab is waiting for.\n";
    co_await exchange.respond(is_ours ? 200 : 400, std::move(words), {}, "text/plain; charset=utf-8");
    if (is_ours) take(std::move(query));
  }

  Task<> read_pasted() {
    LineReader lines(environment_, "-");
    while (const std::optional<Line> line = co_await lines.next()) {
      std::string_view address = trimmed(line->text);
      if (address.empty()) continue;
      address = address.substr(0, address.find('#'));
      std::string query(address.substr(address.find('?') + 1));
      if (awaits(query)) co_return take(std::move(query));
      complain("that is not where this login ended; paste the whole address, from the browser's address bar");
    }
  }

  Environment& environment_;
  TaskGroup reading_;
  std::optional<server::Listener> listener_;
  std::function<bool(const std::string&)> is_awaited_;
  std::string query_;
  Signal arrived_;
};

const Login& login_named(const BotService& bot, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& login : bot.logins()) {
    if (login->name == name) return *login;
    names.push_back(login->name);
  }
  throw Error(Errc::not_found,
              fmt::format("the bot has no server {:?} to log in to; {}", name,
                          names.empty() ? "that takes an `mcp` entry with an https `url` and no Authorization header"
                                        : fmt::format("it has {}", fmt::join(names, ", "))));
}

}  // namespace

Task<int> run_login(Program& program, LoginArguments arguments) {
  const BotService bot = program.load_bot(arguments.bot_file);
  const Login& login = login_named(bot, arguments.server);
  PersonsBrowser browser(program.environment);
  std::string report;
  const auto log_in = [&]() -> Task<> {
    report = co_await login.log_in(bot.config().user(arguments.user).name, browser);
  };
  const std::optional<Error> failure = co_await attempt(log_in());
  co_await browser.close();
  if (failure) throw Error(*failure);
  write_out(printable(program.environment.redact(report)) + "\n");
  co_return exit_done;
}

Task<int> run_logout(Program& program, LoginArguments arguments) {
  const BotService bot = program.load_bot(arguments.bot_file);
  const std::string report =
      co_await login_named(bot, arguments.server).log_out(bot.config().user(arguments.user).name);
  write_out(printable(program.environment.redact(report)) + "\n");
  co_return exit_done;
}

}  // namespace confab::cli
