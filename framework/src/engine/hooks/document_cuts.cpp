#include "engine/hooks/view.hpp"

#include <algorithm>

#include "engine/window/document_forms.hpp"

namespace confab {
namespace {

/// Returns how many were lowered from record `counted_from` on.
std::size_t lower_documents(std::vector<Message>& messages, Seq before, FileForm most, Seq counted_from) {
  std::size_t count = 0;
  for (Message& message : messages) {
    if (message.seq() >= before) continue;
    const std::size_t lowered = lower_forms(message, most);
    if (message.seq() >= counted_from) count += lowered;
  }
  return count;
}

/// A service that cuts requests in silence may turn out to have a far smaller window than the model, and a document
/// that then loses its text in the final pass would get no passages.
Task<> find_real_window(TurnState& turn) {
  const auto find = [&model = *turn.model]() -> Task<> {
    const auto ask = [&model]() -> Task<> { co_await model.find_silent_room(); };
    // The call itself asks again, and deals with a failure.
    co_await attempt(ask());
  };
  if (co_await turn.bot.supervisor.run(find, std::nullopt, turn.stop.get()) != Supervisor::Ending::finished)
    throw Error(Errc::cancelled, "cancelled");
}

}  // namespace

Task<> choose_document_forms(TurnState& turn, Request& view) {
  const Checkpoint& checkpoint = turn.conversation->window().checkpoint;
  if (checkpoint.has_documents && turn.model->find_silent_room) co_await find_real_window(turn);
  give_forms(view.messages, *turn.model, checkpoint);
  for (const FileForm most : {FileForm::text, FileForm::name})
    lower_documents(view.messages, turn.cut_under(document_limit(turn.model->model, most)), most, 0);
}

std::size_t cut_old_documents(TurnState& turn, Request& view) {
  std::vector<Message>& messages = view.messages;
  const Seq first = first_sent(turn);
  Seq newest = 0;
  PdfLoad pdfs;
  for (const Message& message : messages) {
    if (message.seq() < first || !carries(message, FileForm::text)) continue;
    newest = message.seq();
    pdfs.add(message);
  }
  if (newest == 0) return 0;

  const Model& model = turn.model->model;
  const std::int64_t room = turn.proven_room.value_or(model.room());
  const auto is_crowded_from = [&](Seq start) { return tokens_from(turn, view, start) > room * 7 / 8; };
  const auto cut = [&](Seq at, FileForm most) {
    const std::size_t count = lower_documents(messages, at, most, first);
    if (count > 0) turn.add_cut(document_limit(model, most), at);
    return count;
  };
  const bool is_crowded = is_crowded_from(first);
  const Seq latest = first_sent_with(view, newest);
  std::size_t count = is_crowded || pdfs.is_past(turn.model->provider->rules()) ? cut(latest, FileForm::text) : 0;
  // Freeing half keeps the next cut far off.
  if (is_crowded && tokens_from(turn, view, first) > room / 2) count = std::max(count, cut(latest, FileForm::name));

  // What has just been sent matters more than old text, so it gives way only to the rest of its own turn.
  const Seq start = newest >= turn.prompt.seq() ? turn.prompt.seq() : first;
  std::size_t of_newest = 0;
  for (const FileForm most : {FileForm::text, FileForm::name}) {
    if (is_crowded_from(start)) of_newest = std::max(of_newest, cut(newest + 1, most));
  }
  return count + of_newest;
}

}  // namespace confab
