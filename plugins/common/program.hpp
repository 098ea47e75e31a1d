#pragma once

#include <confab/environment.hpp>
#include <confab/options.hpp>
#include <confab/processes.hpp>

namespace confab {

/// The `env` key of a tool source that runs a program.
Option env_option();

/// The program that the options `run` and `env` describe. It inherits none of confab's keys.
Program describe_program(const Options& options, const Environment& environment);

}  // namespace confab
