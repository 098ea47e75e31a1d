#pragma once

#include <span>
#include <string>
#include <vector>

#include "log/search/dates.hpp"

/// An index knows no times, so each entry holds its year, month and day as words. Each word begins with the `marker` of
/// the entry's end user, so that it can stand in for that.
namespace confab {

/// With a space between them.
std::string date_words_of(Time time, const std::string& marker);

/// A few words, of which the messages of the latest `periods` and of the days just after hold one.
std::vector<std::string> words_around(std::span<const Period> periods, const std::string& marker);

/// Up to `most` words, of which only the messages of the latest `periods` hold one, as nearly as may be.
std::vector<std::string> words_within(std::span<const Period> periods, const std::string& marker, std::size_t most);

}  // namespace confab
