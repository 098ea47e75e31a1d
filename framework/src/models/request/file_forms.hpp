#pragma once

#include <confab/provider.hpp>
#include <cstddef>
#include <span>
#include <vector>

#include "base/tokens.hpp"

/// What a request carries of each document: the file itself, else its text, else its name.
namespace confab {

using FileForm = Attachment::Form;

inline bool has_attachments(const Message& message) { return message.has<Attachment>(); }

/// Whether its bytes are yet to be fetched.
inline bool is_stored(const Image& image) { return !image.digest.empty() && image.data.empty() && image.url.empty(); }

inline bool has_text(const Attachment& file) { return file.text_tokens > 0 && !file.for_user; }
/// Whether a request would carry a file of `message` as `least` or more.
bool carries(const Message& message, FileForm least);

/// The most that the model can be sent of `file`, if it had room.
FileForm best_form(const Attachment& file, const Model& model, const ProviderRules& rules);
/// `form`, or the next below it that `file` has.
FileForm at_most(const Attachment& file, FileForm form);

/// Gives the files of each message the best forms that together take no more than half of the model's room. They depend
/// on nothing else, so that a message reads the same in every request.
void choose_forms(std::span<Message> messages, const Model& model, const ProviderRules& rules);
/// Returns how many files were sent as more than `most`.
std::size_t lower_forms(Message& message, FileForm most);
/// Lowers each to the best that the model takes; if it has `refused` them, one step further.
void keep_forms_to_model(Message& message, const Model& model, const ProviderRules& rules, bool refused);

/// The PDFs that some messages carry as files.
struct PdfLoad {
  void add(const Message& message);
  void add(const Attachment& file);
  [[nodiscard]] bool is_past(const ProviderRules& rules) const {
    return bytes > rules.max_pdf_bytes || (rules.max_pdf_pages != 0 && pages > rules.max_pdf_pages);
  }

  std::size_t bytes = 0;
  std::size_t pages = 0;
};

}  // namespace confab
