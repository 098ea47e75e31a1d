#include "engine/files/take_in.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/file_tally.hpp"
#include "base/images.hpp"
#include "base/limits.hpp"
#include "base/strings.hpp"
#include "engine/files/reading.hpp"
#include "extract/file_names.hpp"
#include "extract/file_types.hpp"
#include "log/conversations/end_users.hpp"
#include "log/files/bytes.hpp"
#include "log/files/new_bytes.hpp"
#include "log/transcript/file_digest.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

bool is_file(const Part& part) {
  const auto* image = part.as<Image>();
  return image != nullptr ? !image->data.empty() || !image->digest.empty() : part.as<Attachment>() != nullptr;
}

std::vector<MessageFields*> messages_with_files(Commit& commit) {
  std::vector<MessageFields*> messages;
  for (auto& record : commit.records) {
    auto* message = std::get_if<MessageFields>(&record);
    if (message != nullptr && std::ranges::any_of(message->parts, is_file)) messages.push_back(message);
  }
  return messages;
}

/// As `Context::end_user` will give it once the commit is stored.
std::string end_user_after(const Window& window, const Commit& commit) {
  Checkpoint checkpoint = window.checkpoint;
  const auto* settings = last_of<TurnSettings>(window.open_turn);
  for (const auto& record : commit.records) {
    const auto* body = std::get_if<Record::Body>(&record);
    if (body == nullptr) continue;
    checkpoint.apply({.body = *body});
    if (const auto* given = std::get_if<TurnSettings>(body)) settings = given;
  }
  return end_user_of_turn(checkpoint, settings);
}

/// Of what its sender filled in, only the name is believed.
FileType::Kind identify(Attachment& file, NewBytes& files) {
  const std::string name = plain_file_name(file.name);
  const FileType type = type_of_file(name, *file.bytes, file.media_type);
  file = {.name = name,
          .bytes = file.bytes,
          .media_type = type.media_type,
          .digest = file_digest(*file.bytes),
          .size = file.bytes->size(),
          .for_user = file.for_user};
  files[file.digest] = file.bytes;
  return type.kind;
}

/// Gives each file its digest, and makes an `Image` of each that a model can be shown. It blocks.
void identify(MessageFields& message, NewBytes& files) {
  std::size_t image_bytes = 0;
  for (Part& part : message.parts) {
    if (!is_file(part)) continue;
    if (auto* image = part.as<Image>()) {
      if (!image->name.empty()) image->name = plain_file_name(image->name);
      make_reference(*image, files);
      image_bytes += encoded_size(*image);
      continue;
    }
    Attachment& file = *part.as<Attachment>();
    file.for_user = file.for_user && message.role == Role::tool;
    if (!file.bytes) {
      files.try_emplace(file.digest);
    } else if (identify(file, files) == FileType::Kind::image && !file.for_user) {
      Image image{.media_type = file.media_type, .digest = file.digest, .size = file.size, .name = file.name};
      if (file.size > max_image_bytes) {
        file.fault = fmt::format("an image may have {} MiB; scale it down", max_image_bytes / limits::mib);
      } else if (image_bytes + encoded_size(image) > ImageLoad::max_bytes) {
        file.fault = "the images of this message are too large together; send this one by itself";
      } else {
        image_bytes += encoded_size(image);
        part = std::move(image);
      }
    }
  }
}

/// All that the work uses, since a cancelled turn does not wait for it.
struct Arrival {
  Scope conversation;
  std::string end_user;
  std::string user;
  TraceContext caller;
  std::vector<MessageFields> messages;
  std::vector<FileHold> holds;
};

Task<> keep_all_bytes(BotCore& bot, Arrival& arrival, const NewBytes& files) {
  // In order of digest, so that two messages with the same files cannot wait for each other.
  for (const auto& [id, bytes] : files) {
    arrival.holds.push_back(co_await hold_file(bot.environment, *bot.store, arrival.conversation, id));
    if (bytes) {
      co_await keep_bytes(*bot.store, arrival.conversation, id, bytes);
    } else if (!co_await has_bytes(*bot.store, arrival.conversation, id)) {
      throw Error(Errc::not_found, "a file of this message has been erased; send the file again");
    }
  }
}

