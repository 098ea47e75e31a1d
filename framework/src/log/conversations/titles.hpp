#pragma once

#include <confab/store.hpp>
#include <string>
#include <string_view>

#include "log/transcript/record.hpp"

/// A title that a conversation was given. It is a record, so that it is erased with the turn that it may tell of.
namespace confab {

/// The first line of `text`, cut to the length of a title.
std::string title_from(std::string_view text);

Annex title_annex(std::string_view title);
/// Must be written with the annex, which is record `seq`.
StateWrite mark_title(const Scope& conversation, Seq seq);
/// Empty if it has none.
Task<std::string> read_given_title(Store& store, Scope conversation);

}  // namespace confab
