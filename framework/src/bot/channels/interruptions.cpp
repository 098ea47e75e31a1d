#include "bot/channels/interruptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "bot/channels/edits.hpp"
#include "bot/channels/menu.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::channels {
namespace {

bool is_untouched(const Job& job) {
  return job.phase == Job::Phase::idle && job.errand().stage == Errand::Stage::waiting;
}

bool is_waiting_edit(const Job& job) { return is_untouched(job) && job.errand().kind == Errand::Kind::edit; }

/// Calls `visit` if this node has the job's turn open.
void with_open_turn(const Station& station, const Job& job, const std::function<void(Conversation&)>& visit) {
  if (job.turn == 0 || job.phase != Job::Phase::sent) return;
  const Door& bot = station.host.bot();
  const Errand& errand = job.errand();
  const Hold conversation =
      bot.engine().hold({bot.config().name, station.queues.full_id(errand.chat.id), errand.conversation});
  const std::vector<Record>& turn = conversation->window().open_turn;
  if (conversation->running && !turn.empty() && turn.front().turn == job.turn) visit(*conversation);
}

std::string words_after_stop(bool has_stopped, std::size_t dropped, bool is_refused) {
  if (dropped == 1) return "Stopped. Your message that was waiting gets no answer.";
  if (dropped > 1) return fmt::format("Stopped. Your {} messages that were waiting get no answer.", dropped);
  if (has_stopped) return "Stopped.";
  return is_refused ? "Only the person who asked, or an administrator, may stop this reply."
                    : "There is nothing to stop.";
}

/// Slack's threads take no slash commands, so one that has no message also reaches its author's turn in a topic.
std::string topic_to_stop(const Jobs& jobs, const Errand& stop) {
  if (!stop.chat.topic.empty() || !stop.reply_to.empty()) return stop.chat.topic;
  for (const auto& [key, job] : jobs) {
    if (job.is_under_way() && job.errand().author == stop.author) return job.errand().chat.topic;
  }
  return "";
}

/// It stops what has been begun in its place, for whoever asked or an administrator, and drops its author's messages
/// that wait: they would take up what was just stopped.
Task<> obey_stop(Station& station, Jobs& jobs, Jobs::iterator place) {
  const Door& bot = station.host.bot();
  Errand& stop = place->second.head.errand;
  const User author = bot.config().user(stop.author);
  const bool may_stop_all = author.admin || stop.author == station.queues.full_id(stop.chat.id);
  const std::string topic = topic_to_stop(jobs, stop);
  std::vector<StateWrite> drops;
  bool is_refused = false;
  for (auto earlier = jobs.begin(); earlier != place; ++earlier) {
    const Job& job = earlier->second;
    const Errand& errand = job.errand();
    if (errand.chat.topic != topic || errand.stage == Errand::Stage::sending) continue;
    const bool is_own = errand.author == stop.author;
    if (is_untouched(job)) {
      if (is_own && !errand.is_post && !command_line_of(errand)) drops.push_back(station.queues.removal_of(job.head));
    } else if (is_own || may_stop_all) {
      stop.stops.push_back(errand.key);
    } else {
      is_refused = true;
    }
  }
  // A plugin may have a command of that name.
  if (stop.stops.empty() && drops.empty() && !is_refused && has_command(bot, "stop")) co_return;

  stop.say(words_after_stop(!stop.stops.empty(), drops.size(), is_refused));
  stop.parts.clear();
  stop.stage = Errand::Stage::sending;
  stop.is_ahead = true;
  co_await station.queues.save(place->second.head, drops);
  for (const StateWrite& drop : drops) jobs.erase(drop.key);
}

/// Returns whether the edit is gone from the store.
Task<bool> fold_edit(Station& station, Jobs& jobs, Jobs::iterator place) {
  const auto found = find_original(jobs, place);
  if (found == jobs.end()) co_return false;
  const Head& edit = place->second.head;
  Head& original = found->second.head;
  if (!is_untouched(found->second)) {
    if (!found->second.is_under_way() || !changes_nothing(edit.errand, original.errand.parts)) co_return false;
    co_await station.queues.remove(edit);
    co_return true;
  }
  original.errand.parts = edit.errand.parts;
  if (!edit.errand.may_continue) {
    original.errand.images = edit.errand.images;
    original.errand.files = edit.errand.files;
  }
  std::vector<StateWrite> removal{station.queues.removal_of(edit)};
  co_await station.queues.save(original, std::move(removal));
  co_return true;
}

}  // namespace

Task<> settle_interruptions(Station& station, Jobs& jobs) {
  for (auto place = jobs.begin(); place != jobs.end();) {
    const Job& job = place->second;
    if (is_untouched(job) && command_line_of(job.errand()) == "/stop") co_await obey_stop(station, jobs, place);
    const bool is_gone = is_waiting_edit(job) && co_await fold_edit(station, jobs, place);
    place = is_gone ? jobs.erase(place) : std::next(place);
  }
}

Jobs::iterator find_original(Jobs& jobs, Jobs::iterator edit) {
  const Errand& change = edit->second.errand();
  for (auto place = edit; place != jobs.begin() && !change.message_id.empty();) {
    const Errand& errand = (--place)->second.errand();
    if (errand.kind != Errand::Kind::press && errand.message_id == change.message_id &&
        errand.author == change.author && are_in_one_place(errand, change))
      return place;
  }
  return jobs.end();
}

bool may_supersede(const Station& station, Jobs& jobs, Jobs::iterator edit) {
  const auto original = find_original(jobs, edit);
  if (original == jobs.end() || !original->second.is_under_way()) return false;
  // No other turn may come between the two, or the message would not be the last when the edit is taken up.
  bool is_behind = false;
  for (auto place = jobs.begin(); place != edit; ++place) {
    const Job& job = place->second;
    const bool counts =
        job.errand().chat.topic == edit->second.errand().chat.topic && job.errand().stage != Errand::Stage::sending;
    if (counts && (is_behind || job.phase == Job::Phase::idle)) return false;
    is_behind = is_behind || place == original;
  }
  bool has_acted = false;
  with_open_turn(station, original->second, [&has_acted](const Conversation& conversation) {
    has_acted = last_of<ToolStart>(conversation.window().open_turn) != nullptr;
  });
  return !has_acted;
}

void cut_turns_short(const Station& station, Jobs& jobs) {
  std::set<std::string> stopped;
  for (auto place = jobs.begin(); place != jobs.end(); ++place) {
    const Errand& errand = place->second.errand();
    stopped.insert(errand.stops.begin(), errand.stops.end());
    const auto found = is_waiting_edit(place->second) ? find_original(jobs, place) : jobs.end();
    if (found == jobs.end()) continue;
    const Job& original = found->second;
    for (auto earlier = jobs.begin(); earlier != std::next(found); ++earlier) {
      if (earlier->second.edited.empty()) earlier->second.edited = original.errand().id;
    }
    if (!may_supersede(station, jobs, place)) continue;
    // It may be an edit that `fold_edit` is just taking away.
    if (changes_nothing(errand, original.errand().parts)) continue;
    with_open_turn(station, original, [&](const Conversation& /*running*/) {
      for (auto& [key, job] : jobs) job.is_superseded = job.is_superseded || are_of_one_turn(job, original);
    });
  }
  for (auto& [key, job] : jobs) {
    job.is_stopped = job.is_stopped || stopped.contains(job.errand().key);
    if (job.is_stopped || job.is_superseded)
      with_open_turn(station, job, [](const Conversation& conversation) { conversation.running->request(); });
  }
}

}  // namespace confab::channels
