// A `g++.exe` for Wine, which runs the Linux cross compiler for MinGW.
//
// Wine starts a Linux program, but gives no way to wait for it or to read its output. So a script
// leaves both in files. It runs in a folder that has a link for each drive, named `Z:` and so on.
// There a path such as `Z:/tmp/a` means the same to both sides, and the compiler prints it unchanged.
//
// The build defines COMPILER, and that folder as DRIVES. The temporary folder is on the drive `Z:`.
#include <windows.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>

namespace fs = std::filesystem;

static std::string for_shell(const std::wstring &argument) {
    const bool is_path = argument.size() > 2 && argument[1] == ':';
    const fs::path path(argument);
    std::string text = "'";
    for (char c : is_path ? path.generic_u8string() : path.u8string()) text += c == '\'' ? "'\\''" : std::string(1, c);
    return text + "' ";
}

// The streams are in text mode, so lines end as they do from a compiler on Windows.
static void relay(const fs::path &file, std::ostream &to) {
    std::ifstream from(file, std::ios::binary);
    to << std::string(std::istreambuf_iterator<char>(from), {}) << std::flush;
}

int wmain(int count, wchar_t **arguments) {
    const fs::path folder = fs::temp_directory_path() / ("compiler-" + std::to_string(GetCurrentProcessId()));
    fs::remove_all(folder);
    fs::create_directory(folder);
    const auto in_folder = [&](const char *name) { return for_shell((folder / name).wstring()); };

    std::string script = "cd '" DRIVES "' && env -u TMPDIR -u TMP -u TEMP -u CPATH PATH=/usr/bin:/bin " COMPILER " ";
    for (int index = 1; index < count; index++) script += for_shell(arguments[index]);
    // A Linux compiler would split this list at each drive's colon.
    std::wistringstream folders(_wgetenv(L"CPATH") ? _wgetenv(L"CPATH") : L"");
    for (std::wstring path; std::getline(folders, path, L';');) script += "-I " + for_shell(path);
    script += "</dev/null >" + in_folder("output") + "2>" + in_folder("errors") + "\n";
    script += "echo $? >" + in_folder("partial") + "&& mv " + in_folder("partial") + in_folder("status") + "\n";
    std::ofstream(folder / "script", std::ios::binary) << script;

    std::wstring line = L"/bin/sh \"" + (folder / "script").generic_wstring().substr(2) + L"\"";
    STARTUPINFOW startup{sizeof startup};
    PROCESS_INFORMATION process;
    if (!CreateProcessW(L"Z:\\bin\\sh", line.data(), nullptr, nullptr, false, 0, nullptr, nullptr, &startup, &process)) {
        std::cerr << "cannot start /bin/sh: error " << GetLastError() << "\n";
        return 1;
    }
    int status;
    while (!(std::ifstream(folder / "status") >> status)) Sleep(10);
    relay(folder / "output", std::cout);
    relay(folder / "errors", std::cerr);
    fs::remove_all(folder);
    return status;
}
