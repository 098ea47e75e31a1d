#include "simulation/files.hpp"

#include <confab/async.hpp>
#include <memory>
#include <set>
#include <string>

#include "base/strings.hpp"
#include "engine/api/engine.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/files/chunks.hpp"
#include "log/files/references.hpp"
#include "log/files/texts.hpp"

namespace confab::simulation {
namespace {

const Scope archivist{"bot", "cy"};

Attachment file_of(std::string name, std::string bytes) {
  return {.name = std::move(name), .bytes = std::make_shared<const std::string>(std::move(bytes))};
}

Task<> check_bytes(World& world, Store& store, const Scope& bytes) {
  const std::optional<std::uint64_t> size = co_await stored_size(store, bytes);
  std::string content;
  ChunkReader chunks(store, bytes, size.value_or(0));
  while (const auto chunk = co_await chunks.next()) content += decode_base64(*chunk).value_or("");
  if (!size || digest(content, 64) != digest_of_file(bytes)) world.fail(1, "a reference has lost its bytes");
  world.count("files checked");
}

/// Adds the file scopes that a conversation or an owner keeps to `kept`. A draft's need not be whole yet.
Task<> check_references(World& world, Store& store, const Scope& scope, std::set<Scope>& kept) {
  std::set<Scope> bytes;
  std::set<Scope> texts;
  if (scope.conversation.empty()) {
    for (const Upload& upload : co_await read_uploads(store, scope, std::nullopt, 1000))
      bytes.insert(bytes_scope(scope, upload.file.digest));
  } else {
    RecordReader records(store, scope);
    while (const StoredRecord* stored = co_await records.next()) {
      if (stored->json.find(R"("digest":)") == std::string::npos) continue;
      const Record record = decode_record(*stored);
      for (const Part& part : record.as<Message>()->parts()) {
        if (const auto* image = part.as<Image>()) bytes.insert(bytes_scope(scope, image->digest));
        const auto* file = part.as<Attachment>();
        if (file != nullptr) bytes.insert(bytes_scope(scope, file->digest));
        if (file != nullptr && file->text_tokens > 0) texts.insert(text_scope(scope, *file));
      }
    }
  }
  kept.insert(bytes.begin(), bytes.end());
  kept.insert(texts.begin(), texts.end());
  if (!scope.conversation.empty() && co_await is_draft(store, scope)) co_return;
  for (const Scope& each : bytes) co_await check_bytes(world, store, each);
  for (const Scope& text : texts) {
    if ((co_await read_whole_text(store, text)).empty()) world.fail(1, "a reference has lost its text");
  }
}

}  // namespace

Part sample_file(std::size_t number) {
  if (number % 2 == 0) return file_of("notes.txt", fmt::format("The lease has {} clauses.\n", number));
  return file_of("photo.png", fmt::format("\x89PNG\r\n\x1A\n{}", number));
}

Task<> Archivist::work(Environment& environment, BotService& bot, Store& store) {
  if (!scenario_.has_archivist) co_return;
  TaskGroup hands(environment);
  for (int hand = 0; hand < 2; ++hand) hands.spawn([&] { return do_chores(bot); });
  co_await hands.join();
  const Door door = bot.door(this_program);
  if (world_.is_alive() && co_await tolerate(erase(door, some_conversation())) && world_.is_alive())
    co_await tolerate(check_files(world_, store, archivist, true));
}

Task<> Archivist::do_chores(BotService& bot) {
  const Door door = bot.door(this_program);
  for (std::size_t left = world_.dice.between(1, 5); left > 0 && world_.is_alive(); --left)
    co_await tolerate(do_chore(door));
}

Task<bool> Archivist::tolerate(Task<> chore) {
  const bool was_healed = world_.is_healed();
  const std::optional<Error> failure = co_await attempt(std::move(chore));
  if (!failure) co_return true;
  world_.note("the chore failed: {}", failure->what());
  const bool is_refusal = failure->code() == Errc::not_found || failure->code() == Errc::already_exists;
  if (was_healed && world_.is_alive() && !is_refusal) world_.fail(5, "a chore failed: {}", failure->what());
  co_return false;
}

Scope Archivist::some_conversation() {
  return {archivist.bot, archivist.owner, fmt::format("f{}", world_.dice.below(3))};
}

Task<> Archivist::do_chore(const Door& door) {
  Dice& dice = world_.dice;
  const Scope conversation = some_conversation();
  const std::size_t roll = dice.below(13);
  world_.note("chore {} in {}", roll, conversation.conversation);
  if (roll < 4) {
    co_await store_message(door, conversation);
  } else if (roll < 7) {
    const Address& other = scenario_.conversations[dice.below(scenario_.conversations.size())];
    const Scope source = roll == 4 ? door.scope_of(other) : some_conversation();
    co_await door.fork(source, conversation, std::nullopt);
    world_.count("forks");
  } else if (roll < 8) {
    co_await door.upload(archivist, *sample_file(dice.below(4)).as<Attachment>(), "user_data");
  } else if (roll < 10) {
    co_await door.figures(Time());
  } else if (roll < 11) {
    co_await door.label(conversation, {.is_pinned = dice.percent(70)});
  } else {
    co_await erase(door, conversation);
  }
}

Task<> Archivist::store_message(const Door& door, Scope conversation) {
  Dice& dice = world_.dice;
  MessageFields message{.parts = {sample_file(dice.below(4)), sample_file(dice.below(4))}, .author = archivist.owner};
  // It takes more than one append.
  if (dice.percent(3)) message.parts.emplace_back(file_of("large.bin", std::string(400'000, '\0')));
  Commit commit;
  commit.add(TurnStart{});
  commit.add(std::move(message));
  commit.add(TurnEnd{.model = "none", .calls = {{.model = "none", .cost = 0.5}}});
  co_await door.engine().prepare(std::move(conversation), [&](const auto& held) -> Task<> {
    co_await door.engine().take_in_files(held, commit, archivist.owner);
    co_await held->commit(std::move(commit));
  });
}

Task<> Archivist::erase(const Door& door, Scope conversation) {
  Dice& dice = world_.dice;
  Erasure erasure{.selection = {std::move(conversation)}, .scrub = false};
  const std::size_t roll = dice.below(6);
  if (roll < 2) erasure.selection = {archivist};
  if (roll == 0) erasure.before = world_.now() - dice.up_to(Duration(200));
  if (roll == 2) erasure.spans.add(1, 3);
  co_await door.erase(std::move(erasure), {});
  world_.count("erasures");
}

Task<> check_files(World& world, Store& store, Scope within, bool has_erased) {
  // Read first, since a sweep may be running.
  std::set<Scope> marked;
  StateReader marks(store, {.bot = within.bot}, marks_within(within));
  while (const StateEntry* mark = co_await marks.next()) {
    const FileReference reference = reference_marked_by(within.bot, mark->key);
    if (!has_erased || reference.role.empty()) marked.insert(bytes_scope(reference.conversation, reference.digest));
  }
  std::set<Scope> kept;
  NamedScopeReader named(store, within);
  while (const std::optional<Scope> scope = co_await named.next()) {
    if (!scope->owner.empty()) co_await check_references(world, store, *scope, kept);
  }
  ScopeReader all(store, within);
  while (const std::optional<Scope> scope = co_await all.next()) {
    if (is_file_scope(*scope) && !kept.contains(*scope) && !marked.contains(bytes_beside(*scope)))
      world.fail(7, "{:?} has outlived its last reference", scope->conversation);
  }
}

}  // namespace confab::simulation
