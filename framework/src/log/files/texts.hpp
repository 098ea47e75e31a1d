#pragma once

#include <confab/environment.hpp>
#include <confab/message.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/passage.hpp"

/// The text of a file. Each passage is a user's message, so it is indexed, embedded and quoted as any other is.
namespace confab {

/// What reading a file came to.
struct TextFacts {
  std::uint32_t pages = 0;
  /// `keep_text` sets these two. The tokens are those of `read_whole_text`.
  std::uint64_t passages = 0;
  std::int64_t tokens = 0;
  std::string fault;
  /// As in `Attachment`. It is not stored, since such a file is read again.
  bool fault_may_pass = false;
  /// Of a recording, which has no passages.
  std::string transcript;
  /// Of one of a plugin's documents. A sent file's name is in the message that brought it.
  std::string name;

  [[nodiscard]] std::string encode() const;
  static TextFacts decode(std::string_view stored);
};

/// Nothing unless `keep_text` has ended.
Task<std::optional<TextFacts>> read_text_facts(Store& store, Scope text);
/// Numbers the passages from 1, in place of any that a crash left. Others' writes do not wait long for it.
/// A copy gives the time at which its original was `written`, by which quotes know it.
Task<TextFacts> keep_text(Environment& environment, Store& store, Scope text, std::vector<FilePassage> passages,
                          TextFacts facts, std::optional<Time> written = std::nullopt);
/// It does nothing if `target` is whole, or `source` is not.
Task<> copy_text(Environment& environment, Store& from, Scope source, Store& to, Scope target);
/// With its index entries and vectors. If it may have been quoted, see `erasure_count`.
Task<> erase_text(Environment& environment, Store& store, Scope text);

/// Up to `limit`, from number `first`.
Task<std::vector<Message>> read_passages(Store& store, Scope text, Seq first, std::size_t limit);
Task<> visit_passages(Store& store, Scope text, std::function<void(const Message&)> visit);
/// `FilePassage::place`.
std::string place_of(const Message& passage);
/// As a model is given it, with a line such as "[page 3]" where a page or sheet begins. Empty if it has been erased.
Task<std::string> read_whole_text(Store& store, Scope text);

}  // namespace confab
