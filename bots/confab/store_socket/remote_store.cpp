#include "store_socket/remote_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <map>

#include "base/scope_exit.hpp"
#include "store_socket/link.hpp"
#include "store_socket/wire.hpp"
#include "version.hpp"

namespace confab::store_socket {
namespace {

constexpr Duration greeting_patience = std::chrono::seconds(30);

/// Requests and their replies, over one connection after another.
class Requester {
 public:
  Requester(Environment& environment, std::filesystem::path path)
      : environment_(environment), path_(std::move(path)), readers_(environment) {}

  /// Returns false if no server answers. Throws `store_locked` for one of another release.
  Task<bool> connect() {
    Gate::Ticket ticket(connecting_);
    co_await ticket.wait();
    if (link_ && link_->is_open()) co_return true;
    co_await readers_.join();
    std::optional<Socket> socket = co_await connect_to(environment_, path_);
    if (!socket) co_return false;
    const auto link = std::make_shared<Link>(std::move(*socket));
    const Alarm deadline(environment_.clock(), greeting_patience, [&link] { link->close(); });
    const std::optional<std::string> release = co_await link->receive();
    if (!release) co_return false;
    if (*release != cli::version) {
      throw Error(
          Errc::store_locked,
          fmt::format("the store in {} is held by a server of release {:.40}, and this is {}; restart the server",
                      path_.parent_path().string(), *release, cli::version));
    }
    link_ = link;
    readers_.start_now([this, link] { return take_replies(*link); });
    co_return true;
  }

  /// The connection that requests now go over.
  Task<std::shared_ptr<Link>> link() {
    if (!co_await connect()) throw server_has_gone();
    co_return link_;
  }

  /// Like a store's own calls, it waits even if it is cancelled.
  template <class Result, class... Arguments>
  Task<Result> call(std::shared_ptr<Link> link, Operation operation, const Arguments&... arguments) {
    const std::uint64_t number = next_number();
    Decoder reply = co_await exchange(*link, number, Encoder().add(number, operation, arguments...).take());
    if constexpr (!std::is_void_v<Result>) co_return reply.next<Result>();
  }

  std::uint64_t next_number() { return ++last_number_; }

  Task<> close() {
    if (link_) link_->close_when_sent();
    co_await readers_.join();
  }

 private:
  struct Awaited {
    Signal ended;
    std::optional<Decoder> reply;
  };

  [[nodiscard]] Error server_has_gone() const {
    return {Errc::store_failed, fmt::format("the server that held the store in {} has stopped; run the command again",
                                            path_.parent_path().string())};
  }

  Task<Decoder> exchange(Link& link, std::uint64_t number, std::string request) {
    if (!link.is_open()) throw server_has_gone();
    Awaited awaited;
    awaited_[number] = &awaited;
    const ScopeExit forget([&] { awaited_.erase(number); });
    link.send(request);
    co_await awaited.ended.wait_uninterrupted();
    if (!awaited.reply) throw server_has_gone();
    if (awaited.reply->next<bool>()) co_return std::move(*awaited.reply);
    const auto code = awaited.reply->next<Errc>();
    Error error(code, awaited.reply->next<std::string>());
    error.set_retryable(awaited.reply->next<bool>());
    throw Error(error);
  }

  Task<> take_replies(Link& link) {
    const ScopeExit fail_the_rest([&] {
      link.close();
      for (const auto& [number, awaited] : awaited_) awaited->ended.set();
    });
    while (std::optional<std::string> frame = co_await link.receive()) {
      Decoder reply(std::move(*frame));
      const auto found = awaited_.find(reply.next<std::uint64_t>());
      if (found == awaited_.end()) continue;
      found->second->reply = std::move(reply);
      found->second->ended.set();
    }
  }

  Environment& environment_;
  std::filesystem::path path_;
  Gate connecting_;
  std::shared_ptr<Link> link_;
  std::map<std::uint64_t, Awaited*> awaited_;
  std::uint64_t last_number_ = 0;
  TaskGroup readers_;
};

/// For each claimed conversation, the connection that it was claimed over.
using ClaimedOver = std::multimap<Scope, const Link*>;

class RemoteClaim : public Claim {
 public:
  RemoteClaim(std::shared_ptr<Link> link, std::uint64_t number) : link_(std::move(link)), number_(number) {}
  RemoteClaim(const RemoteClaim&) = delete;
  RemoteClaim& operator=(const RemoteClaim&) = delete;
  ~RemoteClaim() override {
    if (list_ != nullptr) list_->erase(place_);
    link_->send(Encoder().add(number_, Operation::release, number_).take());
  }

  void enter(ClaimedOver& list, const Scope& conversation) {
    list_ = &list;
    place_ = list.emplace(conversation, link_.get());
  }
  [[nodiscard]] bool is_held() const override { return link_->is_open(); }

 private:
  std::shared_ptr<Link> link_;
  std::uint64_t number_;
  ClaimedOver* list_ = nullptr;
  ClaimedOver::iterator place_;
};

/// It must be closed before it is destroyed.
class RemoteStore : public Store, public SearchIndex {
 public:
  RemoteStore(Environment& environment, std::filesystem::path path) : server_(environment, std::move(path)) {}

