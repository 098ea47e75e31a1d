#include "bot/channels/errand.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <nlohmann/json.hpp>

namespace confab::channels {

TEST_CASE("an errand of the first release opens, with the images that it has and has not downloaded") {
  const Errand errand = Errand::decode(R"({"id":"telegram:1","key":"ab","chat":"7","room":"7","topic":"","reply_to":"3",
      "erase_with":"telegram:7","name":"Ana","post":false,"images":["photo"],"fallback":"","stage":"asking",
      "parts":[{"media_type":"image/png","data":"AAAA","url":""},{"text":"Look"}],
      "conversation":"default","after":4,"reply":[],"sent":0})");

  const std::vector<Part> parts{Image{.media_type = "image/png", .data = "AAAA"}, Text{"Look"}};
  CHECK((errand.parts == parts));
  CHECK(errand.images == std::vector<std::string>{"photo"});
  CHECK(errand.files.empty());
  CHECK(errand.reply_files.empty());
  CHECK(errand.kind == Errand::Kind::message);
  CHECK(errand.drafts.empty());
  CHECK(errand.message(1, {}).key == "ab-1");
}

TEST_CASE("the parts that a command sends are queued whole") {
  const std::vector<Part> stored{
      Image{.media_type = "image/png", .digest = "aa", .size = 3},
      Attachment{.name = "a.pdf", .media_type = "application/pdf", .digest = "bb", .size = 4, .pages = 2},
      Text{.text = "Hello", .transcribed = true}};
  CHECK((decode_parts(encode_parts(stored)) == stored));

  const std::string bytes("\0\xFF", 2);
  const Attachment made{.name = "a.bin", .bytes = std::make_shared<const std::string>(bytes)};
  CHECK(*decode_parts(encode_parts({made})).at(0).as<Attachment>()->bytes == bytes);
}

}  // namespace confab::channels
