#pragma once

constexpr int BASE = 100;
