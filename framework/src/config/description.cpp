#include "config/description.hpp"

#include <algorithm>

namespace confab {
namespace {

Description describe(Option::Type type, std::string name, std::string help) {
  return {.type = type, .name = std::move(name), .help = std::move(help)};
}

Description with_choices(Description description, std::vector<std::string> choices) {
  description.choices = std::move(choices);
  return description;
}

Description around(Option::Type type, Option item) {
  Description description = describe(type, item.description().name, item.description().help);
  description.children.push_back(std::move(item));
  return description;
}

}  // namespace

Option::Option(Description description) : description_(std::make_shared<Description>(std::move(description))) {}

Option Option::text(std::string name, std::string help) {
  return Option(describe(Type::text, std::move(name), std::move(help)));
}

Option Option::secret(std::string name, std::string help) {
  return Option(describe(Type::secret, std::move(name), std::move(help)));
}

Option Option::integer(std::string name, std::string help) {
  return Option(describe(Type::integer, std::move(name), std::move(help)));
}

Option Option::number(std::string name, std::string help) {
  return Option(describe(Type::number, std::move(name), std::move(help)));
}

Option Option::boolean(std::string name, std::string help) {
  return Option(describe(Type::boolean, std::move(name), std::move(help)));
}

Option Option::duration(std::string name, std::string help) {
  return Option(describe(Type::duration, std::move(name), std::move(help)));
}

Option Option::path(std::string name, std::string help) {
  return Option(describe(Type::path, std::move(name), std::move(help)));
}

Option Option::url(std::string name, std::string help, std::vector<std::string> schemes) {
  return Option(with_choices(describe(Type::url, std::move(name), std::move(help)), std::move(schemes)));
}

Option Option::choice(std::string name, std::string help, std::vector<std::string> choices) {
  return Option(with_choices(describe(Type::choice, std::move(name), std::move(help)), std::move(choices)));
}

Option Option::model(std::string name, std::string help) {
  return Option(describe(Type::model, std::move(name), std::move(help)));
}

Option Description::json_or_path(std::string name, std::string help) {
  Description description = describe(Type::json, std::move(name), std::move(help));
  description.may_be_path = true;
  return Option(std::move(description));
}

Option Option::json(std::string name, std::string help) {
  return Option(describe(Type::json, std::move(name), std::move(help)));
}

Option Option::list_of(Option item) { return Option(around(Type::list, std::move(item))); }
Option Option::map_of(Option item) { return Option(around(Type::map, std::move(item))); }

Option Option::object(std::string name, std::string help, std::vector<Option> fields) {
  Description description = describe(Type::object, std::move(name), std::move(help));
  description.children = std::move(fields);
  return Option(std::move(description));
}

// Copies of an option share its description, so each refinement makes a new one.

Option Option::required() && {
  Description refined = description();
  refined.required = true;
  return Option(std::move(refined));
}

Option Option::defaults_to(std::string value) && {
  Description refined = description();
  refined.default_value = std::move(value);
  return Option(std::move(refined));
}

Option Option::between(double least, double most) && {
  Description refined = description();
  refined.range = {least, most};
  return Option(std::move(refined));
}

Option Option::checked_by(Check check) && {
  Description refined = description();
  refined.check = std::move(check);
  return Option(std::move(refined));
}

Option Description::tagged(std::string name, std::string help, std::vector<Option> fields,
                           std::vector<Option> variants) {
  Description description = describe(Type::object, std::move(name), std::move(help));
  description.form = Form::tagged;
  description.children = std::move(fields);
  description.variants = std::move(variants);
  return Option(std::move(description));
}

Option Description::named(std::string name, std::string help, std::string noun, std::vector<Option> variants) {
  Description description = describe(Type::object, std::move(name), std::move(help));
  description.form = Form::named;
  description.noun = std::move(noun);
  description.variants = std::move(variants);
  return Option(std::move(description));
}

const Description* find_option(const std::vector<Option>& options, std::string_view name) {
  const auto found = std::ranges::find(
      options, name, [](const Option& option) -> std::string_view { return option.description().name; });
  return found == options.end() ? nullptr : &found->description();
}

std::vector<std::string> names_of(const std::vector<Option>& options) {
  std::vector<std::string> names;
  names.reserve(options.size());
  for (const Option& option : options) names.push_back(option.description().name);
  return names;
}

Option Description::abridged(std::string name, std::string help, std::vector<Option> fields) {
  Description description = describe(Type::object, std::move(name), std::move(help));
  description.form = Form::abridged;
  description.children = std::move(fields);
  return Option(std::move(description));
}

Option Description::model_or(std::string word, std::string name, std::string help) {
  return Option({.type = Type::model, .name = std::move(name), .help = std::move(help), .choices = {std::move(word)}});
}

}  // namespace confab
