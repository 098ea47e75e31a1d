#pragma once

#include <confab/login.hpp>
#include <memory>
#include <string>
#include <vector>

#include "config/config.hpp"

/// A bot's vaults are the files `$XDG_DATA_HOME/confab/.vaults/BOT/PERSON/PLUGIN-NAME.json`.
namespace confab {

/// `config` must outlive it. Touches no file.
std::shared_ptr<Vault> make_vault(Environment& environment, const Config& config, const std::string& plugin,
                                  std::string name);

/// Removes all that the vaults hold of the people, or the bot, that `selection` names whole.
Task<> erase_vaults(Environment& environment, const Config& config, std::vector<Scope> selection);

}  // namespace confab
