#include "models/request/file_forms.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "extract/file_types.hpp"

namespace confab {
namespace {

/// Returns how many forms changed. The message is copied only if any did.
std::size_t set_forms(Message& message, const std::function<FileForm(const Attachment&)>& form_of) {
  if (!has_attachments(message)) return 0;
  const auto changes = [&form_of](const Part& part) {
    return part.as<Attachment>() != nullptr && form_of(*part.as<Attachment>()) != part.as<Attachment>()->form;
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(message.parts(), changes));
  if (count == 0) return 0;
  std::vector<Part> parts = message.parts();
  for (Part& part : parts) {
    if (auto* file = part.as<Attachment>()) file->form = form_of(*file);
  }
  message = message.with_parts(std::move(parts));
  return count;
}

Message with_chosen_forms(const Message& message, const Model& model, const ProviderRules& rules) {
  std::vector<Part> parts = message.parts();
  std::vector<Attachment*> files;
  for (Part& part : parts) {
    if (auto* file = part.as<Attachment>()) files.emplace_back(file)->form = FileForm::name;
  }
  std::int64_t room = model.room() / 2;
  PdfLoad pdfs;
  // No file is shown as pictures of its pages at the cost of another's text.
  for (const FileForm form : {FileForm::text, FileForm::file}) {
    for (Attachment* file : files) {
      if (at_most(*file, std::min(form, best_form(*file, model, rules))) != form) continue;
      Attachment shown = *file;
      shown.form = form;
      PdfLoad more_pdfs = pdfs;
      more_pdfs.add(shown);
      const std::int64_t more_tokens = estimate_tokens(shown) - estimate_tokens(*file);
      if (more_tokens > room || more_pdfs.is_past(rules)) continue;
      room -= more_tokens;
      pdfs = more_pdfs;
      file->form = form;
    }
  }
  return parts == message.parts() ? message : message.with_parts(std::move(parts));
}

}  // namespace

bool carries(const Message& message, FileForm least) {
  return has_attachments(message) && std::ranges::any_of(message.parts(), [least](const Part& part) {
           return part.as<Attachment>() != nullptr && part.as<Attachment>()->form >= least;
         });
}

FileForm best_form(const Attachment& file, const Model& model, const ProviderRules& rules) {
  // A PDF with no pages is locked or damaged, unless this machine could not count them.
  const bool may_open = file.pages > 0 || file.fault_may_pass;
  const bool is_taken = model.pdf && file.media_type == pdf_type && may_open && !file.for_user &&
                        rules.max_pdf_bytes != 0 && !PdfLoad{file.size, file.pages}.is_past(rules);
  return at_most(file, is_taken ? FileForm::file : FileForm::text);
}

FileForm at_most(const Attachment& file, FileForm form) {
  return form == FileForm::text && !has_text(file) ? FileForm::name : form;
}

void choose_forms(std::span<Message> messages, const Model& model, const ProviderRules& rules) {
  for (Message& message : messages) {
    if (has_attachments(message)) message = with_chosen_forms(message, model, rules);
  }
}

std::size_t lower_forms(Message& message, FileForm most) {
  return set_forms(message, [most](const Attachment& file) { return at_most(file, std::min(file.form, most)); });
}

void keep_forms_to_model(Message& message, const Model& model, const ProviderRules& rules, bool refused) {
  set_forms(message, [&](const Attachment& file) {
    FileForm most = best_form(file, model, rules);
    if (refused) most = most == FileForm::file ? FileForm::text : FileForm::name;
    return at_most(file, std::min(file.form, most));
  });
}

void PdfLoad::add(const Message& message) {
  if (!has_attachments(message)) return;
  for (const Part& part : message.parts()) {
    if (const auto* file = part.as<Attachment>()) add(*file);
  }
}

void PdfLoad::add(const Attachment& file) {
  if (file.form != FileForm::file) return;
  bytes += file.size;
  pages += file.pages;
}

}  // namespace confab
