cmake_minimum_required(VERSION 3.25)
project(pager NONE)
find_package(confab REQUIRED)

confab_add_plugin(pager pager.cpp)
