#include "log/transcript/plain_message.hpp"

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/json_strings.hpp"
#include "base/time.hpp"

namespace confab {
namespace {

/// Each method takes its part from the front, and returns whether it was there.
class PlainReader {
 public:
  explicit PlainReader(std::string_view json) : rest_(json) {}

  [[nodiscard]] bool has_ended() const { return rest_.empty(); }

  bool literal(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool number(std::uint64_t& value) {
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    const auto digits = static_cast<std::size_t>(end - rest_.data());
    if (error != std::errc() || (digits > 1 && rest_.front() == '0')) return false;
    rest_.remove_prefix(digits);
    return true;
  }

  /// From after its opening quote.
  bool string(std::string& value) {
    const std::size_t size = end_of_json_string(rest_);
    if (size == std::string_view::npos || !read_json_string(rest_.substr(0, size), value)) return false;
    rest_.remove_prefix(size + 1);
    return true;
  }

 private:
  std::string_view rest_;
};

}  // namespace

std::optional<Record> decode_plain_message(const StoredRecord& stored) {
  PlainReader in(stored.json);
  MessageFields fields;
  std::string time;
  std::string text;
  if (!(in.literal(R"({"seq":)") && in.number(fields.seq) && in.literal(R"(,"turn":)") && in.number(fields.turn) &&
        in.literal(R"(,"time":")") && in.string(time) && in.literal(R"(,"kind":"message","role":)")))
    return std::nullopt;
  fields.role = in.literal(R"("user")") ? Role::user : Role::assistant;
  if (fields.role == Role::assistant && !in.literal(R"("assistant")")) return std::nullopt;
  if (in.literal(R"(,"author":")") && !in.string(fields.author)) return std::nullopt;
  if (!(in.literal(R"(,"content":[{"type":"text","text":")") && in.string(text) && in.literal("}]}") && in.has_ended()))
    return std::nullopt;
  fields.seq = stored.seq;
  fields.time = parse_time(time).value_or(Time());
  fields.parts.emplace_back(Text{std::move(text)});
  Record record{.seq = fields.seq, .turn = fields.turn, .time = fields.time};
  record.body = Message(std::move(fields));
  return record;
}

}  // namespace confab
