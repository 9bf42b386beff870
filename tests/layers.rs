//! The modules of the root crate form layers: each imports only those that `src/lib.rs` lists before it.

use std::path::Path;

use walkdir::WalkDir;

#[test]
fn modules_import_only_earlier_modules() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs_err::read_to_string(source_directory.join("lib.rs")).unwrap();
    let modules: Vec<_> = root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let mut import_count = 0;
    for entry in
        WalkDir::new(&source_directory).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&source_directory).unwrap();
        let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap();
        let Some(layer) = modules.iter().position(|name| module == *name) else { continue };
        if path.iter().any(|component| component == "tests") {
            continue;
        }
        for import in fs_err::read_to_string(entry.path()).unwrap().split("use crate::").skip(1) {
            let imported = import.split([':', ';']).next().unwrap();
            assert!(modules[..=layer].contains(&imported), "{} imports `{imported}`", path.display());
            import_count += 1;
        }
    }
    assert!(import_count > modules.len());
}
