#pragma once

#include <confab/turn.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "simulation/world.hpp"

namespace confab::simulation {

/// Its turns are counted as those of an unstored conversation are. Its records are stored, so that they can be checked.
constexpr std::string_view tallied_conversation = "c2";

/// A message that a user wants answered.
struct Errand {
  std::size_t number = 0;
  /// Its place in `Scenario::conversations`; just past them for the chat UI's.
  std::size_t conversation = 0;
  /// Starts with the number, as in "#7#".
  std::string text;
  bool has_id = true;
  bool steers = false;
  /// It crashes any process that works on it, also after the faults are healed.
  bool is_poison = false;
  /// It is sent only after the faults are healed, and all else is answered.
  bool is_last = false;
  std::size_t images = 0;
  /// See `sample_file`.
  std::optional<std::size_t> file;

  [[nodiscard]] std::optional<std::string> id() const;
};

/// The number of the last errand that `text` quotes.
std::optional<std::size_t> errand_in(std::string_view text);

/// Prose that holds no errand's number.
std::string filler(Dice& dice, std::size_t words);

/// What a seed asks of the bot, and in what weather.
struct Scenario {
  Scenario(Dice& dice, std::string_view store);

  std::string yaml;
  bool has_memory = false;
  bool has_archivist = false;
  bool has_chat_ui = false;
  /// See help_desk.hpp.
  bool has_handoff = false;
  /// Each process runs two bots on its store, and a message goes to either.
  bool has_second_node = false;
  /// If set, each message is sent with them, and they ask for a list of texts.
  std::optional<TurnSettings> settings;
  /// What a request to the models that answer may hold, in tokens.
  std::int64_t room = 0;
  std::vector<Address> conversations;
  /// By number.
  std::vector<Errand> errands;
  Weather weather;
  /// How many processes run before the faults are healed.
  std::size_t stormy_lives = 0;
};

}  // namespace confab::simulation
