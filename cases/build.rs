//! Rebuilds the crate when a suite file is added, as `include_dir!` tracks only the files that it already embeds.

fn main() {
    println!("cargo::rerun-if-changed=suite");
}
