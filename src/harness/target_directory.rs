//! Finds Cargo's target directory from inside a test binary.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use serde::Deserialize;

/// The fields of `cargo metadata` that locate its directories.
#[derive(Deserialize)]
struct CargoDirectories {
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

pub(super) fn find_target_directory() -> io::Result<PathBuf> {
    let (executable, working_directory) = (env::current_exe()?, env::current_dir()?);
    let workspace_root = working_directory.ancestors().find(|directory| directory.join("Cargo.lock").exists());
    let default = workspace_root.unwrap_or(&working_directory).join("target");
    let configured = env::var_os("CARGO_TARGET_DIR").map(PathBuf::from).filter(|path| path.is_absolute());
    // Nextest extracts an archive into a temporary directory, which it removes afterwards.
    let is_from_archive =
        executable.iter().any(|component| component.to_string_lossy().starts_with("nextest-archive-"));
    match find_build_root(&executable) {
        Some(root) if root == default || Some(root) == configured.as_deref() => Ok(root.to_owned()),
        // With `build.build-dir`, test binaries are outside the target directory.
        Some(root) if !is_from_archive => Ok(match query_cargo() {
            Some(cargo) if cargo.build_directory.as_deref() == Some(root) => cargo.target_directory,
            _ => root.to_owned(),
        }),
        _ => Ok(configured.unwrap_or(default)),
    }
}

/// The directory that Cargo built `executable` in. Cargo tags it, and with `--target` also its subdirectory for the triple.
fn find_build_root(executable: &Path) -> Option<&Path> {
    let is_tagged = |directory: &&Path| directory.join("CACHEDIR.TAG").exists();
    let nearest = executable.ancestors().find(is_tagged)?;
    let is_triple = nearest.file_name()?.to_string_lossy().matches('-').count() >= 2;
    Some(nearest.parent().filter(|parent| is_triple && is_tagged(parent)).unwrap_or(nearest))
}

fn query_cargo() -> Option<CargoDirectories> {
    let mut command = Command::new(env::var_os("CARGO")?);
    let output = command
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    serde_json::from_slice(&output.stdout).ok()
}

#[cfg(test)]
mod tests {
    use super::find_build_root;

    #[test]
    fn finds_the_build_root_in_every_cargo_layout() {
        let cache = tempfile::tempdir().unwrap();
        let root = cache.path().join("target");
        for directory in [cache.path(), &root, &root.join("x86_64-unknown-linux-gnu")] {
            fs_err::create_dir_all(directory).unwrap();
            fs_err::write(directory.join("CACHEDIR.TAG"), "").unwrap();
        }
        for executable in ["debug/deps/t", "x86_64-unknown-linux-gnu/debug/deps/t", "debug/build/package/0123/out/t"] {
            assert_eq!(find_build_root(&root.join(executable)), Some(root.as_path()), "{executable}");
        }
    }
}
