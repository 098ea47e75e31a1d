#include "base/json_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <confab/text.hpp>

#include "base/json_strings.hpp"

namespace confab {

void append_json_string(std::string& out, std::string_view text) {
  make_room_for_string(out, text);
  out += '"';
  while (true) {
    const std::size_t plain = size_before_escape(text);
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    if (const char byte = text[plain]; byte == '"' || byte == '\\') {
      (out += '\\') += byte;
    } else if (byte == '\n' || byte == '\t') {
      (out += '\\') += byte == '\n' ? 'n' : 't';
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(byte));
    }
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

void JsonWriter::separate() {
  if (needs_comma_) out_ += ',';
  needs_comma_ = true;
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  // Nearly every name is short and plain, and goes out with its punctuation in one piece.
  std::array<char, 32> piece{',', '"'};
  std::size_t size = 0;
  for (; size < std::min(name.size(), piece.size() - 4) && !needs_escape(name[size]); ++size)
    piece[size + 2] = name[size];
  if (size == name.size()) {
    piece[size + 2] = '"';
    piece[size + 3] = ':';
    out_ += std::string_view(piece.data(), size + 4).substr(needs_comma_ ? 0 : 1);
  } else {
    value(name).out_ += ':';
  }
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  append_json_string(out_, text);
  return *this;
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (json.empty()) return *this;
  separate();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::members_of(std::string_view object) {
  return object.size() > 2 ? raw(object.substr(1, object.size() - 2)) : *this;
}

}  // namespace confab
