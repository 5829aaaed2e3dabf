use std::cell::Cell;
use std::fs;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::*;

struct Bench {
    root: TempDir,
    cache: DiskCache,
    compiles: Cell<u8>,
}

impl Bench {
    fn new(limit: u64) -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { cache: DiskCache::new(root.path().join("cache"), limit), root, compiles: 0.into() }
    }

    fn save(&self, name: &str, text: &str) {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn options(&self) -> CompileOptions {
        let folder = |name| self.root.path().join(name);
        CompileOptions::new().include_dir(folder("first")).include_dir(folder("second"))
    }

    /// Which compile made the image. `during` runs in the middle of one.
    fn get(&self, setup: u8, source: &str, options: &CompileOptions, during: impl Fn()) -> u8 {
        let image = through(&self.cache, &setup, source, options, |files| {
            during();
            files.push(self.root.path().join("compiler"));
            self.compiles.set(self.compiles.get() + 1);
            let mut image = Image::new([self.compiles.get(); 100]);
            (image.log, image.instantiations) = ("log".into(), vec![("k<1>".into(), "".into())]);
            Ok(image)
        });
        let image = image.unwrap();
        assert_eq!((&*image.log, &*image.instantiations[0].0), ("log", "k<1>"));
        image.bytes[99]
    }

    fn plain(&self, source: &str) -> u8 {
        self.get(0, source, &self.options(), || ())
    }

    fn files(&self) -> Vec<PathBuf> {
        let list = |folder| fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
        list(self.cache.folder().to_owned()).flat_map(list).collect()
    }
}

#[test]
fn source_options_setup_and_compiler_each_decide_the_entry() {
    let bench = Bench::new(1 << 20);
    assert_eq!([bench.plain("a"), bench.plain("b"), bench.plain("a")], [1, 2, 1]);
    assert_eq!(bench.get(1, "a", &bench.options(), || ()), 3);
    assert_eq!(bench.get(0, "a", &bench.options().define("A", "1"), || ()), 4);
    bench.save("compiler", "installed");
    assert_eq!([bench.plain("a"), bench.plain("a")], [5, 5]);
    bench.save("compiler", "and upgraded");
    assert_eq!(bench.plain("a"), 6);
}

#[test]
fn every_included_file_counts_however_deep_and_so_does_one_that_comes_to_hide_it() {
    let (bench, source) = (Bench::new(1 << 20), "#include <lib/a.h>\n#if __has_include(\"c.h\")");
    bench.save("second/lib/a.h", " # include \"b.h\"\n#include \"../lib/a.h\"");
    bench.save("second/lib/b.h", "1");
    assert_eq!([bench.plain(source), bench.plain(source)], [1, 1]);
    for (number, file) in (2..).zip(["second/lib/b.h", "first/lib/a.h", "first/c.h"]) {
        bench.save(file, "2");
        assert_eq!([bench.plain(source), bench.plain(source)], [number; 2], "{file}");
    }
}

#[test]
fn compile_whose_inputs_cannot_be_known_is_not_kept() {
    let bench = Bench::new(1 << 20);
    for (source, options) in [
        ("#include HEADER", bench.options()),
        ("#if __has_include(HEADER)", bench.options()),
        ("", bench.options().flag("cuda", "--pre-include=x.h")),
        ("", bench.options().skip_cache(true)),
    ] {
        assert_ne!(bench.get(0, source, &options, || ()), bench.get(0, source, &options, || ()));
    }
    bench.save("first/a.h", "1");
    let during = bench.get(0, "#include <a.h>", &bench.options(), || bench.save("first/a.h", "2"));
    bench.save("first/a.h", "1");
    assert_ne!(bench.plain("#include <a.h>"), during);
}

#[test]
fn entry_that_is_cut_short_changed_or_of_another_version_is_a_miss() {
    let bench = Bench::new(1 << 20);
    bench.plain("a");
    let file = bench.files().remove(0);
    let whole = fs::read(&file).unwrap();
    for at in (0..whole.len()).step_by(9) {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        for damaged in [&changed, &whole[..at]] {
            fs::write(&file, damaged).unwrap();
            assert_ne!(bench.plain("a"), 1);
            assert_eq!(bench.plain("a"), bench.compiles.get());
        }
    }
}

#[test]
fn cache_that_cannot_be_opened_or_renamed_into_fails_no_compile() {
    let bench = Bench::new(1 << 20);
    bench.save("cache", "a file in the folder's place");
    assert_eq!([bench.plain("a"), bench.plain("a")], [1, 2]);

    fs::remove_file(bench.cache.folder()).unwrap();
    bench.plain("a");
    let entry = bench.files().remove(0);
    fs::remove_file(&entry).unwrap();
    fs::create_dir_all(entry.join("a folder in the entry's place")).unwrap();
    assert_eq!([bench.plain("a"), bench.plain("a")], [4, 5]);
    assert_eq!(bench.files(), [entry]);
}

#[cfg(unix)]
#[test]
fn entry_that_others_could_have_written_is_a_miss() {
    let bench = Bench::new(1 << 20);
    bench.plain("a");
    let everyone = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    fs::set_permissions(&bench.files()[0], everyone).unwrap();
    assert_eq!(bench.plain("a"), 2);
}

#[cfg(unix)]
#[test]
fn folder_that_others_can_write_to_is_neither_read_nor_written() {
    let allow = |folder: &std::path::Path, mode| {
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    };
    for (levels_up, mode) in [(1, 0o777), (2, 0o777), (2, 0o1777), (2, 0o770)] {
        let bench = Bench::new(1 << 20);
        bench.plain("a");
        let entry = bench.files().remove(0);
        let folder = entry.ancestors().nth(levels_up).unwrap();
        allow(folder, mode);
        assert_eq!([bench.plain("a"), bench.plain("a")], [2, 3]);
        assert_eq!(bench.cache.is_open_to_others(), levels_up == 2);
        allow(folder, 0o755);
        assert_eq!(bench.plain("a"), 1);
    }
}

#[test]
fn size_stays_within_the_limit_and_what_is_in_use_stays() {
    let bench = Bench::new(16 * 1000);
    bench.plain("in use");
    for number in 0..200 {
        let long_ago = SystemTime::now() - Duration::from_secs(3600);
        let age = |file| fs::File::open(file).unwrap().set_modified(long_ago).unwrap();
        bench.files().into_iter().for_each(age);
        assert_eq!(bench.plain("in use"), 1);
        bench.plain(&number.to_string());
    }
    assert!((8000..=16_000).contains(&bench.cache.usage().unwrap().bytes));
}

#[test]
fn clearing_removes_the_entries_and_nothing_else() {
    let bench = Bench::new(1 << 20);
    assert_eq!(bench.cache.clear().unwrap(), CacheUsage::default());
    bench.save("cache/0/notes.kernel", "the user's");
    bench.plain("a");
    assert_eq!(bench.cache.clear().unwrap().entries, 1);
    assert_eq!(bench.files(), [bench.cache.folder().join("0/notes.kernel")]);
}
