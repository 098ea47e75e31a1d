#pragma once

#include <confab/options.hpp>
#include <confab/visitor.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

struct Config;

/// A file's `visitors`, but for its `budget`, which a plugin enforces.
struct VisitorRules {
  /// As `plain_origin` gives them.
  std::vector<std::string> origins;
  std::vector<std::string> tools;
  bool admits_anonymous = true;
  /// Empty only if nobody is admitted anonymously, or in a rehearsal.
  Secret secret;
  /// Empty if no site vouches for anyone.
  Secret site_secret;
  std::size_t messages_per_minute = 0;
  std::int64_t messages_per_day = 0;
  std::size_t max_message_bytes = 0;
  /// For placing a fault.
  Options options;
};

Option describe_visitors();
/// Null if the file, whose keys are `root`, takes no visitors. Copes with values that are absent for being wrong.
std::shared_ptr<const VisitorRules> read_visitors(const Options& root);

/// Whether a turn in a conversation of `owner` may have that tool.
bool may_use_tool(const Config& config, std::string_view owner, std::string_view tool);

/// Why `text` is no web origin, with the fix.
std::optional<std::string> fault_in_origin(const std::string& text);
/// An origin as a browser sends it: in lower case, and without a default port or a last slash.
std::string plain_origin(std::string text);

}  // namespace confab
