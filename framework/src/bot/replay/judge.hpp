#pragma once

#include <string>

#include "bot/replay/live.hpp"

namespace confab::replay {

/// Models favour a place, so each pair is put to the judge in both orders.
enum class Order : std::uint8_t { old_first, new_first };

/// The most of a reply that a judge is shown.
constexpr std::size_t judged_reply_bytes = 8000;

/// It does not say which reply is the new one.
Request question_for_judge(const Sample& sample, const std::string& new_reply, Order order);
/// From the judge's answers to the two orders. A verdict stands only if they agree.
Judgement judgement_from(const std::string& old_first, const std::string& new_first);

}  // namespace confab::replay
