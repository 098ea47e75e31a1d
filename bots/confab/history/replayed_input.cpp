#include "history/replayed_input.hpp"

#include <utility>

namespace confab {

ReplayedInput::ReplayedInput(Environment& environment, const std::filesystem::path& file, Input& input)
    : input_(input) {
  if (file != "-" && input.size()) twin_.emplace(environment, file);
}

Task<std::string_view> ReplayedInput::read_first() {
  if (twin_) co_return co_await twin_->read();
  const std::string_view piece = co_await input_.read();
  spool_.add(piece, 0);
  co_return piece;
}

Task<std::string_view> ReplayedInput::read_again() {
  if (replayed_ == spool_.end()) co_return co_await input_.read();
  foreign::TextSpool::Entry entry = spool_.read(replayed_);
  replayed_ = entry.next;
  piece_ = std::move(entry.text);
  co_return piece_;
}

}  // namespace confab
