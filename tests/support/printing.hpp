#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

/// Lets a failed check show these values.
template <>
struct doctest::StringMaker<std::vector<std::string>> {
  static String convert(const std::vector<std::string>& texts) {
    std::string joined;
    for (const std::string& text : texts) joined += (joined.empty() ? "\"" : ", \"") + text.substr(0, 200) + '"';
    return ('[' + joined + ']').c_str();
  }
};
