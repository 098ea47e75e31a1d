#include "log/foreign/turn_files.hpp"

#include <utility>

#include "base/images.hpp"
#include "extract/extract.hpp"
#include "extract/file_names.hpp"
#include "extract/file_types.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/texts.hpp"
#include "log/transcript/file_digest.hpp"

namespace confab::foreign {

Task<FileBytes> TurnFiles::read(Content content) {
  if (content.bytes) co_return content.bytes;
  co_return co_await files_->read(*content.entry);
}

Task<std::optional<Part>> TurnFiles::add(FileSource source, SkipCounts& skipped) {
  Content content{.bytes = std::move(source.bytes)};
  if (files_ != nullptr && !source.path.empty()) content.entry = files_->at_path(source.path);
  if (files_ != nullptr && !source.id.empty()) content.entry = files_->with_id(source.id);
  if (!content.bytes && content.entry == nullptr) {
    ++skipped[Skipped::missing_files];
    co_return std::nullopt;
  }
  // Documents have the limit of images too, so that an import needs little memory.
  const std::uint64_t size = content.bytes ? content.bytes->size() : content.entry->size;
  if (size > 0 && size <= max_image_bytes) {
    const FileBytes bytes = co_await read(content);
    const std::string name = plain_file_name(source.name.empty() && !content.bytes ? content.entry->path : source.name);
    const FileType type = type_of_file(name, *bytes);
    if (type.kind == FileType::Kind::image || type.kind == FileType::Kind::document) {
      const std::string id = file_digest(*bytes);
      added_.try_emplace(id, content);
      if (type.kind == FileType::Kind::document)
        co_return Attachment{.name = name, .media_type = type.media_type, .digest = id, .size = bytes->size()};
      co_return Image{
          .media_type = type.media_type, .digest = id, .size = bytes->size(), .name = source.name.empty() ? "" : name};
    }
  }
  ++skipped[Skipped::other_media];
  co_return std::nullopt;
}

Task<> TurnFiles::read_text(Attachment& file, FileBytes bytes) {
  const Scope text = text_scope(conversation_, file);
  std::optional<TextFacts> facts = co_await read_text_facts(store_, text);
  if (!facts) {
    Extracted extracted = co_await extract_text(environment_, file.media_type, std::move(bytes));
    facts =
        TextFacts{.pages = extracted.pages, .fault = std::move(extracted.fault), .fault_may_pass = extracted.may_pass};
    if (!extracted.passages.empty())
      facts = co_await keep_text(environment_, store_, text, std::move(extracted.passages), *facts);
  }
  file.pages = facts->pages;
  file.text_tokens = facts->passages == 0 ? 0 : facts->tokens;
  file.fault = facts->fault;
  file.fault_may_pass = facts->fault_may_pass;
}

Task<std::vector<FileHold>> TurnFiles::store(std::span<MessageFields> messages) {
  std::vector<FileHold> holds;
  for (const auto& [id, content] : std::exchange(added_, {})) {
    holds.push_back(co_await hold_file(environment_, store_, conversation_, id));
    const FileBytes bytes = co_await read(content);
    co_await keep_bytes(store_, conversation_, id, bytes);
    for (MessageFields& message : messages) {
      for (Part& part : message.parts) {
        if (auto* file = part.as<Attachment>(); file != nullptr && file->digest == id) co_await read_text(*file, bytes);
      }
    }
  }
  co_return holds;
}

}  // namespace confab::foreign
