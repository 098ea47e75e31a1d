#include "log/outcome/progress.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/json_writer.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

constexpr std::string_view delivery_name = "delivery";

/// A stored reply may lack that space.
std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

void write_sizes(JsonWriter& out, std::string_view name, const std::vector<std::uint32_t>& sizes) {
  out.key(name).begin_array();
  for (const std::uint32_t size : sizes) out.value(size);
  out.end_array();
}

/// Nothing unless `data` has only its pieces, as most have. A long reply has too many for the general parser.
std::optional<std::vector<std::uint32_t>> lone_pieces_in(std::string_view data) {
  constexpr std::string_view opening = R"({"pieces":[)";
  if (!data.starts_with(opening)) return std::nullopt;
  data.remove_prefix(opening.size());
  for (std::vector<std::uint32_t> sizes;; data.remove_prefix(1)) {
    const auto [end, error] = std::from_chars(data.data(), data.data() + data.size(), sizes.emplace_back());
    if (error != std::errc()) return std::nullopt;
    data.remove_prefix(static_cast<std::size_t>(end - data.data()));
    if (data == "]}") return sizes;
    if (!data.starts_with(',')) return std::nullopt;
  }
}

}  // namespace

std::optional<Delivery> Delivery::of(const Record& record) {
  const auto* annex = record.as<Annex>();
  if (annex == nullptr || annex->name != delivery_name) return std::nullopt;
  if (auto pieces = lone_pieces_in(annex->data)) return Delivery{annex->from, std::move(*pieces)};
  const Json data = parse_json(annex->data);
  using Sizes = std::vector<std::uint32_t>;
  const Json thinking = data.value("thinking", Json::object());
  return Delivery{
      annex->from,
      data.value("pieces", Sizes()),
      data.value("resets", 0U),
      {thinking.value("anchor", Seq{0}), thinking.value("withdrawn", 0U), thinking.value("pieces", Sizes())}};
}

Annex Delivery::as_annex() const {
  JsonWriter data;
  write_sizes(data.begin_object().field_if_set("resets", resets), "pieces", pieces);
  if (thinking.anchor != 0) {
    data.key("thinking").begin_object().field("anchor", thinking.anchor).field_if_set("withdrawn", thinking.withdrawn);
    write_sizes(data, "pieces", thinking.pieces);
    data.end_object();
  }
  return {std::string(delivery_name), anchor, data.end_object().take()};
}

Progress::Progress(Scope scope, TurnRecords so_far, std::shared_ptr<StopSource> turn_stop)
    : conversation(std::move(scope)), turn(so_far.front().turn), start(so_far.front().seq), stop(std::move(turn_stop)) {
  std::ranges::for_each(so_far, std::bind_front(&Progress::keep, this));
}

Progress::~Progress() = default;

Task<> Progress::cancel() {
  stop->request();
  while (!ended.is_set()) co_await ended.wait();
}

void Progress::keep(const Record& record) {
  latest = records.emplace_back(record).seq;
  if (const auto* annex = record.as<Annex>(); annex != nullptr && annex->name == response_annex)
    notes_thinking_ = parse_json(annex->data).contains(shown_reasoning_key);
  if (record.as<Message>() != nullptr || record.as<TurnStart>() != nullptr || record.as<TurnEnd>() != nullptr ||
      record.as<Parked>() != nullptr)
    ++milestones;
}

void Progress::show(const Event& event) {
  if (event.kind == Event::Kind::text && !event.text.empty()) {
    if (text.empty()) delivery.anchor = latest + 1;
    text += event.text;
    delivery.pieces.push_back(static_cast<std::uint32_t>(event.text.size()));
  } else if (event.kind == Event::Kind::reasoning) {
    // A reply's place in a stream is settled once its text has begun, even if that is withdrawn.
    const bool is_noted = notes_thinking_ && text.empty() && delivery.resets == 0;
    const std::string_view piece = is_noted && reasoning.empty() ? without_leading_space(event.text) : event.text;
    reasoning += piece;
    if (is_noted && !piece.empty()) {
      if (delivery.thinking.anchor == 0) delivery.thinking.anchor = latest + 1;
      delivery.thinking.pieces.push_back(static_cast<std::uint32_t>(piece.size()));
    }
  } else if (event.kind == Event::Kind::notice) {
    notices.emplace_back(event.text);
  } else if (event.kind == Event::Kind::reset) {
    if (text_is_seen) ++delivery.resets;
    start_afresh();
  }
  announce();
}

void Progress::add(TurnRecords stored) {
  for (const Record& record : stored) {
    keep(record);
    const auto* message = record.as<Message>();
    if (record.as<TurnEnd>() != nullptr || (message != nullptr && message->role() == Role::assistant)) {
      delivery = {};
      start_afresh();
    }
  }
  announce();
}

void Progress::end() {
  ended.set();
  announce();
  if (on_end) on_end(*this);
}

std::optional<Delivery> Progress::delivery_of(std::string_view stored_text) const {
  Delivery told = delivery;
  if (stored_text != text) told = {.resets = delivery.resets + (text.empty() ? 0U : 1U), .thinking = delivery.thinking};
  if (told.pieces.empty() && told.resets == 0 && told.thinking.anchor == 0) return std::nullopt;
  return told;
}

void Progress::start_afresh() {
  text.clear();
  text_is_seen = false;
  reasoning.clear();
  const auto withdrawn = static_cast<std::uint32_t>(delivery.thinking.withdrawn + delivery.thinking.pieces.size());
  delivery = {.resets = delivery.resets, .thinking = {delivery.thinking.anchor, withdrawn}};
  ++drafts;
}

void Progress::announce() {
  ++changes;
  changed_.set();
  changed_.reset();
}

}  // namespace confab
