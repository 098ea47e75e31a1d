#include "bot/service/served_store.hpp"

#include "base/quick.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/files/references.hpp"
#include "log/transcript/keys.hpp"

namespace confab {

class ServedStore::ListedClaim : public Claim {
 public:
  ListedClaim(Claims& claims, Claims::value_type name, std::unique_ptr<Claim> claim)
      : claims_(claims), place_(claims.insert(std::move(name))), claim_(std::move(claim)) {}
  ListedClaim(const ListedClaim&) = delete;
  ListedClaim& operator=(const ListedClaim&) = delete;
  ~ListedClaim() override { claims_.erase(place_); }

  [[nodiscard]] bool is_held() const override { return claim_->is_held(); }

 private:
  Claims& claims_;
  Claims::iterator place_;
  std::unique_ptr<Claim> claim_;
};

ServedStore::Sharing::Sharing(ServedStore& store) : store_(store) {
  ++store.sharers_;
  for (const auto& let_go : store.when_shared_) let_go();
}

ServedStore::ServedStore(std::unique_ptr<Store> durable, std::unique_ptr<Store> memory, std::string unstored_prefix,
                         Workers* workers)
    : durable_(std::move(durable)),
      memory_(std::move(memory)),
      unstored_prefix_(std::move(unstored_prefix)),
      workers_(workers) {}

bool ServedStore::is_unstored_mark(const StateWrite& write) const {
  if (!write.scope.owner.empty()) return false;
  if (index_keys::names_conversation(write.key))
    return is_unstored(index_keys::conversation_in(write.scope.bot, write.key));
  if (!write.key.starts_with(file_keys::loose_prefix)) return false;
  return is_unstored(reference_marked_by(write.scope.bot, write.key).conversation);
}

Task<> ServedStore::append(const Append& append) {
  return is_unstored(append.conversation) ? append_unstored(append) : durable_->append(append);
}

Task<> ServedStore::append_unstored(const Append& given) {
  std::size_t bytes = 0;
  for (const StoredRecord& record : given.records) bytes += record.json.size();
  Append append;
  const auto copy = [&] { append = given; };
  if (workers_ != nullptr && bytes > quick_bytes) {
    co_await workers_->run(copy);
  } else {
    copy();
  }
  // Nobody is to list it, or to finish its turn after a crash.
  std::erase_if(append.state, [this](const StateWrite& write) {
    return write.key.starts_with(keys::open_prefix) || index_keys::includes(write.key) || is_unstored_mark(write);
  });
  co_await memory_->append(append);
}

Task<bool> ServedStore::write_state(const std::vector<StateWrite>& writes) {
  if (std::ranges::any_of(writes, [this](const StateWrite& write) { return is_unstored_mark(write); }))
    return write_without_marks(writes);
  return (writes.empty() ? *durable_ : home_of(writes.front().scope)).write_state(writes);
}

Task<bool> ServedStore::write_without_marks(std::vector<StateWrite> writes) {
  std::erase_if(writes, [this](const StateWrite& write) { return is_unstored_mark(write); });
  co_return writes.empty() || co_await home_of(writes.front().scope).write_state(writes);
}

Task<> ServedStore::erase_unstored(Scope scope) {
  const Scope owner{scope.bot, scope.owner};
  const std::optional<Scope> home = Scope{scope.bot, scope.owner, file_home(scope)};
  for (;;) {
    co_await memory_->erase(scope);

    std::vector<Scope> first = co_await memory_->list(owner, home, 1);
    if (first.empty() || !first.front().conversation.starts_with(home->conversation)) co_return;
    scope = std::move(first.front());
  }
}

Task<std::unique_ptr<Claim>> ServedStore::claim(const Scope& scope, const std::string& job) {
  std::unique_ptr<Claim> claim = co_await home_of(scope).claim(scope, job);
  if (claim) claim = std::make_unique<ListedClaim>(claims_, std::pair(scope, job), std::move(claim));
  co_return claim;
}

Task<std::optional<std::string>> ServedStore::holder(const Scope& scope, const std::string& job) {
  // Unshared, a claim may be that of an idle conversation, which holds up nobody.
  if (!is_shared()) co_return std::nullopt;
  if (!durable_->is_shared() && claims_.contains({scope, job})) co_return "";
  co_return co_await home_of(scope).holder(scope, job);
}

}  // namespace confab
