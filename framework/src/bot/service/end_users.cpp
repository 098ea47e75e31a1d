#include "bot/service/history.hpp"

#include <utility>

#include "log/history/end_user_data.hpp"
#include "log/history/export.hpp"

namespace confab {

Task<EndUserData> History::end_user_data(std::vector<Scope> within, std::string name) const {
  allow_all(within);
  return find_end_user_data(store_, std::move(within), std::move(name));
}

Task<> History::export_end_user(const EndUserData& data, std::function<void(std::string_view)> write,
                                OnProgress progress) const {
  allow_all(data.owners);
  allow_all(data.conversations);
  return export_end_user_data(store_, config_.name, data, std::move(write), std::move(progress), person_of());
}

Task<> History::erase_end_user_state(const EndUserData& data) const {
  allow_all(data.owners);
  co_await confab::erase_end_user_state(store_, data);
  co_await scrub();
}

}  // namespace confab
