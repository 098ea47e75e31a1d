#pragma once

#include <confab/store.hpp>
#include <set>
#include <string>
#include <vector>

/// What a key's user keeps for one of the people behind it, whom its requests name.
namespace confab {

struct EndUserData {
  /// Both are in order. A conversation in which a second end user has written is nobody's.
  std::vector<Scope> owners;
  std::vector<Scope> conversations;
  /// As `end_user_named` gives: for the name alone, and for each pair of names in which it came.
  std::set<std::string> digests;
};

Task<EndUserData> find_end_user_data(Store& store, std::vector<Scope> within, std::string name);

/// Their part of an owner's state, such as their facts.
Task<std::vector<StateEntry>> read_end_user_state(Store& store, Scope owner, const EndUserData& data);
Task<> erase_end_user_state(Store& store, const EndUserData& data);

}  // namespace confab
