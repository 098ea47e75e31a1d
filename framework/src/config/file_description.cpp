#include "config/file_description.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "config/description.hpp"
#include "config/embeddings.hpp"
#include "config/faults.hpp"
#include "config/known_models.hpp"
#include "config/loading.hpp"
#include "config/output.hpp"
#include "config/tracing.hpp"
#include "config/transcription.hpp"
#include "config/visitors.hpp"

namespace confab {
namespace {

template <class Types>
std::vector<Option> variants_of(const Types& types) {
  std::vector<Option> variants;
  variants.reserve(types.size());
  for (const auto& type : types) variants.push_back(Option::object(type.name, type.help, type.options));
  return variants;
}

std::optional<std::string> check_user_id(const std::string& id) {
  if (!is_blank(id) && id.size() <= limits::id_bytes) return std::nullopt;
  return fmt::format("a name or id must have 1 to {} bytes", limits::id_bytes);
}

std::optional<std::string> check_timezone(const std::string& name) {
  if (name.empty()) return std::nullopt;
  std::vector<std::string> zones;
  try {
    for (const date::time_zone& zone : date::get_tzdb().zones) zones.push_back(zone.name());
  } catch (const std::exception&) {
    return "this machine has no time zone data; install the package tzdata";
  }
  if (std::ranges::count(zones, name) > 0) return std::nullopt;

  std::string city = "/" + name;
  std::ranges::replace(city, ' ', '_');
  const auto by_city = std::ranges::find_if(
      zones, [&](const std::string& zone) { return boost::algorithm::iends_with("/" + zone, city); });
  // An offset such as `GMT+2` must not be matched: the zone `Etc/GMT+2` is two hours behind.
  std::optional<std::string> meant;
  if (name.find_first_of("+0123456789") == std::string::npos) {
    meant = by_city != zones.end() ? *by_city : closest(shorten(name, 64), zones);
  }
  return fmt::format("unknown time zone {}; {}", shown(name),
                     meant ? fmt::format("did you mean `{}`?", *meant) : "write an IANA name such as Europe/Madrid");
}

Option describe_models(const Registry& registry) {
  const std::vector<Option> providers = variants_of(registry.providers());
  std::vector<Option> fields{
      Option::choice("provider", "The protocol that the model's service speaks.", names_of(providers)).required(),
      Option::text("model", "What the service calls the model.").required(),
      Option::integer(
          "max_context",
          "The model's window in tokens, the answer included; the default holds only if neither confab nor the "
          "service knows it.")
          .between(16, 1e9)
          .defaults_to("8192"),
      Option::integer("max_output",
                      "The most tokens in an answer; by default a quarter of the window, up to 4096, or 32768 for a "
                      "model that is known to reason.")
          .between(1, 1e9),
      Option::path("tokenizer", "A .tiktoken rank file, by which requests are counted rather than estimated."),
      Option::list_of(Option::model("fallback", "The models that take over when this one fails, in order.")),
      Option::duration("cooldown", "How long its fallbacks go first after it has failed.").defaults_to("30s"),
      Option::integer("retries", "Further tries of a model call that may yet succeed.")
          .between(0, 100)
          .defaults_to("2"),
      Option::boolean("vision", "Whether the model takes images.").defaults_to("true"),
      Option::boolean("pdf",
                      "Whether the model gets a PDF itself, not its text; by default, if it is known to read one."),
      Option::boolean("tools", "Whether the model is offered tools.").defaults_to("true"),
      describe_price(),
  };
  return Option::map_of(Description::tagged("models", "The models that the bot can use, under names of your choice.",
                                            std::move(fields), providers))
      .required();
}

Option describe_store(const Registry& registry) {
  const std::vector<Option> stores = variants_of(registry.stores());
  Option type = Option::choice("type", "The kind of store.", names_of(stores));
  const auto usual = std::ranges::find_if(registry.stores(), &StoreType::is_default);
  type = usual == registry.stores().end() ? std::move(type).required() : std::move(type).defaults_to(usual->name);
  return Description::tagged("store", "Where the history is kept.", {type}, stores);
}

Option describe_users() {
  return Option::map_of(Option::object(
      "users", "The people whom the bot knows, by name.",
      {Option::list_of(Option::text("ids", "The ids under which this person writes.").checked_by(check_user_id)),
       Option::text("timezone", "An IANA name; by default this machine's zone.").checked_by(check_timezone),
       Option::boolean("admin",
                       "Whether this person may approve as an administrator, and use `/model`, explanations and "
                       "metrics through a server.")
           .defaults_to("false"),
       Option::boolean("operator",
                       "Whether this person may use the desk: read, settle and erase everyone's conversations, which "
                       "is recorded.")
           .defaults_to("false")}));
}

}  // namespace

Option describe_file(const Registry& registry) {
  std::vector<Option> keys{
      Option::text("name", "The bot's identity in the store; by default the file's name without its ending.")
          .checked_by(check_user_id),
      Option::text("system", "The system prompt."),
      Option::path("system_file", "A text file that holds the system prompt, in place of `system`."),
      Description::model_or("auto", "model",
                            "The model that answers, or `auto` for the cheapest that fits; by default the first."),
      describe_models(registry),
      describe_output(),
      describe_embeddings(),
      describe_transcription(),
      describe_tracing(),
      describe_store(registry),
      describe_users(),
      describe_visitors(),
      describe_load(),
      Option::list_of(
          Description::named("plugins", "Plugins, in running order.", "plugin", variants_of(registry.plugins()))),
      Option::list_of(Description::named("tools", "Where the model's tools come from.", "tool source",
                                         variants_of(registry.tool_sources()))),
      Option::list_of(Description::named("channels", "The chat platforms on which `confab serve` answers.", "channel",
                                         variants_of(registry.channels()))),
      Option::duration("retention", "Turns that are older than this are erased; by default none are."),
      Option::integer("max_steps", "The most model calls in one turn, retries aside.")
          .between(1, 10'000)
          .defaults_to("25"),
      Option::duration("hook_timeout", "How long one hook of a plugin may take.").defaults_to("30s"),
  };
  for (const PluginType& section : registry.sections()) {
    keys.insert(keys.end(), section.options.begin(), section.options.end());
  }
  return Option::object("", "A bot.", std::move(keys));
}

}  // namespace confab
