#include "log/transcript/same_content.hpp"

#include <optional>
#include <string>

#include "base/strings.hpp"
#include "base/transcribed.hpp"
#include "log/transcript/file_digest.hpp"

namespace confab {
namespace {

std::vector<Part> as_sent(const std::vector<Part>& parts) {
  std::vector<Part> sent;
  for (const Part& part : parts) {
    if (is_transcribed(part)) continue;
    std::string file = digest_of_part(part);
    sent.push_back(file.empty() ? part : Part(Attachment{.digest = std::move(file)}));
  }
  return sent;
}

}  // namespace

std::string digest_of_part(const Part& part) {
  if (const auto* file = part.as<Attachment>()) return file->bytes ? file_digest(*file->bytes) : file->digest;
  const auto* image = part.as<Image>();
  if (image == nullptr) return {};
  if (image->data.empty()) return image->digest;
  const std::optional<std::string> bytes = decode_base64(image->data);
  return bytes ? file_digest(*bytes) : image->digest;
}

bool is_same_content(const std::vector<Part>& stored, const std::vector<Part>& given) {
  return stored == given || as_sent(stored) == as_sent(given);
}

}  // namespace confab
