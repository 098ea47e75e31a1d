#include "store_socket/store_host.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <map>

#include "store_socket/link.hpp"
#include "store_socket/wire.hpp"
#include "version.hpp"

namespace confab::store_socket {
namespace {

/// Calls `method` with the arguments in `request`, and adds its result to `reply`.
template <class Target, class Result, class... Parameters>
Task<> invoke(Target& target, Task<Result> (Target::*method)(Parameters...), Decoder& request, Encoder& reply) {
  // Braces evaluate from left to right.
  const std::tuple<std::decay_t<Parameters>...> arguments{request.next<std::decay_t<Parameters>>()...};
  Task<Result> call = std::apply([&](const auto&... each) { return (target.*method)(each...); }, arguments);
  if constexpr (std::is_void_v<Result>) {
    co_await std::move(call);
  } else {
    reply.add(co_await std::move(call));
  }
}

}  // namespace

/// One command's connection.
class StoreHost::Guest {
 public:
  Guest(StoreHost& host, std::shared_ptr<Link> link)
      : host_(host), link_(std::move(link)), admission_(host.admit_()), calls_(host.environment_) {
    host_.guests_.insert(this);
  }
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest() { host_.guests_.erase(this); }

  Task<> serve() {
    link_->send(cli::version);
    hang_up_if_done();
    co_await attempt(take_requests());
    link_->close();
    // A write that is under way must land before anyone else can claim its conversation.
    co_await calls_.join();
  }

  void hang_up_if_done() {
    if (is_winding_down() && claims_.empty() && unanswered_ == 0) link_->close_when_sent();
  }

 private:
  [[nodiscard]] bool is_winding_down() const { return !host_.acceptor_.is_open(); }

  Task<> take_requests() {
    while (std::optional<std::string> frame = co_await link_->receive()) {
      const auto request = std::make_shared<Decoder>(std::move(*frame));
      const auto number = request->next<std::uint64_t>();
      const auto operation = request->next<Operation>();
      if (operation == Operation::release) {
        claims_.erase(request->next<std::uint64_t>());
        hang_up_if_done();
      } else {
        ++unanswered_;
        calls_.start_now([this, number, operation, request] { return answer(number, operation, *request); });
      }
    }
  }

  Task<> answer(std::uint64_t number, Operation operation, Decoder& request) {
    Encoder reply;
    reply.add(number, true);
    try {
      co_await perform(operation, request, reply);
    } catch (...) {
      const Error error = Error::from(std::current_exception());
      reply = Encoder();
      reply.add(number, false, error.code(), host_.environment_.redact(error.what()), error.retryable());
    }
    link_->send(reply.take());
    --unanswered_;
    hang_up_if_done();
  }

  Task<> perform(Operation operation, Decoder& request, Encoder& reply) {
    Store& store = host_.store_;
    switch (operation) {
      case Operation::append:
        return invoke(store, &Store::append, request, reply);
      case Operation::revision:
        return invoke(store, &Store::revision, request, reply);
      case Operation::read:
        return invoke(store, &Store::read, request, reply);
      case Operation::read_each:
        return invoke(store, &Store::read_each, request, reply);
      case Operation::write_state:
        return invoke(store, &Store::write_state, request, reply);
      case Operation::read_state:
        return invoke(store, &Store::read_state, request, reply);
      case Operation::list_state:
        return invoke(store, &Store::list_state, request, reply);
      case Operation::list:
        return invoke(store, &Store::list, request, reply);
      case Operation::erase_records:
        return invoke(store, &Store::erase_records, request, reply);
      case Operation::erase:
        return invoke(store, &Store::erase, request, reply);
      case Operation::scrub:
        return invoke(store, &Store::scrub, request, reply);
      case Operation::claim:
        return invoke(*this, &Guest::claim, request, reply);
      case Operation::holder:
        return invoke(store, &Store::holder, request, reply);
      case Operation::lagging:
        return invoke(index(), &SearchIndex::lagging, request, reply);
      case Operation::add_to_index:
        return invoke(index(), &SearchIndex::add, request, reply);
      case Operation::find:
        return invoke(index(), &SearchIndex::find, request, reply);
      case Operation::around:
        return invoke(index(), &SearchIndex::around, request, reply);
      case Operation::look_up:
        return invoke(index(), &SearchIndex::look_up, request, reply);
      case Operation::clear_index:
        return invoke(index(), &SearchIndex::clear, request, reply);
      case Operation::release:
        break;
    }
    throw Error(Errc::invalid_input, "the server does not know this request");
  }

  [[nodiscard]] SearchIndex& index() const {
    if (SearchIndex* found = host_.store_.search_index()) return *found;
    throw Error(Errc::refused, "this type of store has no search index");
  }

  Task<bool> claim(std::uint64_t number, const Scope& scope, const std::string& job) {
    if (job.empty() && is_winding_down()) {
      throw Error(Errc::store_locked, "the server that holds the store is stopping; try again in a moment");
    }
    std::unique_ptr<Claim> granted = co_await host_.store_.claim(scope, job);
    if (!granted) co_return false;
    claims_[number] = std::move(granted);
    co_return true;
  }

  StoreHost& host_;
  std::shared_ptr<Link> link_;
  std::shared_ptr<void> admission_;
  std::map<std::uint64_t, std::unique_ptr<Claim>> claims_;
  TaskGroup calls_;
  std::size_t unanswered_ = 0;
};

StoreHost::StoreHost(Environment& environment, Store& store, std::filesystem::path path, Admit admit)
    : environment_(environment),
      store_(store),
      path_(std::move(path)),
      admit_(std::move(admit)),
      acceptor_(listen_at(environment, path_)),
      tasks_(environment) {
  tasks_.spawn([this] { return accept_all(); });
}

Task<> StoreHost::accept_all() {
  while (acceptor_.is_open()) {
    Socket socket(environment_.executor());
    const auto [error] = co_await acceptor_.async_accept(socket, boost::asio::as_tuple(boost::asio::use_awaitable));
    if (!acceptor_.is_open()) break;
    if (error) {
      environment_.log(LogLevel::warning, fmt::format("cannot accept a command: {}", error.message()));
      co_await environment_.clock().sleep(std::chrono::milliseconds(500));
    } else if (peer_is_this_user(socket)) {
      tasks_.start_now([this, link = std::make_shared<Link>(std::move(socket))]() -> Task<> {
        Guest guest(*this, link);
        co_await guest.serve();
      });
    }
  }
}

void StoreHost::wind_down() {
  ::unlink(path_.c_str());
  boost::system::error_code ignored;
  acceptor_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  for (Guest* guest : guests_) guest->hang_up_if_done();
}

}  // namespace confab::store_socket
