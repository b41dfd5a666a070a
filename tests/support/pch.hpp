#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "util/format.hpp"
