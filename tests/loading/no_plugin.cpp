#include <cstdio>

[[gnu::constructor]] static void announce() { std::fputs("initializer ran\n", stderr); }
