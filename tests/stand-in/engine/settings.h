// What a copy of a stand-in library pretends to be. It is read from the file `<library>.settings`,
// so that it holds in whichever process loads the copy.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

#include "system.h"

namespace stand_in {

// Each line of the file is a name and a word.
inline std::string text_setting(const std::string &name, const std::string &otherwise) {
    std::ifstream file(library_path() + ".settings");
    for (std::string key, value; file >> key >> value;)
        if (key == name) return value;
    return otherwise;
}

inline int64_t setting(const std::string &name, int64_t otherwise) {
    return std::stoll(text_setting(name, std::to_string(otherwise)));
}

}  // namespace stand_in