Task<> read_files(BotCore& bot, const Arrival& arrival, MessageFields& message) {
  std::vector<Part>& parts = message.parts;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    auto* file = parts[at].as<Attachment>();
    if (file == nullptr) continue;
    file->form = Attachment::Form::name;
    const Text* next = at + 1 < parts.size() ? parts[at + 1].as<Text>() : nullptr;
    std::string transcript;
    if (!file->for_user && (next == nullptr || !next->transcribed)) {
      file->end_user = arrival.end_user;
      const std::string& sender = arrival.user.empty() ? message.author : arrival.user;
      const User payer = bot.config.user(sender.empty() ? arrival.conversation.owner : sender);
      transcript =
          co_await read_attachment(bot, arrival.conversation, *file,
                                   message.role == Role::user ? std::optional(payer) : std::nullopt, arrival.caller);
    }
    file->bytes = nullptr;
    if (transcript.empty()) continue;
    parts.emplace(parts.begin() + static_cast<std::ptrdiff_t>(++at),
                  Text{.text = std::move(transcript), .transcribed = true});
  }
}

Task<> take_in(BotCore& bot, std::shared_ptr<Arrival> arrival) {
  NewBytes files;
  co_await bot.environment.workers().run([&] {
    for (MessageFields& message : arrival->messages) identify(message, files);
  });
  co_await keep_all_bytes(bot, *arrival, files);
  files.clear();
  for (MessageFields& message : arrival->messages) co_await read_files(bot, *arrival, message);
}

}  // namespace

void check_files(const std::vector<Part>& parts) {
  FileTally tally;
  for (const Part& part : parts) {
    const auto* file = part.as<Attachment>();
    if (file == nullptr) continue;
    if (!file->bytes && file->digest.empty())
      throw Error(Errc::invalid_input, fmt::format("the file {} has no `bytes`", plain_file_name(file->name)));
    tally.add(plain_file_name(file->name), file->bytes ? file->bytes->size() : 0);
  }
}

Task<> take_in_files(BotCore& bot, const Conversation& conversation, Commit& commit, std::string user,
                     TraceContext caller) {
  const std::vector<MessageFields*> messages = messages_with_files(commit);
  if (messages.empty() || commit.held_files) co_return;
  for (const MessageFields* message : messages) check_files(message->parts);

  const auto arrival = std::make_shared<Arrival>(
      Arrival{conversation.scope(), end_user_after(conversation.window(), commit), std::move(user), std::move(caller)});
  for (MessageFields* message : messages) arrival->messages.push_back(std::move(*message));
  const std::shared_ptr<StopSource> stop = conversation.running;
  const auto work = [&bot, arrival] { return take_in(bot, arrival); };
  if (co_await bot.supervisor.run(work, std::nullopt, stop.get()) != Supervisor::Ending::finished)
    throw Error(Errc::cancelled, "cancelled while its files were being read");
  for (std::size_t at = 0; at < messages.size(); ++at) *messages[at] = std::move(arrival->messages[at]);
  commit.held_files = std::make_shared<std::vector<FileHold>>(std::move(arrival->holds));
}

Task<Message> with_image_data(Store& store, Scope conversation, Message message) {
  std::vector<Part> parts = message.parts();
  for (Part& part : parts) {
    auto* image = part.as<Image>();
    if (image == nullptr || image->digest.empty()) continue;
    const auto fetch = [&]() -> Task<> { image->data = co_await read_base64(store, conversation, image->digest); };
    // The request has words in place of one that is gone.
    const std::optional<Error> failure = co_await attempt(fetch());
    if (failure && failure->code() != Errc::not_found) throw Error(*failure);
  }
  co_return message.with_parts(std::move(parts));
}

}  // namespace confab
