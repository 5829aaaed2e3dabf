//! Where pip puts wheels, worked out from the file system without running Python.

use std::path::{Path, PathBuf};

use super::{Environment, Platform};

impl Environment {
    /// The existing folders that pip installs into: those of `PYTHONPATH`, the active virtual or
    /// conda environment, each Python on `PATH`, and the user's own.
    pub fn site_packages(&self) -> Vec<PathBuf> {
        let mut prefixes = self.folders_in("VIRTUAL_ENV");
        prefixes.extend(self.folders_in("CONDA_PREFIX"));
        prefixes.extend(self.folders_in("PATH").iter().flat_map(|bin| self.prefixes_of(bin)));
        prefixes.extend(self.user_prefixes());

        let mut sites = self.folders_in("PYTHONPATH");
        sites.extend(prefixes.iter().flat_map(|prefix| self.sites_under(prefix)));
        let mut seen = std::collections::HashSet::new();
        sites.retain(|site| site.canonicalize().is_ok_and(|real| seen.insert(real)));
        sites
    }

    /// The installations that a Python in the folder `bin` belongs to.
    fn prefixes_of(&self, bin: &Path) -> Vec<PathBuf> {
        let programs = ["python3", "python", "python.exe"].map(|name| bin.join(name));
        let (Some(python), Some(parent)) = (programs.iter().find(|p| p.is_file()), bin.parent())
        else {
            return Vec::new();
        };
        if self.platform() == Platform::Windows {
            return vec![bin.to_owned(), parent.to_owned()];
        }
        if bin.ends_with("shims") {
            return self.pyenv_prefixes(parent);
        }
        let mut prefixes = vec![parent.to_owned()];
        // Debian's pip installs for /usr/bin/python3 under /usr/local.
        prefixes.push(parent.join("local"));
        prefixes
            .extend(python.canonicalize().ok().and_then(|p| Some(p.parent()?.parent()?.into())));
        prefixes
    }

    /// pyenv's shims choose a Python when they run, so this lists every installed version, with the
    /// selected one first.
    fn pyenv_prefixes(&self, root: &Path) -> Vec<PathBuf> {
        let selected = match self.variable("PYENV_VERSION") {
            Some(version) => version.to_string_lossy().into_owned(),
            None => std::fs::read_to_string(root.join("version")).unwrap_or_default(),
        };
        let mut versions = self.versions_in(&root.join("versions"), "");
        versions.sort_by_key(|version| {
            !selected.split([':', '\n']).any(|v| version.ends_with(v) && !v.is_empty())
        });
        versions
    }

    fn user_prefixes(&self) -> Vec<PathBuf> {
        let mut bases = self.folders_in("PYTHONUSERBASE");
        if self.platform() == Platform::Linux {
            bases.extend(self.under("HOME", ".local"));
            return bases;
        }
        bases.extend(self.under("APPDATA", "Python"));
        bases.iter().flat_map(|base| self.versions_in(base, "Python")).collect()
    }

    fn sites_under(&self, prefix: &Path) -> Vec<PathBuf> {
        if self.platform() == Platform::Windows {
            return vec![prefix.join("Lib").join("site-packages"), prefix.join("site-packages")];
        }
        ["lib", "lib64"]
            .iter()
            .flat_map(|lib| self.versions_in(&prefix.join(lib), "python3"))
            .flat_map(|python| [python.join("site-packages"), python.join("dist-packages")])
            .collect()
    }
}
