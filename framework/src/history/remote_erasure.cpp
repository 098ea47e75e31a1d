#include "history/remote_erasure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <map>
#include <set>

#include "history/draft.hpp"
#include "providers/remote_objects.hpp"
#include "support/async.hpp"

namespace confab {
namespace {

/// The value of an entry whose history has been erased. Its age can no longer be told, nor does it matter.
constexpr std::string_view erased_mark = R"({"erased":true})";

Task<std::vector<RemoteCopy>> find_copies(Store& store, Erasure erasure) {
  std::vector<RemoteCopy> copies = co_await read_remote_copies(store, erasure.selection.front().bot);
  if (copies.empty()) co_return copies;
  std::vector<std::string> selected(erasure.selection.size());
  std::ranges::transform(erasure.selection, selected.begin(), remote_objects::prefix_for);

  // A remote object may hold any turn of its conversation, so all go when one turn does.
  std::set<std::string> touched;
  if (erasure.before || !erasure.authors.empty()) {
    erasure.dry_run = true;
    const auto note = [&](const ErasedConversation& erased) {
      touched.insert(remote_objects::prefix_for(erased.scope));
    };
    const std::optional<Error> failure = co_await attempt(erase_history(store, erasure, note));
    if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
  }
  std::erase_if(copies, [&](const RemoteCopy& copy) {
    if (touched.contains(copy.prefix)) return false;
    if (erasure.before && copy.entry.value != erased_mark) return true;
    return std::ranges::none_of(selected, [&](const std::string& prefix) { return copy.prefix.starts_with(prefix); });
  });
  co_return copies;
}

class Eraser {
 public:
  Eraser(Environment& environment, Store& store, Scope bot, const std::vector<Provider*>& providers,
         RemoteErasure& result)
      : environment_(environment), store_(store), bot_(std::move(bot)), providers_(providers), result_(result) {}

  Task<> run(std::vector<RemoteCopy> copies) {
    std::map<std::string, std::vector<RemoteCopy>> by_maker;
    for (RemoteCopy& copy : copies) by_maker[copy.maker].push_back(std::move(copy));
    for (auto& group : by_maker) co_await delete_all(group.first, std::move(group.second));
  }

 private:
  /// The file may name another model by now, and any model of the same service will do.
  [[nodiscard]] Provider* provider_for(const std::string& maker) const {
    Provider* found = nullptr;
    for (Provider* provider : providers_) {
      const std::string& own = provider->rules().maker;
      if (own == maker) return provider;
      if (found == nullptr && service_of(own) == service_of(maker)) found = provider;
    }
    return found;
  }

  Task<> delete_all(const std::string& maker, std::vector<RemoteCopy> copies) {
    std::vector<bool> is_gone(copies.size());
    if (Provider* provider = provider_for(maker)) {
      const std::optional<Error> failure =
          co_await remote_objects::delete_each(environment_, copies.size(), [&](std::size_t index) -> Task<> {
            co_await provider->delete_remote(copies[index].object);
            const std::vector<StateWrite> unlisting{{.scope = bot_, .key = copies[index].entry.key}};
            co_await store_.write_state(unlisting);
            is_gone[index] = true;
            ++result_.deleted;
          });
      if (failure) result_.cause = excerpt(environment_.redact(failure->what()), 500);
    } else {
      result_.cause = fmt::format("the bot's file no longer has a model of {}", service_of(maker));
    }
    for (std::size_t index = 0; index < copies.size(); ++index) {
      if (!is_gone[index]) result_.remaining.push_back(std::move(copies[index]));
    }
  }

  Environment& environment_;
  Store& store_;
  Scope bot_;
  const std::vector<Provider*>& providers_;
  RemoteErasure& result_;
};

}  // namespace

std::string service_of(const std::string& maker) { return maker.substr(0, maker.find(' ', maker.find(' ') + 1)); }

Task<std::vector<RemoteCopy>> condemn_remote_copies(Store& store, const Erasure& erasure) {
  std::vector<RemoteCopy> copies = co_await find_copies(store, erasure);
  if (erasure.dry_run) co_return copies;
  Batch batch;
  for (const RemoteCopy& copy : copies) {
    batch.add(StateWrite{{.bot = erasure.selection.front().bot}, copy.entry.key, std::string(erased_mark)});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
  co_return copies;
}

Task<RemoteErasure> delete_remote_copies(Environment& environment, Store& store, std::string bot,
                                         std::vector<RemoteCopy> copies, std::vector<Provider*> providers) {
  RemoteErasure result;
  Eraser eraser(environment, store, Scope{.bot = std::move(bot)}, providers, result);
  co_await eraser.run(std::move(copies));
  co_return result;
}

}  // namespace confab
