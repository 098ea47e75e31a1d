#include "engine/collections/batch.hpp"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <cstdint>
#include <utility>

#include "base/limits.hpp"
#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "extract/extract.hpp"
#include "extract/file_types.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/texts.hpp"

namespace confab {
namespace {

/// Enough to share a sync well, and few enough for a turn's write not to wait long behind them.
constexpr std::size_t most_read_at_once = 16;
constexpr std::size_t most_bytes_at_once = 16 * limits::mib;
constexpr std::size_t most_staged = 512;
constexpr Duration longest_staged = std::chrono::milliseconds(200);

/// The same on a second try, which so takes the place of whatever a crash left of the first, even unknown to the store.
std::string next_text_id(const std::string& name, const Cataloged* current) {
  const std::string stem = digest(name, 32);
  std::uint64_t version = 0;
  if (current != nullptr && current->id.size() > stem.size())
    std::from_chars(&current->id[stem.size()], current->id.data() + current->id.size(), version);
  return fmt::format("{}{}", stem, version + 1);
}

}  // namespace

Task<> DocumentBatch::begin() {
  co_await catalog_.update();
  const bool may_have_leftovers = !catalog_.exists() || catalog_.is_open();
  co_await catalog_.write({}, true);
  if (!may_have_leftovers) co_return;

  std::set<std::string> current;
  for (const auto& [name, document] : catalog_.documents()) {
    if (!document.id.empty()) current.insert(document_scope(collection_, document.id).conversation);
  }
  std::vector<Scope> leftovers;
  ScopeReader scopes(home_.store, collection_);
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (!scope->conversation.empty() && !current.contains(scope->conversation)) leftovers.push_back(*scope);
  }
  co_await erase_texts(home_, std::move(leftovers));
}

Task<> DocumentBatch::put(Documents::Entry entry, FileBytes bytes) {
  co_await wait_until([&] {
    const bool has_room = reading_ < most_read_at_once && reading_bytes_ + bytes->size() <= most_bytes_at_once;
    return (has_room || reading_ == 0) && staged_.size() < most_staged && !pending_.contains(entry.name);
  });
  pending_.insert(entry.name);
  ++reading_;
  reading_bytes_ += bytes->size();
  start([this, entry, bytes]() -> Task<> {
    Cataloged document = co_await read(entry, bytes);
    --reading_;
    reading_bytes_ -= bytes->size();
    stage(entry.name, std::move(document));
  });
}

Task<> DocumentBatch::set(std::string name, std::optional<Cataloged> document) {
  co_await wait_until([&] { return staged_.size() < most_staged && !pending_.contains(name); });
  pending_.insert(name);
  stage(name, std::move(document));
}

Task<> DocumentBatch::finish() {
  is_finishing_ = true;
  if (reading_ == 0) is_due_.set();
  co_await wait_until([this] { return pending_.empty() && !is_committing_; });
  co_await home_.index(collection_);
  co_await catalog_.write({}, false);
  home_.embed_soon(collection_);
}

Task<> DocumentBatch::close() {
  tasks_.cancel_all();
  return tasks_.join();
}

Task<> DocumentBatch::wait_until(std::function<bool()> holds) {
  while (!failure_ && !holds()) {
    changed_.reset();
    co_await changed_.wait();
  }
  if (failure_) throw Error(*failure_);
}

void DocumentBatch::start(std::function<Task<>()> work) {
  tasks_.spawn([this, started = std::move(work)]() -> Task<> {
    const std::optional<Error> failure = co_await attempt(started());
    if (!failure_) failure_ = failure;
    changed_.set();
  });
}

Task<Cataloged> DocumentBatch::read(Documents::Entry entry, FileBytes bytes) {
  Environment& environment = home_.environment;
  Cataloged document{.entry = std::move(entry)};
  FileType type;
  co_await environment.workers().run([&] {
    document.digest = digest(*bytes, 32);
    type = type_of_file(document.entry.name, *bytes);
  });
  const Cataloged* known = catalog_.find(document.entry.name);
  if (known != nullptr && known->digest == document.digest && !known->may_pass) {
    document.id = known->id;
    document.entry.fault = known->entry.fault;
    co_return document;
  }
  if (type.kind == FileType::Kind::image || type.kind == FileType::Kind::audio) {
    document.entry.fault = "it is a picture or a recording, and only documents are read";
    co_return document;
  }

  Extracted extracted;
  {
    Gate::Ticket ticket(extractors_);
    co_await ticket.wait();
    extracted = co_await extract_text(environment, type.media_type, bytes, Secrets::removed);
  }
  if (extracted.passages.empty()) {
    document.entry.fault = environment.redact(std::move(extracted.fault));
    document.may_pass = extracted.may_pass;
    document.tried = environment.clock().now();
    co_return document;
  }
  document.id = next_text_id(document.entry.name, catalog_.find(document.entry.name));
  TextFacts facts{.pages = extracted.pages, .name = document.entry.name};
  co_await keep_text(environment, home_.store, document_scope(collection_, document.id), std::move(extracted.passages),
                     std::move(facts));
  co_return document;
}

void DocumentBatch::stage(const std::string& name, std::optional<Cataloged> document) {
  staged_.emplace(name, std::move(document));
  if (staged_.size() >= most_staged || (is_finishing_ && reading_ == 0)) is_due_.set();
  if (!std::exchange(is_committing_, true)) start([this] { return keep_committing(); });
}

Task<> DocumentBatch::keep_committing() {
  const ScopeExit end([this] { is_committing_ = false; });
  while (!staged_.empty()) {
    const Alarm alarm(home_.environment.clock(), longest_staged, [this] { is_due_.set(); });
    if (!is_finishing_ || reading_ > 0) co_await is_due_.wait();
    is_due_.reset();
    co_await commit();
  }
}

Task<> DocumentBatch::commit() {
  DocumentCatalog::Changes changes = std::exchange(staged_, {});
  changed_.set();
  std::vector<std::string> names;
  std::vector<Scope> replaced;
  for (const auto& [name, document] : changes) {
    names.push_back(name);
    const Cataloged* known = catalog_.find(name);
    if (known != nullptr && !known->id.empty() && (!document || document->id != known->id))
      replaced.push_back(document_scope(collection_, known->id));
  }
  co_await catalog_.write(std::move(changes), true);
  co_await erase_texts(home_, std::move(replaced));
  for (const std::string& name : names) pending_.erase(name);
  done_ += names.size();
  unindexed_ += names.size();
  changed_.set();
  // To find what the index lacks, a store may have to look at every document.
  const bool is_hurried = !staged_.empty() && 16 * unindexed_ < catalog_.documents().size();
  if (is_hurried || (is_finishing_ && pending_.empty())) co_return;
  unindexed_ = 0;
  co_await home_.index(collection_);
}

}  // namespace confab
