#include <algorithm>
#include <confab/search.hpp>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "contract/promise.hpp"

namespace confab::testing {
namespace {

using IndexEntries = std::vector<std::string>;
using Places = std::vector<std::pair<Scope, Seq>>;

/// Appends a record for each entry, and indexes it.
void add_entries(Subject& s, const Scope& conversation, const IndexEntries& entries) {
  SearchIndex& index = *s.store->search_index();
  s.append(appending(conversation, s.revision(conversation), entries.size()));
  const SearchIndex::Lag lag = s.await(index.lagging(conversation)).at(0);
  std::vector<SearchIndex::Update> updates{{conversation, lag.indexed, lag.revision, lag.stamp}};
  for (std::size_t at = 0; at < entries.size(); ++at) updates[0].entries.push_back({lag.indexed + at + 1, entries[at]});
  EXPECT(s.await(index.add(updates)));
}

Places matches_of(Subject& s, const SearchIndex::Lookup& lookup) {
  Places places;
  for (const SearchIndex::Found& found : s.await(s.store->search_index()->look_up(lookup)))
    places.emplace_back(found.match.conversation, found.match.seq);
  return places;
}

bool holds_just(Places found, Places expected) {
  std::ranges::sort(found);
  std::ranges::sort(expected);
  return found == expected;
}

}  // namespace

void add_search_promises(Contract& contract) {
  contract.of_all_stores("a look-up gives the best matches, with the entries around them", [](Subject& s) {
    if (s.store->search_index() == nullptr) return;
    add_entries(s, chat, {"a gnome", "", "the garden gnome", "rain", "snow", "a gnome at a wall", "sun", "fog", "ice"});
    const SearchIndex::Lookup lookup{{ana}, {"garden", "gnome", "absent"}, "", 2, 1};
    const std::vector<SearchIndex::Found> found = s.await(s.store->search_index()->look_up(lookup));
    EXPECT(found.size() == 2);
    EXPECT(found[0].match.seq == 3 && found[0].around == std::vector<Seq>{2, 3, 4});
    EXPECT(found[1].match.seq == 1 && found[1].around == std::vector<Seq>{1, 2});
    EXPECT(matches_of(s, {{ana}, {"absent"}, "", 5}).empty());
  });

  contract.of_all_stores("a look-up keeps to its scopes, also after an erasure", [](Subject& s) {
    if (s.store->search_index() == nullptr) return;
    const Scope bobs{"bot", "bob", "chat"};
    for (int round = 0; round < 2; ++round) {
      for (const Scope& conversation : {chat, bobs, other_chat, Scope{"other", "ana", "chat"}})
        add_entries(s, conversation, {"gnome"});
    }
    const auto within = [&s](std::vector<Scope> scopes) {
      return matches_of(s, {std::move(scopes), {"gnome"}, "", 99});
    };
    EXPECT(holds_just(within({chat}), {{chat, 1}, {chat, 2}}));
    EXPECT(holds_just(within({ana}), {{chat, 1}, {chat, 2}, {other_chat, 1}, {other_chat, 2}}));
    EXPECT(holds_just(within({chat, {"bot", "bob"}}), {{chat, 1}, {chat, 2}, {bobs, 1}, {bobs, 2}}));
    EXPECT(within({bot}).size() == 6);
    EXPECT(within({{"bot", "nobody"}}).empty());
    s.run(s.store->erase(ana));
    EXPECT(within({ana}).empty());
    add_entries(s, chat, {"gnome"});
    EXPECT(holds_just(within({bot}), {{chat, 1}, {bobs, 1}, {bobs, 2}}));
    for (int person = 0; person < 12; ++person) add_entries(s, {"bot", std::to_string(person), "chat"}, {"gnome"});
    EXPECT(within({bot}).size() == 15);
  });

  contract.of_all_stores("a look-up finds an old entry by one rare word, or by two that seldom meet", [](Subject& s) {
    if (s.store->search_index() == nullptr) return;
    IndexEntries entries{"the gnome hums", "the kayak violin"};
    for (int at = 0; at < 12'000; ++at)
      entries.emplace_back(at % 40 == 0 ? "the kayak floats" : (at % 40 == 1 ? "the violin sings" : "the rain falls"));
    add_entries(s, chat, entries);
    for (const Scope& scope : {ana, chat}) {
      EXPECT(matches_of(s, {{scope}, {"the", "rain", "gnome"}, "", 1}) == Places{{chat, 1}});
      EXPECT(matches_of(s, {{scope}, {"the", "kayak", "violin"}, "", 1}) == Places{{chat, 2}});
      EXPECT(matches_of(s, {{scope}, {"the"}, "", 5}).size() == 5);
    }
  });
}

}  // namespace confab::testing
