#pragma once

#include <confab/testing/fake_environment.hpp>
