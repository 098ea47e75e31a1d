#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

/// Text in which mentions and the like are tags, such as `<@123>`.
namespace confab {

/// `words_for` gets what is between a tag's brackets, and returns nothing to leave the tag as it is.
std::string replace_tags(std::string_view text,
                         const std::function<std::optional<std::string>(std::string_view)>& words_for);

/// Without `tag` at its start, unless nothing follows.
std::string_view without_leading_tag(std::string_view text, std::string_view tag);

}  // namespace confab
