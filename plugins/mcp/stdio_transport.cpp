#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <map>

#include "common/cut_secrets.hpp"
#include "transport.hpp"

namespace confab::mcp {
namespace {

constexpr Duration time_to_exit = std::chrono::seconds(1);
/// Far more than is shown, so that a secret is still whole when it is looked for.
constexpr std::size_t kept_log_bytes = 16'384;
constexpr std::size_t shown_log_bytes = 600;

class StdioTransport : public Transport {
 public:
  StdioTransport(Environment& environment, std::unique_ptr<Process> process)
      : environment_(environment), process_(std::move(process)), flood_(environment.clock()) {}

  /// Runs as long as the program does, and kills it when cancelled.
  Task<> run() {
    const std::optional<Error> failure = co_await attempt(read_to_end());
    stop_reading = nullptr;
    process_.reset();
    break_off(failure ? failure->what() : "it has ended");
    ended_.set();
  }

  Task<Json> request(Json message, Headers) override {
    const auto waiter = std::make_shared<Waiter>();
    std::erase_if(waiters_, [](const auto& entry) { return entry.second.expired(); });
    waiters_[message["id"].get<std::int64_t>()] = waiter;
    write(message);
    if (fault.empty()) co_await waiter->answered.wait();
    if (waiter->response.is_null()) throw Error(Errc::stream_broken, fault);
    co_return std::move(waiter->response);
  }

  Task<> send(Json message) override {
    write(message);
    co_return;
  }

  Task<> close() override {
    if (process_) process_->close_input();
    co_await within(environment_, time_to_exit, [this] { return ended_.wait(); });
    break_off("the bot is closing");
  }

  void break_off(const std::string& why) override {
    Transport::break_off(why);
    for (const auto& entry : std::exchange(waiters_, {})) {
      if (const auto waiter = entry.second.lock()) waiter->answered.set();
    }
    if (stop_reading) std::exchange(stop_reading, nullptr)();
  }

  TaskGroup::Canceller stop_reading;

 private:
  struct Waiter {
    Signal answered;
    Json response;
  };

  void write(const Json& message) {
    if (fault.empty()) process_->write(dump_json(message) + '\n');
  }

  Task<> read_to_end() {
    while (const std::optional<Process::Output> piece = co_await process_->read()) {
      piece->stream == Process::Stream::standard_error ? take_log(piece->bytes) : take_output(piece->bytes);
      // A server that never pauses must not keep the loop to itself.
      co_await boost::asio::post(environment_.executor(), boost::asio::use_awaitable);
    }
    take_output("\n");
    Process::Exit exit;
    if (!co_await within(environment_, time_to_exit, [&]() -> Task<> { exit = co_await process_->wait(); })) {
      throw Error(Errc::stream_broken, "it closed its output");
    }
    std::string log = environment_.redact(log_);
    // What is kept of a long one may begin within a secret.
    if (log_.size() >= kept_log_bytes) log.erase(0, secret_margin_bytes);
    log = excerpt(valid_utf8(boost::trim_copy(log)), shown_log_bytes);
    throw Error(Errc::stream_broken,
                fmt::format("it {} {}{}{}", exit.signal != 0 ? "was killed by signal" : "exited with status",
                            exit.signal != 0 ? exit.signal : exit.status, log.empty() ? "" : ": ", log));
  }

  void take_log(std::string_view bytes) {
    flood_.count(bytes.size());
    log_ += bytes;
    if (log_.size() > 2 * kept_log_bytes) log_.erase(0, log_.size() - kept_log_bytes);
  }

  void take_output(std::string_view bytes) {
    while (true) {
      const std::size_t end = bytes.find('\n');
      line_ += bytes.substr(0, end);
      if (line_.size() > max_message_bytes) throw Error(Errc::too_large, "it sent a message of more than 16 MiB");
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      const std::string line = std::exchange(line_, {});
      if (!take_line(line)) flood_.count(line.size());
    }
  }

  /// Returns whether it answered a request.
  bool take_line(const std::string& line) {
    bool has_answered = false;
    for (Json& message : messages_in(line)) {
      if (message.contains("method")) {
        if (const Json response = hear(message); !response.is_null()) write(response);
        continue;
      }
      const Json& id = member(message, "id");
      const auto entry =
          id.is_number_integer() ? waiters_.extract(id.get<std::int64_t>()) : decltype(waiters_)::node_type();
      if (const auto waiter = entry ? entry.mapped().lock() : nullptr) {
        waiter->response = std::move(message);
        waiter->answered.set();
        has_answered = true;
      }
    }
    return has_answered;
  }

  Environment& environment_;
  std::unique_ptr<Process> process_;
  FloodGauge flood_;
  std::map<std::int64_t, std::weak_ptr<Waiter>> waiters_;
  std::string line_;
  std::string log_;
  Signal ended_;
};

}  // namespace

Task<std::shared_ptr<Transport>> start_stdio(Environment& environment, TaskGroup& tasks, Program program) {
  const auto transport =
      std::make_shared<StdioTransport>(environment, co_await environment.processes().start(std::move(program)));
  transport->stop_reading = tasks.spawn([transport] { return transport->run(); });
  co_return transport;
}

}  // namespace confab::mcp