  Task<bool> connect() { return server_.connect(); }

  Task<> append(const Append& append) override {
    co_await write<void>({append.conversation}, Operation::append, append);
  }
  Task<Seq> revision(const Scope& conversation) override { return call<Seq>(Operation::revision, conversation); }
  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    co_return co_await call<std::vector<StoredRecord>>(Operation::read, conversation, range);
  }
  Task<std::vector<std::vector<StoredRecord>>> read_each(const std::vector<RecordRead>& reads) override {
    return call<std::vector<std::vector<StoredRecord>>>(Operation::read_each, reads);
  }
  Task<bool> write_state(const std::vector<StateWrite>& writes) override {
    std::vector<Scope> scopes(writes.size());
    std::ranges::transform(writes, scopes.begin(), &StateWrite::scope);
    return write<bool>(std::move(scopes), Operation::write_state, writes);
  }
  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    return call<std::optional<std::string>>(Operation::read_state, scope, key);
  }
  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    return call<std::vector<StateEntry>>(Operation::list_state, scope, range);
  }
  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    co_return co_await call<std::vector<Scope>>(Operation::list, within, after, limit);
  }
  Task<> erase_records(const Scope& conversation, Seq from, Seq to) override {
    co_await write<void>({conversation}, Operation::erase_records, conversation, from, to);
  }
  Task<> erase(const Scope& scope) override { return write<void>({scope}, Operation::erase, scope); }
  Task<> scrub() override { return call<void>(Operation::scrub); }

  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override {
    const std::shared_ptr<Link> link = co_await server_.link();
    const std::uint64_t number = server_.next_number();
    if (!co_await server_.call<bool>(link, Operation::claim, number, scope, job)) co_return nullptr;
    auto granted = std::make_unique<RemoteClaim>(link, number);
    if (job.empty()) granted->enter(claimed_, scope);
    co_return granted;
  }
  Task<std::optional<std::string>> holder(const Scope& scope, const std::string& job) override {
    return call<std::optional<std::string>>(Operation::holder, scope, job);
  }
  [[nodiscard]] bool is_shared() const override { return true; }
  [[nodiscard]] SearchIndex* search_index() override { return this; }
  Task<> close() override { return server_.close(); }

  Task<std::vector<Lag>> lagging(const Scope& within) override {
    return call<std::vector<Lag>>(Operation::lagging, within);
  }
  Task<bool> add(const std::vector<Update>& updates) override { return call<bool>(Operation::add_to_index, updates); }
  Task<std::vector<Place>> find(const std::vector<Scope>& within, const std::vector<std::string>& words, Match match,
                                std::size_t limit) override {
    co_return co_await call<std::vector<Place>>(Operation::find, within, words, match, limit);
  }
  Task<std::vector<Seq>> around(const Scope& conversation, Seq seq, std::size_t each_side) override {
    co_return co_await call<std::vector<Seq>>(Operation::around, conversation, seq, each_side);
  }
  Task<std::vector<Found>> look_up(const Lookup& lookup) override {
    return call<std::vector<Found>>(Operation::look_up, lookup);
  }
  Task<> clear(const std::string& bot) override { return call<void>(Operation::clear_index, bot); }

 private:
  template <class Result, class... Arguments>
  Task<Result> call(Operation operation, const Arguments&... arguments) {
    return write<Result>({}, operation, arguments...);
  }

  /// Refuses to change a conversation whose claim ended with an earlier connection.
  template <class Result, class... Arguments>
  Task<Result> write(std::vector<Scope> changed, Operation operation, const Arguments&... arguments) {
    const std::shared_ptr<Link> link = co_await server_.link();
    for (const Scope& scope : changed) {
      const auto [first, last] = claimed_.equal_range(scope);
      if (std::all_of(first, last, [&link](const auto& entry) { return entry.second == link.get(); })) continue;
      throw Error(Errc::store_conflict, "the server was restarted meanwhile, and finishes what was left open");
    }
    co_return co_await server_.call<Result>(link, operation, arguments...);
  }

  Requester server_;
  ClaimedOver claimed_;
};

}  // namespace

Task<std::unique_ptr<Store>> open_for_writing(Environment& environment, const Config& config) {
  const StoreSetup setup = config.store_setup(environment, Access::write);
  std::string refusal;
  try {
    co_return co_await config.store->open(setup);
  } catch (const Error& error) {
    if (error.code() != Errc::store_locked) throw;
    refusal = error.what();
  }
  if (const std::optional<std::filesystem::path> path = socket_path(*config.store, setup)) {
    auto store = std::make_unique<RemoteStore>(environment, *path);
    if (co_await store->connect()) {
      environment.log(LogLevel::debug, "using the store through the server at " + path->string());
      co_return store;
    }
    if (is_of_another_user(*path)) refusal += ". To go through that server instead, run this command as its user";
  }
  throw Error(Errc::store_locked, refusal);
}

}  // namespace confab::store_socket
