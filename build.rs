//! Rebuilds the crate when a shipped baseline is added or removed.

fn main() {
    println!("cargo::rerun-if-changed=baselines");
}
