#include "history/remote_erasure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <map>
#include <set>

#include "config/config.hpp"
#include "history/draft.hpp"
#include "providers/remote_objects.hpp"
#include "support/async.hpp"

namespace confab {
namespace {

/// The value of an entry whose history has been erased. Its age can no longer be told, nor does it matter.
constexpr std::string_view erased_mark = R"({"erased":true})";

Task<std::vector<RemoteCopy>> find_copies(Store& store, Erasure erasure) {
  std::vector<RemoteCopy> copies = co_await read_remote_copies(store, erasure.selection.front().bot);
  std::vector<std::string> selected(erasure.selection.size());
  std::ranges::transform(erasure.selection, selected.begin(), remote_objects::prefix_for);
  std::erase_if(copies, [&](const RemoteCopy& copy) {
    return std::ranges::none_of(selected, [&](const std::string& prefix) { return copy.prefix.starts_with(prefix); });
  });
  if (copies.empty() || !erasure.before) co_return copies;

  // A remote object may hold any turn of its conversation, so all go when one turn does.
  std::set<std::string> touched;
  erasure.dry_run = true;
  co_await erase_history(store, std::move(erasure), [&](const ErasedConversation& erased) {
    touched.insert(remote_objects::prefix_for(erased.scope));
  });
  std::erase_if(copies, [&](const RemoteCopy& copy) {
    return copy.entry.value != erased_mark && !touched.contains(copy.prefix);
  });
  co_return copies;
}

class Eraser {
 public:
  Eraser(Environment& environment, Store& store, Scope bot, RemoteErasure& result)
      : environment_(environment), store_(store), bot_(std::move(bot)), result_(result) {}

  Task<> run(const Registry& registry, const std::filesystem::path& bot_file) {
    co_await mark_erased();
    try {
      config_ = load_config(bot_file, registry, environment_, ConfigUse::models);
      for (const ModelConfig& entry : config_.models) {
        providers_.push_back(entry.provider->create(environment_, entry.model, entry.options));
      }
    } catch (const Error& error) {
      result_.cause = error.what();
      co_return;
    }
    std::map<std::string, std::vector<RemoteCopy>> by_maker;
    for (RemoteCopy& copy : std::exchange(result_.remaining, {})) by_maker[copy.maker].push_back(std::move(copy));
    for (auto& group : by_maker) co_await delete_all(group.first, std::move(group.second));
    for (const auto& provider : providers_) co_await provider->close();
  }

 private:
  Task<> mark_erased() {
    Batch batch;
    for (const RemoteCopy& copy : result_.remaining) {
      batch.add(StateWrite{bot_, copy.entry.key, std::string(erased_mark)});
      if (batch.is_full()) co_await batch.write(store_);
    }
    co_await batch.write(store_);
  }

  /// The file may name another model by now, and any model of the same service will do.
  [[nodiscard]] Provider* provider_for(const std::string& maker) const {
    Provider* found = nullptr;
    for (const auto& provider : providers_) {
      const std::string& own = provider->rules().maker;
      if (own == maker) return provider.get();
      if (found == nullptr && service_of(own) == service_of(maker)) found = provider.get();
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
  RemoteErasure& result_;
  Config config_;
  std::vector<std::unique_ptr<Provider>> providers_;
};

}  // namespace

std::string service_of(const std::string& maker) { return maker.substr(0, maker.find(' ', maker.find(' ') + 1)); }

Task<RemoteErasure> erase_remote_copies(Environment& environment, const Registry& registry,
                                        const std::filesystem::path& bot_file, Store& store, const Erasure& erasure) {
  RemoteErasure result;
  result.remaining = co_await find_copies(store, erasure);
  if (result.remaining.empty() || erasure.dry_run) co_return result;
  Eraser eraser(environment, store, Scope{.bot = erasure.selection.front().bot}, result);
  co_await eraser.run(registry, bot_file);
  co_return result;
}

}  // namespace confab
