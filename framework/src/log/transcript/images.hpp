#pragma once

#include "base/limits.hpp"
#include "base/tokens.hpp"
#include "log/transcript/record.hpp"

/// Images are by far the largest things in a request, and in the messages that the first release stored. So a request,
/// and whoever else reads many messages, keeps only the newest, and has words in place of the others.
namespace confab {

/// Names the `Cut` before which no model is shown an image.
inline const std::string image_limit = "images";

/// The images of some messages.
struct ImageLoad {
  /// What a request may hold, in base64. Anthropic takes 32 MB in all, and 100 images.
  static constexpr std::size_t max_bytes = 24 * limits::mib;
  static constexpr std::size_t max_count = 100;

  void add(const Message& message);
  [[nodiscard]] bool is_too_heavy() const { return bytes > max_bytes || count > max_count; }
  [[nodiscard]] bool is_past_half() const { return bytes > max_bytes / 2 || count > max_count / 2; }

  std::size_t bytes = 0;
  std::size_t count = 0;
};

inline bool has_images(const Message& message) { return message.has<Image>(); }

/// Whether it holds an image's bytes, rather than a reference to them.
bool has_inline_images(const Message& message);

/// Each part keeps its place.
Message without_images(const Message& message);
/// As `decode_record`, but an image that is stored within its message may lack its `data`, which is only skimmed.
Record decode_without_image_data(const StoredRecord& stored);
/// As `decode_record` and then `without_images`, but it only skims their bytes.
Record decode_without_images(const StoredRecord& stored);

}  // namespace confab
