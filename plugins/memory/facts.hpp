#pragma once

#include <confab/facts.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace confab::memory {

/// The date in that zone, such as 2026-03-01.
std::string day_of(Time time, const std::string& zone);

/// How much the line of a learned fact says of its source. What is stored must name no conversation, which may go.
enum class Provenance : std::uint8_t { date, date_and_place };

/// Adds a line for each, with a line break between them.
QuotingText& add_lines(QuotingText& text, const std::vector<Fact>& facts, const std::string& zone,
                       Provenance provenance = Provenance::date);

/// As many as have `max_bytes` of lines, oldest first. If not all fit, those come first that share the rarest words
/// with `message`, and then the newest.
std::vector<Fact> most_relevant(std::vector<Fact> facts, std::string_view message, std::size_t max_bytes);

}  // namespace confab::memory
