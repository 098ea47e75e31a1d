#pragma once

#include <fmt/format.h>

#include <confab/channel.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

/// How the channels put into words what is not text.
namespace confab {

/// Does nothing if `line` is empty.
inline void add_line(std::string& text, std::string_view line) {
  if (!line.empty()) text.append(text.empty() ? "" : "\n").append(line);
}

/// What a message holds, as a model is to read it.
struct ChatContent {
  [[nodiscard]] bool is_empty() const { return text.empty() && images.empty() && files.empty(); }
  /// As an image, a file, or for a video only its name, by what its sender says that it is.
  void add(RemoteFile file);

  /// Markdown where the form carries meaning, and a line in brackets for what is neither text nor a file.
  std::string text;
  /// As in `Incoming`.
  std::vector<std::string> images;
  std::vector<RemoteFile> files;
};

/// 0 for what is no size.
inline std::uint64_t stated_size(const Json& size) { return size.is_number_unsigned() ? size.get<std::uint64_t>() : 0; }

/// `name` may be empty.
inline std::string unopened_attachment(std::string_view kind, std::string_view name) {
  return fmt::format("[An attachment that cannot be opened: {}{}]", shorten(kind, 50),
                     name.empty() ? "" : ' ' + dump_json(shorten(name, 500)));
}

inline void ChatContent::add(RemoteFile file) {
  const std::string& type = file.media_type;
  if (is_image_type(type)) {
    images.push_back(std::move(file.id));
  } else if (type.starts_with("video/")) {
    add_line(text, unopened_attachment("video", file.name));
  } else {
    files.push_back(std::move(file));
  }
}

}  // namespace confab
