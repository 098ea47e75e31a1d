#pragma once

#include <confab/store.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "log/conversations/conversations.hpp"
#include "log/history/end_user_data.hpp"
#include "log/quotes/sources.hpp"

/// docs/formats/export.md gives the format.
namespace confab {

/// An export without files has version 1, which every release reads.
constexpr int export_version = 2;

/// Streams all that is in and below the scopes of `selection` to `write`, in pieces of whole lines.
/// It may run while another process writes: each conversation is cut where one of its appends ended.
/// It leaves out the copies of what has been forgotten or erased.
Task<> export_history(Store& store, std::string bot, std::vector<Scope> selection,
                      std::function<void(std::string_view)> write, OnProgress progress, PersonOf person_of = {});

/// Likewise, for one end user's conversations and their part of the owners' state.
Task<> export_end_user_data(Store& store, std::string bot, const EndUserData& data,
                            std::function<void(std::string_view)> write, OnProgress progress, PersonOf person_of);

/// Whether that key of a bot's state is neither exported nor imported.
bool is_the_stores_own(std::string_view key);

/// A record's or a state entry's line is one of these, the stored bytes, and a closing brace.
constexpr std::string_view record_line_start = R"({"record":)";
std::string state_line_start(std::string_view key);

}  // namespace confab
