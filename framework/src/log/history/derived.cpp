#include "log/history/derived.hpp"

#include "log/conversations/chat_index.hpp"
#include "log/conversations/pauses.hpp"
#include "log/files/references.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/quotes/learned_facts.hpp"
#include "log/transcript/api_names.hpp"

namespace confab {

Task<> erase_derived(Store& store, const Scope& within, const SeqRanges* records) {
  co_await erasure_count::begin(store, within.bot);
  co_await erase_learned_facts(store, within, records);
  if (records == nullptr) co_await unlist_pauses(store, within);
  if (is_kept_chat(within.conversation)) co_await ChatIndex::erase(store, within, records);
  if (!within.conversation.empty()) co_await release_files(store, within, records);
}

}  // namespace confab
