#include "log/quotes/turn_mark.hpp"

#include <boost/crc.hpp>
#include <nlohmann/json.hpp>
#include <string>

namespace confab {

TurnMark TurnMark::of(const Message& message) {
  const std::string text = message.text();
  boost::crc_16_type crc;
  crc.process_bytes(text.data(), text.size());
  return {message.seq(), message.fields().time, message.turn(), crc.checksum()};
}

void put_marks(Json& object, const std::vector<TurnMark>& marks) {
  for (const TurnMark& mark : marks)
    object["turns"].push_back(Json::array({mark.seq, mark.time.time_since_epoch().count(), mark.turn, mark.digest}));
}

std::vector<TurnMark> marks_in(const Json& object) {
  std::vector<TurnMark> marks;
  const auto stored = object.find("turns");
  if (stored == object.end()) return marks;
  marks.reserve(stored->size());
  for (const Json& one : *stored)
    marks.push_back({one.at(0), Time(Duration(one.at(1).get<Duration::rep>())), one.at(2), one.at(3)});
  return marks;
}

}  // namespace confab
