#include <doctest/doctest.h>

#include <optional>
#include <string>

#include "log/transcript/plain_message.hpp"

namespace confab::testing {
namespace {

/// A space in front keeps a record from the quick way.
std::string decoded_in_full(const StoredRecord& stored) {
  return encode_record(decode_record({stored.seq, " " + stored.json})).json;
}

TEST_CASE("the quick way to decode a message agrees with the full one, whatever byte is changed or missing") {
  for (const Role role : {Role::user, Role::assistant}) {
    const MessageFields fields{role, {Text{"Say \"é\\\"\n\tnow"}}, role == Role::user ? "ana" : ""};
    const StoredRecord stored = encode_record({.seq = 12, .turn = 10, .body = Message(fields)});
    REQUIRE(decode_plain_message(stored));
    const auto check = [](const StoredRecord& changed) {
      if (const std::optional<Record> quick = decode_plain_message(changed))
        CHECK(encode_record(*quick).json == decoded_in_full(changed));
    };
    for (std::size_t at = 0; at < stored.json.size(); ++at) {
      check({stored.seq, stored.json.substr(0, at)});
      check({stored.seq, std::string(stored.json).erase(at, 1)});
      for (int byte = 0; byte < 256; ++byte)
        check({stored.seq, std::string(stored.json).replace(at, 1, 1, static_cast<char>(byte))});
    }
  }
}

}  // namespace
}  // namespace confab::testing
