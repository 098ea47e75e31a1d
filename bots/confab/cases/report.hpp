#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cases/result.hpp"
#include "console/style.hpp"

namespace confab::cases {

/// As in `cases.yaml:12:9: turn 2: the reply lacks a text`.
std::string headline(const std::filesystem::path& file, const Failure& failure);
/// That line and the details below it, fit for a terminal.
std::string describe_failure(const std::filesystem::path& file, const Failure& failure);
/// A line for the case, and then its failures.
std::string describe_result(const std::filesystem::path& file, const CaseResult& result, const Style& style);

/// A JUnit report, which is valid XML whatever the texts hold. A case that broke off is an `error`.
std::string junit_xml(const std::filesystem::path& file, const std::vector<CaseResult>& results);

}  // namespace confab::cases
